package mpi

import (
	"errors"
	"os"
	"runtime"
	"sync"

	"github.com/pencilfft/pencil/internal/dl"
)

var (
	isThreadMain      = declare("Is_thread_main")
	abort             = declare("Abort")
	commGetErrhandler = declare("Comm_get_errhandler")
	errhandlerFree    = declare("Errhandler_free")
	commCreateKeyval  = declare("Comm_create_keyval")
	commSetAttr       = declare("Comm_set_attr")
)

// Adopt uses the library that the program itself has started, until release is called
// on the same goroutine, and returns the communicator that has the given C handle.
// With alone, the program makes no MPI call of its own meanwhile.
func Adopt(handle uintptr, alone bool) (c Comm, release func(), err error) {
	session.Lock()
	defer session.Unlock()
	runtime.LockOSThread()
	if err = adopt(handle, alone); err != nil || !Funneled() {
		runtime.UnlockOSThread()
	}
	if err != nil {
		return 0, nil, err
	}
	session.users++
	return Comm(handle), func() {
		session.Lock()
		defer session.Unlock()
		if Funneled() {
			runtime.UnlockOSThread()
		}
		if session.users--; session.users == 0 {
			mainThread.Store(0)
		}
	}, nil
}

func adopt(handle uintptr, alone bool) error {
	if CurrentThread() != MainThread {
		return errNotMain
	}
	library, err := running()
	if err != nil {
		return err
	}
	if lib.Version == "" {
		if err := bind(library); err != nil {
			return err
		}
	}
	switch {
	case handle == 0:
		return errors.New("the MPI communicator is zero; pass a handle such as MPI_COMM_WORLD")
	case handle == lib.commNull:
		return errors.New("the MPI communicator is MPI_COMM_NULL; pass one that this process belongs to")
	case lib.ABI == OpenMPI && handle < uintptr(os.Getpagesize()):
		return errors.New("the MPI communicator looks like a Fortran handle; convert it with MPI_Comm_f2c")
	case session.users > 0:
		return nil
	}
	return chooseThreads(alone)
}

var errNotMain = errors.New("MPI runs below MPI_THREAD_MULTIPLE, and this is not the thread that uses it; " +
	"make this call on the thread that called MPI_Init (in Go, after runtime.LockOSThread)")

// World returns MPI_COMM_WORLD.
func World() Comm { return Comm(lib.world) }

// Abort ends all the job's processes with status 1. It returns if it cannot.
func Abort() {
	if session.finalized.Load() || CurrentThread() == OtherThread {
		return
	}
	if _, err := threadLevel(); err != nil {
		return
	}
	_ = call(abort, lib.world, 1) // the caller exits anyway
}

// TakeErrorHandler gives c the error handler of another communicator.
func (c Comm) TakeErrorHandler(from Comm) error {
	handler, err := create(commGetErrhandler, uintptr(from))
	if err != nil {
		return err
	}
	return errors.Join(call(commSetErrhandler, uintptr(c), handler), destroy(errhandlerFree, handler))
}

var finalizeHook sync.Once

// AtFinalize has the program's MPI_Finalize call f first, while MPI still works.
// Only a process's first call counts, and none does after Init.
func AtFinalize(f func()) (err error) {
	finalizeHook.Do(func() {
		if session.started {
			return
		}
		// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
		onDelete := dl.Callback(func() uintptr {
			if Funneled() { // at MPI_THREAD_SERIALIZED it may have been another
				mainThread.Store(threadID())
			}
			f()
			session.finalized.Store(true)
			return 0
		})
		noCopy := lib.handle.Symbol("OMPI_C_MPI_COMM_NULL_COPY_FN") // null in the other ABIs
		args := newFrame()
		defer args.free()
		if err = args.call(commCreateKeyval, noCopy, onDelete, args.result(0), 0); err == nil {
			err = call(commSetAttr, lib.self, args.out[0], 0)
		}
	})
	return err
}
