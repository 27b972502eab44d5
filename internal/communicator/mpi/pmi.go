package mpi

import (
	"bufio"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
)

// pmiSocket is MPI's socket to Hydra or to srun --mpi=pmi2, or nil. It is kept for good,
// or the garbage collector would close it.
var pmiSocket = sync.OnceValue(func() *os.File {
	fd, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil {
		return nil
	}
	// A wrapper may have closed it, and the number may now belong to the user's file.
	if info, err := os.Stat("/proc/self/fd/" + strconv.Itoa(fd)); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil
	}
	return os.NewFile(uintptr(fd), "PMI")
})

// hydraPMI returns that socket if the launcher is Hydra.
func hydraPMI() *os.File {
	if l, _ := Detect(os.Getenv); l.Name == hydra {
		return pmiSocket()
	}
	return nil
}

// pmiBarrier waits for all ranks without calling MPI, and reports whether it could. It speaks
// PMI-1. Slurm takes that only if MPICH does too, as it does unless it was configured otherwise.
func pmiBarrier() bool {
	socket, configured := pmiSocket(), text(lib.handle.Symbol("MPI_Get_library_version"))
	if socket == nil || hydraPMI() == nil && strings.Contains(configured, "--with-pmi") {
		return false
	}
	if _, err := socket.WriteString("cmd=barrier_in\n"); err != nil {
		return false
	}
	reply, err := bufio.NewReader(socket).ReadString('\n')
	return err == nil && strings.HasPrefix(reply, "cmd=barrier_out")
}
