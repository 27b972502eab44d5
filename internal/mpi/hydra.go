package mpi

import (
	"bufio"
	"io/fs"
	"os"
	"os/exec"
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

// exitWatcher reads a line if it is dismissed, and none if its parent dies first.
// The last word of the dead parent's stat is its wait status, until Hydra reaps it.
const exitWatcher = `trap '' USR1 # Hydra passes this on to a rank's children too
read -r _ && exit
read -r stat 2>/dev/null </proc/$PPID/stat || stat=256
status=${stat##* }
[ $((status & 127)) = 0 ] || exit # Hydra reports a signal itself
[ "$status" != 0 ] || { echo "comm: rank $PMI_RANK exited before the job had ended" >&2; status=256; }
sleep 0.5 # an abort drops the output that is still under way
echo "cmd=abort exitcode=$((status >> 8))" >&3`

// watchExit has Hydra end the job if this process exits before it calls dismiss.
//
// Hydra tells other nodes only of a process that a signal has killed. When all of
// a node's ranks call log.Fatal, crash or fail to load MPI, the rest wait for good.
// Go runs no exit handlers, so it takes a second process to notice.
func watchExit(socket *os.File) (dismiss func()) {
	if socket == nil {
		return func() {}
	}
	watcher := exec.Command("/bin/sh", "-c", exitWatcher)
	// Hydra listens to a node only while its processes' output is open.
	watcher.Stdout, watcher.Stderr, watcher.ExtraFiles = os.Stdout, os.Stderr, []*os.File{socket}
	line, err := watcher.StdinPipe()
	if err != nil || watcher.Start() != nil {
		return func() {} // a sound job needs no watcher
	}
	return func() {
		_, _ = line.Write([]byte("\n")) // a watcher that is gone needs no dismissal
		_ = watcher.Wait()
	}
}
