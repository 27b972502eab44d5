package mpi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pencilfft/pencil/internal/dl"
)

// LibraryVariable names the environment variable that overrides the library.
const LibraryVariable = "PENCIL_MPI_LIBRARY"

// InstallHint says how to get an MPI.
const InstallHint = "install one (on Debian: apt install openmpi-bin, or mpich), add its lib directory to LD_LIBRARY_PATH, or set " + LibraryVariable + " to its libmpi"

// A Library is an MPI library that has been loaded.
type Library struct {
	Name    string // as given to the dynamic loader
	Version string // such as "Open MPI v4.1.4"
	ABI     ABI
	Reason  string // why it was picked, to follow "because"

	handle dl.Library
}

var (
	mpichFamily  = regexp.MustCompile(`MPICH|MVAPICH|Intel|ParaStation`)
	versionLabel = regexp.MustCompile(`^MPI VERSION\s*:|Version\s*:`)
)

// open loads a library and identifies it. The empty name is the program itself.
func open(name string, mode dl.Mode) (Library, error) {
	handle, err := dl.Process, errPlatform
	if err == nil && name != "" {
		handle, err = dl.Open(name, mode)
	}
	if err != nil {
		return Library{}, err
	}
	getVersion := handle.Symbol("MPI_Get_library_version")
	if getVersion == 0 {
		return Library{}, fmt.Errorf("%s is not a library of MPI-3 or later", name)
	}
	version := text(getVersion)
	headline, _, _ := strings.Cut(version, "\n")
	headline, _, _ = strings.Cut(headline, ",")
	l := Library{Name: name, Version: strings.Join(strings.Fields(versionLabel.ReplaceAllString(headline, "")), " "), handle: handle}
	switch {
	case hasStandardABI(handle):
		l.ABI = Standard
		l.Version += " (standard ABI)"
	case handle.Symbol("ompi_mpi_comm_world") != 0:
		l.ABI = OpenMPI
	case mpichFamily.MatchString(version):
		l.ABI = MPICH
	default:
		return Library{}, fmt.Errorf("%s (%s) has neither Open MPI's, MPICH's nor the standard ABI", name, l.Version)
	}
	return l, nil
}

func hasStandardABI(handle dl.Library) bool {
	getVersion := handle.Symbol("MPI_Abi_get_version")
	f := newFrame()
	defer f.free()
	return getVersion != 0 && f.invoke(getVersion, f.result(0), f.result(1)) == 0 && f.integer(0) > 0
}

// openFirst loads the first of the candidates that it can.
func openFirst(candidates []candidate, mode dl.Mode) (Library, error) {
	var failures []string
	for _, c := range candidates {
		library, err := open(c.name, mode)
		if err == nil {
			library.Reason = c.reason
			return library, nil
		}
		if c.chosen {
			return Library{}, fmt.Errorf("%s, picked because %s: %w", c.name, c.reason, err)
		}
		failures = append(failures, err.Error())
	}
	return Library{}, errors.New(strings.Join(failures, "; "))
}

func (l Launcher) load(mode dl.Mode) (Library, error) {
	for _, name := range l.stale {
		_ = os.Unsetenv(name) // which fails for no name of ours
	}
	gtlErr := loadGTL()
	program := launcherProgram(ancestors())
	library, err := openFirst(candidates(program, l.abis...), mode)
	switch {
	case err != nil:
		return Library{}, fmt.Errorf("%s started this program, but its MPI library cannot be loaded (%w); %s", l.Name, err, InstallHint)
	case gtlErr != nil && library.isCray() && !mapped("libmpi_gtl_"):
		return Library{}, gtlErr
	case l.Name == hydra && os.Getenv("I_MPI_MPIRUN") != "" && os.Getenv("I_MPI_HYDRA_UUID") == "" &&
		os.Getenv(LibraryVariable) == "" && !strings.Contains(library.Version, "Intel"):
		return Library{}, fmt.Errorf("this job would run on %s, because Intel's mpirun has taken that MPI's mpiexec.hydra from PATH; "+
			"put Intel's bin folder first in PATH, or call Intel's mpiexec", library.Version)
	}
	return library, nil
}

// Library returns the library that a job of this launcher uses, without
// starting it.
func (l Launcher) Library() (Library, error) {
	defer saveSignals()()
	return l.load(dl.Private)
}

// LibraryOf returns the library that the ranks of an installed mpirun would use,
// without starting it.
func LibraryOf(mpirun string, abi ABI) (Library, error) {
	defer saveSignals()()
	program, err := filepath.EvalSymlinks(mpirun)
	if err != nil {
		return Library{}, err
	}
	return openFirst(candidates(program, abi, Standard), dl.Private)
}

// Installed lists the libraries that can be found without a launcher, or just the
// one that LibraryVariable names. It starts none of them.
func Installed() []Library {
	defer saveSignals()()
	var found []Library
	for _, c := range candidates("", OpenMPI, MPICH, Standard) {
		l, err := open(c.name, dl.Private)
		if err == nil && !slices.ContainsFunc(found, func(other Library) bool { return other.handle == l.handle }) {
			found = append(found, l)
		}
	}
	return found
}

// running finds the library that the program itself has started.
func running() (Library, error) {
	for _, c := range append([]candidate{{}}, candidates("", OpenMPI, MPICH, Standard)...) {
		if l, err := open(c.name, dl.Loaded); err == nil && l.flag("MPI_Initialized") && !l.flag("MPI_Finalized") {
			return l, nil
		}
	}
	return Library{}, errors.New("no MPI library is running in this process; call MPI_Init_thread first, or use Run")
}

func (l Library) flag(function string) bool {
	f := newFrame()
	defer f.free()
	f.invoke(l.handle.Symbol(function), f.result(0))
	return f.integer(0) != 0
}

// ClaimsCUDA reports whether the library says that it accepts device memory.
func (l Library) ClaimsCUDA() bool {
	if l.isCray() {
		return crayTakesDevicePointers()
	}
	query := l.handle.Symbol("MPIX_Query_cuda_support")
	f := newFrame()
	defer f.free()
	return query != 0 && f.invoke(query) == 1
}
