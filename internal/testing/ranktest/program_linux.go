package ranktest

import (
	"cmp"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/pencilfft/pencil/internal/communicator/mpi"
	"github.com/pencilfft/pencil/internal/dl"
)

// A Program plays a C program that calls MPI itself, in a launched process. It
// panics where that would crash.
type Program struct {
	library dl.Library
	World   uintptr // MPI_COMM_WORLD
}

// The thread levels of Open MPI and MPICH.
const (
	ThreadSingle = iota
	ThreadFunneled
	ThreadSerialized
	ThreadMultiple
)

// StartMPI locks the goroutine to its thread, and starts the launcher's MPI there.
func StartMPI(level int) *Program {
	launcher, _ := mpi.Detect(os.Getenv)
	library, err := launcher.Library()
	if err != nil {
		panic(err)
	}
	p := new(Program)
	if p.library, err = dl.Open(library.Name, dl.Global|dl.Now); err != nil {
		panic(err)
	}
	runtime.LockOSThread()
	p.Result("MPI_Init_thread", 0, 0, uintptr(level))
	const mpichWorld = 0x44000000
	p.World = cmp.Or(p.library.Symbol("ompi_mpi_comm_world"), mpichWorld)
	return p
}

// Call calls an MPI function.
func (p *Program) Call(function string, args ...uintptr) {
	if code := dl.Call(p.library.Symbol(function), args...); int32(code) != 0 {
		panic(function + " failed")
	}
}

// result is not on a stack, which may move.
var result uintptr

// Result calls an MPI function whose last argument, which is left out, is its result.
func (p *Program) Result(function string, args ...uintptr) uintptr {
	result = 0
	p.Call(function, append(args, uintptr(unsafe.Pointer(&result)))...)
	return result
}

// Calls returns how many MPI calls the process has made, under Config.ThreadSingle.
func (p *Program) Calls() int64 {
	return dl.Pointer[atomic.Int64](p.library.Symbol("single_calls")).Load()
}

// Finalize ends MPI, as a C program does on its way out.
func (p *Program) Finalize() {
	p.Call("MPI_Finalize")
	dl.Call(p.library.Symbol("__cxa_finalize"), 0) // the handlers that C's exit runs
}
