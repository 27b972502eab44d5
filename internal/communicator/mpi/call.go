package mpi

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/pencilfft/pencil/internal/dl"
)

// lib is the process's library, once Init or Adopt has bound it.
var lib struct {
	Library
	constants
	serial *sync.Mutex // held during each call, if the library needs that

	world, self, commNull        uintptr
	infoNull, errorsReturn, byte uintptr
	operations                   [len(operations)]uintptr
	numberTypes                  map[reflect.Kind]uintptr
}

// A function is one of the library's.
type function struct {
	name    string
	address uintptr
}

var functions []*function

func declare(name string) *function {
	fn := &function{name: "MPI_" + name}
	functions = append(functions, fn)
	return fn
}

// Functions names all that the package may call, for tests that watch them.
func Functions() []string {
	var names []string
	for _, fn := range functions {
		names = append(names, fn.name)
	}
	return names
}

var (
	errorString = declare("Error_string")
	errorClass  = declare("Error_class")
)

// bind makes l the process's library.
func bind(l Library) error {
	var missing string
	find := func(name string) uintptr {
		address := l.handle.Symbol(name)
		if address == 0 {
			missing = name
		}
		return address
	}
	handle := func(p predefined) uintptr {
		switch l.ABI {
		case OpenMPI:
			return find("ompi_mpi_" + p.symbol)
		case MPICH:
			return p.mpich
		default:
			return p.standard
		}
	}
	for _, fn := range functions {
		fn.address = find(fn.name)
	}
	lib.world, lib.infoNull = handle(commWorld), handle(infoNull)
	lib.self, lib.commNull = handle(commSelf), handle(commNull)
	lib.errorsReturn, lib.byte = handle(errorsReturn), handle(typeByte)
	for op, p := range operations {
		lib.operations[op] = handle(p)
	}
	lib.numberTypes = map[reflect.Kind]uintptr{}
	for kind, p := range numberTypes {
		lib.numberTypes[kind] = handle(p)
	}
	if missing != "" {
		return fmt.Errorf("%s has no %s; use a library of MPI-3 or later", l.Name, missing)
	}
	lib.Library, lib.constants = l, constantsOf[l.ABI]
	return nil
}

// A frame holds one call's arguments and results on the heap, where they keep
// their addresses while C runs. Reusing frames makes calls free of allocation.
type frame struct {
	args   [13]uintptr
	out    [6]uintptr
	status [8]int32
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func newFrame() *frame { return frames.Get().(*frame) }

func (f *frame) free() { frames.Put(f) }

// result clears the i-th result and returns its address. MPI may write only its
// low half.
func (f *frame) result(i int) uintptr { return f.holding(i, 0) }

// holding sets the i-th result and returns its address.
func (f *frame) holding(i int, value uintptr) uintptr {
	f.out[i] = value
	return uintptr(unsafe.Pointer(&f.out[i]))
}

func (f *frame) integer(i int) int { return int(int32(f.out[i])) }

var prepareThread atomic.Pointer[func()]

// PrepareThreads has every later call run prepare first, on the thread that makes it.
func PrepareThreads(prepare func()) { prepareThread.Store(&prepare) }

func (f *frame) invoke(address uintptr, args ...uintptr) int32 {
	held := f.args[:copy(f.args[:], args)]
	if thread := CurrentThread(); thread != MainThread {
		return forward(thread, address, held)
	}
	return invokeHere(address, held)
}

func invokeHere(address uintptr, args []uintptr) int32 {
	if prepare := prepareThread.Load(); prepare != nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		(*prepare)()
	}
	if lib.serial != nil {
		lib.serial.Lock()
		defer lib.serial.Unlock()
	}
	return int32(dl.Call(address, args...))
}

func (f *frame) call(fn *function, args ...uintptr) error {
	if code := f.invoke(fn.address, args...); code != 0 {
		return newError(fn, code)
	}
	return nil
}

// call calls a function that has no results.
func call(fn *function, args ...uintptr) error {
	f := newFrame()
	defer f.free()
	return f.call(fn, args...)
}

// create calls a function whose last argument is its one result.
func create(fn *function, args ...uintptr) (uintptr, error) {
	f := newFrame()
	defer f.free()
	n := copy(f.args[:], args)
	f.args[n] = f.result(0)
	err := f.call(fn, f.args[:n+1]...)
	return f.out[0], err
}

// destroy calls a function whose one argument is the address of a handle.
func destroy(fn *function, handle uintptr) error {
	f := newFrame()
	defer f.free()
	return f.call(fn, f.holding(0, handle))
}

// nothing stands in for empty buffers: MPI gives null its own meanings.
var nothing [8]byte

// Address returns where buf is, which is also its displacement in a dynamic
// window. buf must not be on a stack, which may move.
func Address(buf []byte) uintptr {
	if len(buf) == 0 {
		buf = nothing[:]
	}
	return uintptr(unsafe.Pointer(&buf[0]))
}

// text returns the string that a function writes, given its other arguments.
func text(fn uintptr, args ...uintptr) string {
	var pins pinner
	defer pins.Unpin()
	buf := make([]byte, 8192) // the longest that any ABI allows
	f := newFrame()
	defer f.free()
	f.invoke(fn, append(args, pins.pin(buf), f.result(0))...)
	buf, _, _ = bytes.Cut(buf, []byte{0})
	return string(buf)
}

// An Error is the failure of an MPI function.
type Error struct {
	Function, Text string
	Truncated      bool // a message was longer than its receive
}

func (e *Error) Error() string { return "comm: " + e.Function + " failed: " + e.Text }

func newError(fn *function, code int32) error {
	if code == wrongThread {
		return ErrThread
	}
	f := newFrame()
	defer f.free()
	f.invoke(errorClass.address, uintptr(code), f.result(0))
	return &Error{fn.name, text(errorString.address, uintptr(code)), f.integer(0) == lib.errTruncate}
}
