package mpi

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pencilfft/pencil/internal/dl"
)

// Cray MPICH takes device pointers only if this variable is 1 and its GPU transport
// layer (GTL) is in the process. Cray's compilers link that into a C program; with the
// variable but no GTL, MPI_Init aborts.
const crayGPUVariable = "MPICH_GPU_SUPPORT_ENABLED"

func crayGPUWanted() bool { return os.Getenv(crayGPUVariable) == "1" }

func (l Library) isCray() bool { return strings.Contains(l.Version, "CRAY MPICH") }

// loadGTL loads the GTL for CUDA, if it is wanted. That must precede the MPI library.
func loadGTL() (err error) {
	if !crayGPUWanted() || mapped("libmpi_gtl_") {
		return nil
	}
	names := []string{"libmpi_gtl_cuda.so.0", "libmpi_gtl_cuda.so"}
	if root := os.Getenv("CRAY_MPICH_ROOTDIR"); root != "" {
		names = append([]string{filepath.Join(root, "gtl", "lib", names[1])}, names...)
	}
	var failures []string
	for _, name := range names {
		if _, err = dl.Open(name, dl.Global); err == nil {
			return nil
		}
		failures = append(failures, err.Error())
	}
	return fmt.Errorf("%s is 1, but Cray's GTL library cannot be loaded (%s); load the modules cray-mpich and cudatoolkit, or set %[1]s=0",
		crayGPUVariable, strings.Join(failures, "; "))
}

// crayTakesDevicePointers reports whether a Cray MPICH accepts CUDA's memory.
func crayTakesDevicePointers() bool { return crayGPUWanted() && mapped("libmpi_gtl_cuda") }

// mapped reports whether this process has loaded a library whose name starts so.
func mapped(name string) bool {
	maps, _ := os.ReadFile("/proc/self/maps")
	return bytes.Contains(maps, []byte("/"+name))
}
