package mpi

import (
	"bufio"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// hydraSocket returns MPI's socket to the launcher, or nil unless that is Hydra.
// The caller must keep it for good, or the garbage collector closes it.
func hydraSocket(l Launcher) *os.File {
	fd, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil || l.Name != hydra {
		return nil
	}
	// A wrapper may have closed it, and the number may now belong to the user's file.
	if info, err := os.Stat("/proc/self/fd/" + strconv.Itoa(fd)); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil
	}
	return os.NewFile(uintptr(fd), "PMI")
}

// hydraBarrier waits for all ranks without calling MPI, and reports whether it could.
func hydraBarrier(socket *os.File) bool {
	if socket == nil {
		return false
	}
	if _, err := socket.WriteString("cmd=barrier_in\n"); err != nil {
		return false
	}
	reply, err := bufio.NewReader(socket).ReadString('\n')
	return err == nil && strings.HasPrefix(reply, "cmd=barrier_out")
}
