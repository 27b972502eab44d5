package mpi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDetect(t *testing.T) {
	const slurm = "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 SLURM_LOCALID=1 "
	for env, want := range map[string]Launcher{
		"":                              {},
		"SLURM_NTASKS=8 SLURM_PROCID=0": {},
		"SLURM_STEP_NUM_TASKS=1":        {},
		slurm + "OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_LOCAL_RANK=0 PMIX_RANK=3": {"Open MPI's mpirun", 6, 3, true, []ABI{OpenMPI, Standard}},
		slurm + "PMI_SIZE=6 PMI_RANK=4 MPI_LOCALRANKID=2":                                                {"Hydra's mpiexec", 6, 4, false, []ABI{MPICH, Standard}},
		"PMI_ID=3": {"Hydra's mpiexec", -1, -1, true, []ABI{MPICH, Standard}},
		"MV2_COMM_WORLD_SIZE=4 MV2_COMM_WORLD_RANK=1": {"MVAPICH's mpirun_rsh", 4, 1, true, []ABI{MPICH, Standard}},
		"MVP_COMM_WORLD_SIZE=4 MVP_COMM_WORLD_RANK=1": {"MVAPICH's mpirun_rsh", 4, 1, true, []ABI{MPICH, Standard}},
		slurm + "PMI_SIZE=2 PMI_RANK=1":               {"srun with PMI", 2, 1, false, []ABI{MPICH, OpenMPI, Standard}},
		slurm + "PMIX_RANK=1":                         {"srun with PMIx", 2, 1, false, []ABI{OpenMPI, MPICH, Standard}},
		"PMIX_RANK=5":                                 {"a PMIx launcher", -1, 5, true, []ABI{OpenMPI, MPICH, Standard}},
		slurm:                                         {"srun", 2, 1, false, []ABI{MPICH, OpenMPI, Standard}},
	} {
		values := map[string]string{}
		for _, setting := range strings.Fields(env) {
			name, value, _ := strings.Cut(setting, "=")
			values[name] = value
		}
		got, found := Detect(func(name string) string { return values[name] })
		assert.Equal(t, want, got, env)
		assert.Equal(t, want.Name != "", found, env)
	}
}

func TestInstalledAgreesWithEachLauncher(t *testing.T) {
	installed := Installed()
	if len(installed) == 0 {
		t.Skip("no MPI is installed")
	}
	for _, library := range installed {
		assert.Regexp(t, `MPI.* v?\d`, library.Version)
		chosen, err := Launcher{abis: []ABI{library.ABI}}.Library()
		assert.NoError(t, err)
		assert.Equal(t, library.ABI, chosen.ABI)
	}
	t.Setenv(LibraryVariable, "/no/such/libmpi.so")
	assert.Empty(t, Installed())
}
