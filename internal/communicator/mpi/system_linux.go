//go:build amd64 || arm64

package mpi

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// errPlatform says why MPI cannot work on this system, if it cannot.
var errPlatform error

func threadID() int64 { return int64(unix.Gettid()) }

// saveSignals returns a function that puts today's signal handlers back. MPICH
// and UCX install their own, which turn a nil dereference or a SIGUSR1 into a
// crash of the Go runtime.
func saveSignals() (restore func()) {
	type action [4]uint64 // the kernel's struct sigaction
	sigaction := func(signal int, next, previous *action) {
		// The one failure, for SIGKILL and SIGSTOP, changes nothing.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(previous)), 8, 0, 0)
	}
	var saved [32]action // the C library keeps the next signals for itself
	for signal := 1; signal < len(saved); signal++ {
		sigaction(signal, nil, &saved[signal])
	}
	return func() {
		for signal := 1; signal < len(saved); signal++ {
			var now action
			if sigaction(signal, nil, &now); now != saved[signal] {
				sigaction(signal, &saved[signal], nil)
			}
		}
	}
}
