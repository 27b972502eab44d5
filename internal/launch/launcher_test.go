package launch

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withFiles completes a job whose HostFile and DPUFile hold the files' text.
func withFiles(t *testing.T, j Job) Job {
	t.Chdir(t.TempDir())
	for name, field := range map[string]*string{"hosts": &j.HostFile, "dpus": &j.DPUFile} {
		if *field != "" {
			require.NoError(t, os.WriteFile(name, []byte(*field), 0o600))
			*field = name
		}
	}
	if j.Program == nil {
		j.Program = []string{"prog"}
	}
	j.Proxy = []string{"pencil", "proxy"}
	return j
}

func TestCommands(t *testing.T) {
	for name, test := range map[string]struct {
		job            Job
		openMPI, hydra string
	}{
		"the launcher places the ranks": {
			Job{Ranks: 4, RanksPerNode: 2, Program: []string{"prog", "-n", "3"}, Export: []string{"V"}},
			"--map-by ppr:2:node -x V -n 4 prog -n 3",
			"-ppn 2 -n 4 prog -n 3",
		},
		"local proxies": {
			Job{Ranks: 4, Proxies: 2},
			"-H localhost:4 -n 4 prog : -H localhost:2 -n 2 pencil proxy",
			"-hosts localhost:6 -n 4 prog : -n 2 pencil proxy",
		},
		"bare names share evenly": {
			Job{Ranks: 5, HostFile: "a\nb\n"},
			"-H a:3 -n 3 prog : -H b:2 -n 2 prog",
			"-hosts a:3,b:2 -n 5 prog",
		},
		"slots fill in order": {
			Job{Ranks: 5, HostFile: "a:4\nb:4\nc:4\n"},
			"-H a:4 -n 4 prog : -H b:1 -n 1 prog",
			"-hosts a:4,b:1 -n 5 prog",
		},
		"proxies come on top of ppn": {
			Job{RanksPerNode: 2, Proxies: 1, HostFile: "a:8\nb:8\n"},
			"-H a:2 -n 2 prog : -H a:1 -n 1 pencil proxy : -H b:2 -n 2 prog : -H b:1 -n 1 pencil proxy",
			"-hosts a:3,b:3 -n 2 prog : -n 1 pencil proxy : -n 2 prog : -n 1 pencil proxy",
		},
		"DPUs follow their hosts": {
			Job{Ranks: 3, HostFile: "b\nb\na\nc\n", DPUFile: "db\nda:2\ndc\n", Export: []string{"V"}},
			"--mca osc ^pt2pt -H b:2 -x V -n 2 prog : -H a:1 -x V -n 1 prog : -H db:1 -n 1 pencil proxy : -H da:2 -n 2 pencil proxy",
			"-hosts b:2,a:1,db:1,da:2 -n 3 prog : -n 3 pencil proxy",
		},
		"several proxies on a DPU": {
			Job{Proxies: 4, HostFile: "a:8", DPUFile: "da"},
			"--mca osc ^pt2pt -H a:8 -n 8 prog : -H da:4 -n 4 pencil proxy",
			"-hosts a:8,da:4 -n 8 prog : -n 4 pencil proxy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OMPI_MCA_osc", "")
			require.NoError(t, os.Unsetenv("OMPI_MCA_osc"))
			job := withFiles(t, test.job)
			for dialect, want := range map[Dialect]string{OpenMPI: "--bind-to none --oversubscribe " + test.openMPI, Hydra: test.hydra} {
				command, err := Launcher{Path: "mpirun", Dialect: dialect}.Command(job)
				require.NoError(t, err)
				assert.Equal(t, strings.Fields("mpirun "+want), command)
			}
		})
	}
}

func TestUsersWordsPassUnchanged(t *testing.T) {
	t.Setenv("OMPI_MCA_osc", "rdma")
	job := withFiles(t, Job{HostFile: "a", DPUFile: "d", Program: []string{"my prog", "a:b; $HOME", ""}})
	command, err := Launcher{Path: "mpirun", Options: []string{"--tag-output"}}.Command(job)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"mpirun", "--bind-to", "none", "--oversubscribe", "--tag-output",
		"-H", "a:1", "-n", "1", "my prog", "a:b; $HOME", "", ":", "-H", "d:1", "-n", "1", "pencil", "proxy",
	}, command)
}

func TestBadJobs(t *testing.T) {
	for want, job := range map[string]Job{
		"with --np":                     {},
		"--np is -1":                    {Ranks: -1},
		"no program":                    {Ranks: 1, Program: []string{}},
		"as an option":                  {Ranks: 1, Program: []string{"-x"}},
		"start of another program":      {Ranks: 1, Program: []string{"prog", ":", "other"}},
		"--dpufile needs --hostfile":    {Ranks: 1, DPUFile: "d"},
		"several nodes needs --host":    {Ranks: 4, RanksPerNode: 2, Proxies: 1},
		"room for 4; add hosts, or set": {Ranks: 5, HostFile: "a:2\nb:2"},
		"room for 2":                    {Ranks: 5, RanksPerNode: 1, HostFile: "a\nb"},
		"hosts:3: host b has no DPU":    {HostFile: "a\na\nb", DPUFile: "da"},
		"dpus:3: DPU db has no host":    {HostFile: "a", DPUFile: "da\n\ndb"},
		"dpus:2: A is also a host":      {HostFile: "a\nb", DPUFile: "da\nA"},
		`dpus:1: "-d" would be read`:    {HostFile: "a", DPUFile: "-d"},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := Launcher{}.Command(withFiles(t, job))
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestFindReadsTheBanner(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the fake launchers are shell scripts")
	}
	find := func(banner string) (Launcher, error) {
		path := filepath.Join(t.TempDir(), "mpirun")
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\necho '"+banner+"'\n"), 0o700))
		return Find(path)
	}
	for banner, want := range map[string]Dialect{
		"mpirun.openmpi (OpenRTE) 4.1.4":             OpenMPI,
		"mpirun (Open MPI) 5.0.11":                   OpenMPI,
		"HYDRA build details:":                       Hydra,
		"Intel(R) MPI Library for Linux* OS, 2021.9": Hydra,
	} {
		launcher, err := find(banner)
		require.NoError(t, err)
		assert.Equal(t, want, launcher.Dialect, banner)
	}
	_, err := find("slurm 23.02")
	assert.ErrorContains(t, err, "neither Open MPI's mpirun nor Hydra")
	_, err = Find(filepath.Join(t.TempDir(), "absent"))
	assert.ErrorContains(t, err, "install Open MPI or MPICH")
}
