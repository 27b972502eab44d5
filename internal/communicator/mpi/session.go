package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pencilfft/pencil/internal/dl"
)

var (
	initThread  = declare("Init_thread")
	queryThread = declare("Query_thread")
)

var session struct {
	sync.Mutex
	started bool
	users   int // of the library, who all keep to the first one's choice of threads

	finalized   atomic.Bool
	stopWatcher func()
}

// WatchExit has the job end if this process exits before it calls stop, where the
// launcher does not see to that itself.
func WatchExit() (stop func()) {
	if stop = watchStep(); stop == nil {
		stop = watchExit(hydraPMI())
	}
	return sync.OnceFunc(stop)
}

// Init loads and starts the launcher's library, and returns the communicator of
// all processes. A process can call it once.
func Init(l Launcher) (Comm, error) {
	session.Lock()
	defer session.Unlock()
	if session.started {
		return 0, errors.New("under an MPI launcher a process can call Run only once; do all the work in one call")
	}
	session.started, session.stopWatcher = true, WatchExit()
	go func() {
		runtime.LockOSThread()
		serveMainCalls()
	}()
	done := make(chan error)
	GoOnMainThread(func() { done <- start(l) })
	if err := <-done; err != nil {
		return 0, err
	}
	session.users++
	return World(), nil
}

// AllowExit lets a process that has called Init exit without ending the job,
// because no rank will wait for it any longer.
func AllowExit() { session.stopWatcher() }

func start(l Launcher) error {
	defer saveSignals()()
	library, err := l.load(dl.Global)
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
	world := World()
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
	return chooseThreads(true)
}

// chooseThreads makes calls from changing threads legal where the thread level allows,
// and otherwise funnels all calls to the caller's, to which it must be locked. With
// alone, nothing else in the process calls MPI.
func chooseThreads(alone bool) error {
	level, err := threadLevel()
	switch {
	case err != nil || level >= lib.multiple:
		return err
	case level >= lib.serialized && alone:
		if lib.serial == nil {
			lib.serial = new(sync.Mutex)
		}
		return nil
	}
	mainThread.Store(threadID())
	return nil
}

// threadLevel returns the level that MPI granted, or an error if that bars the caller's thread.
func threadLevel() (int, error) {
	level, err := create(queryThread)
	if err == nil && int(level) < lib.serialized {
		if main, err := create(isThreadMain); err != nil || main == 0 {
			return 0, cmp.Or(err, errNotMain)
		}
	}
	return int(level), err
}

// Current returns the library in use.
func Current() Library { return lib.Library }

// CUDAAware reports whether the library in use says that it accepts device memory.
func CUDAAware() bool { return lib.ClaimsCUDA() }
