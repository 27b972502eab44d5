package ranktest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// launchers finds each MPI's launcher, under Debian's name or the plain one.
var launchers = sync.OnceValue(func() map[Backend]string {
	found := map[Backend]string{ExtraMPI: os.Getenv("PENCIL_TEST_MPIRUN")}
	for _, name := range []string{"mpirun", "mpirun.openmpi", "mpirun.mpich"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		version, _ := exec.Command(path, "--version").CombinedOutput()
		switch text := string(version); {
		case strings.Contains(text, "open-mpi"):
			found[OpenMPI], found[OpenMPICluster] = path, path
		case strings.Contains(text, "HYDRA"):
			found[MPICH], found[MPICHCluster] = path, path
		}
	}
	return found
})

// Launcher returns the mpirun of one MPI or cluster back end. If there is none
// it skips the test, or fails it when CI=true.
func Launcher(t *testing.T, b Backend) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short launches no MPI")
	}
	path := launchers()[b]
	if path == "" {
		if os.Getenv("CI") == "true" {
			t.Fatalf("%v is not installed", b)
		}
		t.Skipf("%v is not installed", b)
	}
	return path
}

func requireBackend(t *testing.T, b Backend) {
	t.Helper()
	Launcher(t, b)
	if b&Cluster != 0 {
		ClusterCommand(t, Config{})
	}
}

// cluster finds scripts/cluster above the working directory and tries it. It
// returns the script, or why it cannot be used.
var cluster = sync.OnceValues(func() (script, obstacle string) {
	dir, _ := os.Getwd()
	for {
		script = filepath.Join(dir, "scripts", "cluster")
		if _, err := os.Stat(script); err == nil {
			break
		}
		if dir == filepath.Dir(dir) {
			return "", "scripts/cluster is not above the working directory"
		}
		dir = filepath.Dir(dir)
	}
	if output, err := exec.Command(script, "--nodes", "1", "--rate", "1gbit", "true").CombinedOutput(); err != nil {
		return "", err.Error() + ": " + string(output)
	}
	return script, ""
})

// ClusterCommand returns the start of a command that runs scripts/cluster with
// cfg's Nodes and Rate, followed by args. It skips the test where namespaces are
// not permitted.
func ClusterCommand(t *testing.T, cfg Config, args ...string) []string {
	t.Helper()
	script, obstacle := cluster()
	if obstacle != "" {
		t.Skip("no namespace nodes here:", obstacle)
	}
	command := []string{script, "--nodes", strconv.Itoa(cmp.Or(cfg.Nodes, 2))}
	if cfg.Rate != "" {
		command = append(command, "--rate", cfg.Rate)
	}
	return append(command, args...)
}
