package mpi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// LibraryVariable names the environment variable that overrides the library.
const LibraryVariable = "PENCIL_MPI_LIBRARY"

// InstallHint says how to get an MPI.
const InstallHint = "install one (on Debian: apt install openmpi-bin, or mpich), add its lib directory to LD_LIBRARY_PATH, or set " + LibraryVariable + " to its libmpi"

var libraryNames = [...][]string{
	OpenMPI:  {"libmpi.so.40"},
	MPICH:    {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"},
	Standard: {"libmpi_abi.so.1"},
}

// A Library is an MPI library that has been loaded.
type Library struct {
	Name    string // as given to the dynamic loader
	Version string // such as "Open MPI v4.1.4"
	ABI     ABI

	handle uintptr
}

type loadMode int

const (
	private loadMode = iota
	global           // for the library's plug-ins to find its symbols
	alreadyLoaded
)

var mpichFamily = regexp.MustCompile(`MPICH|MVAPICH|Intel|ParaStation`)

func open(name string, mode loadMode) (Library, error) {
	handle, err := dlopen(name, mode)
	if err != nil {
		return Library{}, err
	}
	getVersion := symbol(handle, "MPI_Get_library_version")
	if getVersion == 0 {
		return Library{}, fmt.Errorf("%s is not a library of MPI-3 or later", name)
	}
	version := text(getVersion)
	headline, _, _ := strings.Cut(version, "\n")
	headline, _, _ = strings.Cut(headline, ",")
	l := Library{Name: name, Version: strings.Join(strings.Fields(strings.Replace(headline, "Version:", "", 1)), " "), handle: handle}
	switch {
	case hasStandardABI(handle):
		l.ABI = Standard
		l.Version += " (standard ABI)"
	case symbol(handle, "ompi_mpi_comm_world") != 0:
		l.ABI = OpenMPI
	case mpichFamily.MatchString(version):
		l.ABI = MPICH
	default:
		return Library{}, fmt.Errorf("%s (%s) has neither Open MPI's, MPICH's nor the standard ABI", name, l.Version)
	}
	return l, nil
}

func hasStandardABI(handle uintptr) bool {
	getVersion := symbol(handle, "MPI_Abi_get_version")
	f := newFrame()
	defer f.free()
	return getVersion != 0 && f.invoke(getVersion, f.result(0), f.result(1)) == 0 && f.integer(0) > 0
}

// candidates lists the libraries to try for some ABIs, in order.
func candidates(abis ...ABI) []string {
	if name := os.Getenv(LibraryVariable); name != "" {
		return []string{name}
	}
	var names []string
	for _, abi := range abis {
		names = append(names, libraryNames[abi]...)
	}
	return append(besideLauncher(names), names...)
}

// besideLauncher returns those of the libraries that were installed with the
// parent process, if that is part of a launcher.
func besideLauncher(names []string) []string {
	parent, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	if !slices.Contains([]string{"hydra_pmi_proxy", "orterun", "orted", "prte", "prted"}, filepath.Base(parent)) {
		return nil
	}
	var paths []string
	for _, name := range names {
		path := filepath.Join(parent, "..", "..", "lib", name)
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (l Launcher) load(mode loadMode) (Library, error) {
	var failures []string
	for _, name := range candidates(l.abis...) {
		library, err := open(name, mode)
		if err == nil {
			return library, nil
		}
		failures = append(failures, err.Error())
	}
	return Library{}, fmt.Errorf("%s started this program, but its MPI library cannot be loaded (%s); %s", l.Name, strings.Join(failures, "; "), InstallHint)
}

// Library returns the library that a job of this launcher uses, without
// starting it.
func (l Launcher) Library() (Library, error) {
	defer saveSignals()()
	return l.load(private)
}

// Installed lists the libraries that the dynamic loader finds, or just the one
// that LibraryVariable names. It starts none of them.
func Installed() []Library {
	defer saveSignals()()
	var found []Library
	for _, name := range candidates(OpenMPI, MPICH, Standard) {
		l, err := open(name, private)
		if err == nil && !slices.ContainsFunc(found, func(other Library) bool { return other.handle == l.handle }) {
			found = append(found, l)
		}
	}
	return found
}

// running finds the library that the program itself has started.
func running() (Library, error) {
	for _, name := range append([]string{""}, candidates(OpenMPI, MPICH, Standard)...) {
		if l, err := open(name, alreadyLoaded); err == nil && l.flag("MPI_Initialized") && !l.flag("MPI_Finalized") {
			return l, nil
		}
	}
	return Library{}, errors.New("no MPI library is running in this process; call MPI_Init_thread first, or use Run")
}

func (l Library) flag(function string) bool {
	f := newFrame()
	defer f.free()
	f.invoke(symbol(l.handle, function), f.result(0))
	return f.integer(0) != 0
}
