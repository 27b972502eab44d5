package mpi

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
)

var (
	initThread  = declare("Init_thread")
	queryThread = declare("Query_thread")
)

var session struct {
	sync.Mutex
	started bool
	thread  chan func() // runs on the thread that must start and finalise MPI

	hydra          *os.File // nil under other launchers
	dismissWatcher func()
}

// Init loads and starts the launcher's library, and returns the communicator of
// all processes. A process can call it once.
func Init(l Launcher) (Comm, error) {
	session.Lock()
	defer session.Unlock()
	if session.started {
		return 0, errors.New("under an MPI launcher a process can call Run only once; do all the work in one call")
	}
	session.started, session.hydra = true, hydraSocket(l)
	session.dismissWatcher = watchExit(session.hydra)
	session.thread = make(chan func())
	go func() {
		runtime.LockOSThread()
		for f := range session.thread {
			f()
		}
	}()
	done := make(chan error)
	session.thread <- func() { done <- start(l) }
	if err := <-done; err != nil {
		return 0, err
	}
	return Comm(lib.world), nil
}

// AllowExit lets a process that has called Init exit without ending the job,
// because no rank will wait for it any longer.
func AllowExit() { session.dismissWatcher() }

func start(l Launcher) error {
	defer saveSignals()()
	library, err := l.load(global)
	if err != nil {
		return err
	}
	if library.flag("MPI_Initialized") {
		AllowExit() // the job is the program's to end
		return errors.New("the program has started MPI itself; hand its communicator to RunOn instead of calling Run")
	}
	if err := bind(library); err != nil {
		return err
	}
	if _, err := create(initThread, 0, 0, uintptr(lib.multiple)); err != nil {
		return err
	}
	world := Comm(lib.world)
	if err := world.ReturnErrors(); err != nil {
		return err
	}
	// A library that cannot talk to the launcher makes each process a job of one.
	if rank, size := world.Place(); l.Size >= 0 && size != l.Size || size == 1 && l.Rank > 0 {
		_ = call(finalize)
		processes := "several"
		if l.Size >= 0 {
			processes = fmt.Sprint(l.Size)
		}
		return fmt.Errorf("%s started %s processes, but %s (%s) makes this one rank %d of %d; use the launcher that belongs to the library (for srun, add --mpi=pmix or --mpi=pmi2), or set %s to the launcher's libmpi",
			l.Name, processes, lib.Version, lib.Name, rank, size, LibraryVariable)
	}
	return checkThreads()
}

// checkThreads makes calls from changing threads legal.
func checkThreads() error {
	level, err := create(queryThread)
	if err != nil {
		return err
	}
	if int(level) < lib.serialized {
		return fmt.Errorf("%s was started for one thread only, but goroutines move between threads; start it with MPI_THREAD_MULTIPLE or MPI_THREAD_SERIALIZED", lib.Version)
	}
	if int(level) < lib.multiple {
		lib.serial = new(sync.Mutex)
	}
	return nil
}

// Adopt uses the library that the program itself has started, and returns the
// communicator that has the given C handle.
func Adopt(handle uintptr) (Comm, error) {
	session.Lock()
	defer session.Unlock()
	library, err := running()
	if err != nil {
		return 0, err
	}
	if handle == 0 {
		return 0, errors.New("the MPI communicator is zero; pass a handle such as MPI_COMM_WORLD")
	}
	if lib.Version == "" {
		if err := bind(library); err != nil {
			return 0, err
		}
	}
	if lib.serial != nil {
		return Comm(handle), nil
	}
	return Comm(handle), checkThreads()
}

// Current returns the library in use.
func Current() Library { return lib.Library }

// CUDAAware reports whether the library in use says that it accepts device memory.
func CUDAAware() bool {
	query := symbol(lib.handle, "MPIX_Query_cuda_support")
	f := newFrame()
	defer f.free()
	return query != 0 && f.invoke(query) == 1
}
