// Package hdf5 finds, reads and creates datasets through libhdf5, version 1.10 or later,
// which it loads when it is first used. The serial library is enough: a dataset that
// is created here is contiguous, so ranks write its values as they do a raw file's.
//
// Shapes are in HDF5's order, with the fastest axis last. Goroutines may call at
// once, and take turns in the library.
package hdf5

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/pencilfft/pencil/internal/dl"
)

// LibraryVariable is the environment variable that names the library to load.
const LibraryVariable = "PENCIL_HDF5_LIBRARY"

const installHint = "install Debian's or Ubuntu's libhdf5-dev, or the package hdf5 of dnf, conda or Homebrew, " +
	"or load your cluster's hdf5 module, or set " + LibraryVariable + " to the path of libhdf5"

// A Library is the process's libhdf5.
type Library struct {
	Name, Version string
	handle        dl.Library
}

// Load returns the library, or an error that says what to install.
func Load() (Library, error) { return loadOnce() }

var loadOnce = sync.OnceValues(func() (Library, error) {
	var unfit, absent error
	for _, name := range candidates() {
		handle, err := dl.Open(name, dl.Private)
		if err != nil {
			absent = cmp.Or(absent, err)
			continue
		}
		l := Library{Name: name, handle: handle}
		if err = l.start(); err == nil {
			return l, nil
		}
		unfit = cmp.Or(unfit, err)
	}
	return Library{}, fmt.Errorf("cannot load the HDF5 library (%s); %s", cmp.Or(unfit, absent).Error(), installHint)
})

// start initialises the library and finds its version. Before 1.10, identifiers had another size.
func (l *Library) start() error {
	runtime.LockOSThread() // as in inSession
	defer runtime.UnlockOSThread()
	s := &session{library: l.handle}
	defer s.pins.Unpin()
	v := make([]uint32, 3)
	s.call("H5open")
	s.call("H5get_libversion", pin(s, v), pin(s, v[1:]), pin(s, v[2:]))
	l.Version = fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2])
	if s.err != nil {
		return fmt.Errorf("%s: %w", l.Name, s.err)
	} else if v[0] == 1 && v[1] < 10 {
		return fmt.Errorf("%s is version %s, and 1.10 is the oldest that serves", l.Name, l.Version)
	}
	return nil
}

// candidates lists the libraries to try, in order. Folders come before bare names: given
// those in turn, the dynamic loader would find the system's library before the user's.
func candidates() (all []string) {
	if name := os.Getenv(LibraryVariable); name != "" {
		return []string{name}
	}
	names, system := []string{"libhdf5.dylib"}, []string{"/opt/homebrew/lib", "/usr/local/lib"}
	if runtime.GOOS != "darwin" {
		names, system = nil, nil
		for _, version := range []string{"", ".320", ".310", ".200", ".103", ".101", ".100"} {
			names = append(names, "libhdf5_serial.so"+version, "libhdf5.so"+version) // the first is Debian's
		}
	}
	search := func(folders ...string) {
		for _, folder := range folders {
			for _, name := range names {
				path := filepath.Join(folder, name)
				if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
					all = append(all, path)
				}
			}
		}
	}
	under := func(variable string) {
		if root := os.Getenv(variable); root != "" {
			search(filepath.Join(root, "lib"), filepath.Join(root, "lib64"))
		}
	}

	search(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...)
	under("HDF5_ROOT")
	under("HDF5_DIR")
	all = append(all, names...)
	under("CONDA_PREFIX")
	search(system...)
	return all
}
