// Package memory allocates large, aligned arrays on the Go heap. The runtime
// cannot recover from running out of memory, so it checks for room first.
package memory

import (
	"fmt"
	"math"
	"math/bits"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/dustin/go-humanize"
)

const (
	// Alignment is the size of a cache line, on which every array starts.
	Alignment = 64
	// HugePage is the size of a transparent huge page.
	HugePage = 2 << 20

	// uncheckedBytes is the size below which asking the system costs more than it protects.
	uncheckedBytes = 8 << 20
	// maxBytes is more than any machine has, and less than the runtime's own limit.
	maxBytes = 1 << 46
)

// A ShortageError says that an allocation does not fit.
type ShortageError struct{ Needed, Available int }

func (e *ShortageError) Error() string {
	return fmt.Sprintf("not enough memory: %s needed, %s available; use a smaller size or more nodes",
		humanize.IBytes(uint64(e.Needed)), humanize.IBytes(uint64(e.Available)))
}

// allocating makes a check and its allocation one step, so that the ranks of a
// process do not all count on the same free memory.
var allocating sync.Mutex

// unchecked adds up the small arrays since the last check.
var unchecked atomic.Int64

// Bytes returns n zeroed, aligned bytes, or a *ShortageError.
func Bytes(n int) ([]byte, error) { return Make[byte](n) }

// Make returns n zeroed, aligned values, or a *ShortageError. T must hold no pointers.
func Make[T any](n int) ([]T, error) {
	if n < 0 {
		return nil, fmt.Errorf("cannot allocate %d values", n)
	}
	var zero T
	size := Product(n, int(unsafe.Sizeof(zero)))
	if size >= uncheckedBytes || unchecked.Add(int64(size)) >= uncheckedBytes {
		allocating.Lock()
		defer allocating.Unlock()
		unchecked.Store(0)
		if err := Check(max(size, uncheckedBytes)); err != nil {
			return nil, err
		}
	}
	// The slack also keeps a pointer just past the last value inside the allocation.
	raw := make([]byte, size+Alignment)
	raw = raw[-uintptr(unsafe.Pointer(&raw[0]))%Alignment:]
	if size >= 2*HugePage {
		adviseHugePages(raw[:size])
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&raw[0])), n), nil
}

// Check returns a *ShortageError unless this process has room for that many more bytes.
func Check(bytes int) error {
	if err := CheckNode(bytes, 1); err != nil {
		return err
	}
	return checkProcess(bytes)
}

func checkProcess(bytes int) error { return check(Sum(bytes, int(held.process.Load())), processRoom) }

// CheckNode is like Check for memory that so many processes like this one will
// take between them, so it leaves out the limits on one process.
func CheckNode(bytes, processes int) error {
	return check(Sum(bytes, int(held.node.Load())), func() int { return machineRoom(processes) })
}

var releaser atomic.Pointer[func()]

// OnShortage has release called before a shortage is reported, to let go of what is only cached.
func OnShortage(release func()) { releaser.Store(&release) }

func check(bytes int, room func() int) error {
	if bytes < uncheckedBytes || bytes <= room() {
		return nil
	}
	if release := releaser.Load(); release != nil {
		(*release)()
	}
	debug.FreeOSMemory() // closed fields may be all that is in the way
	if available := room(); bytes > available {
		return &ShortageError{Needed: bytes, Available: max(available, 0)}
	}
	return nil
}

// Product multiplies counts that are not negative, and stops at the largest int.
func Product(factors ...int) int {
	product := 1
	for _, n := range factors {
		if high, low := bits.Mul(uint(product), uint(n)); high != 0 || low > math.MaxInt {
			product = math.MaxInt
		} else {
			product = int(low)
		}
	}
	return product
}

// RoundUp returns the first multiple of unit that is at least n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
