package mpi

import (
	"strings"
	"time"
)

var finalize = declare("Finalize")

const (
	// finalizePatience bounds a call that can hang. The job's work is done by
	// then, so it is better to leave than to wait.
	finalizePatience = 10 * time.Second
	// quietPause stands in for a barrier where the launcher offers none.
	quietPause = 100 * time.Millisecond
)

// FinalizeCanHang reports whether the library needs care to end a job of several nodes.
//
// MPICH 4.0 flushes its connections and then waits in the launcher's barrier, where
// it answers no peer. A rank that has yet to connect to it, or that took its flush
// while still in an earlier MPI call, then waits for good. So every pair must have
// exchanged a message, and all ranks must be out of MPI before one starts.
func FinalizeCanHang() bool { return strings.HasPrefix(lib.Version, "MPICH 4.0") }

// AwaitQuiet returns when all the job's processes have called it, and so are out of MPI.
func AwaitQuiet() {
	if !pmiBarrier() {
		time.Sleep(quietPause)
	}
}

// Finalize ends the library that Init started. All ranks must call it, and with
// the same canHang, for which see [FinalizeCanHang].
func Finalize(canHang bool) error {
	session.finalized.Store(true)
	var giveUp <-chan time.Time
	if canHang {
		giveUp = time.After(finalizePatience)
	}
	done := make(chan error, 1)
	GoOnMainThread(func() {
		defer saveSignals()()
		if canHang {
			AwaitQuiet()
		}
		forgetRegistrations()
		err := call(finalize)
		mainThread.Store(0)
		// From 4.1 on, MPICH takes leave of the launcher in a C exit handler. Go
		// runs none, but unloading the library does.
		if err == nil && (lib.ABI == Standard || lib.handle.Symbol("MPIX_Stream_create") != 0) {
			err = lib.handle.Close()
		}
		done <- err
	})
	select {
	case err := <-done:
		return err
	case <-giveUp:
		return nil
	}
}
