package mpi

import (
	"cmp"
	"strconv"
)

// A Launcher is what started this process as a rank of a job.
type Launcher struct {
	Name       string
	Size, Rank int // -1 where the launcher does not say
	// FirstOnNode is false only if another of the node's processes is.
	FirstOnNode bool

	abis []ABI // that it can start, likeliest first
}

const hydra = "Hydra's mpiexec"

// Detect recognises a launcher by the variables that it sets.
func Detect(getenv func(string) string) (Launcher, bool) {
	set := func(name string) bool { return getenv(name) != "" }
	number := func(name string) int {
		n, err := strconv.Atoi(getenv(name))
		if err != nil {
			return -1
		}
		return n
	}
	launcher := func(name, size, rank, localRank string, abis ...ABI) (Launcher, bool) {
		return Launcher{name, number(size), number(rank), number(localRank) <= 0, append(abis, Standard)}, true
	}
	const tasks = "SLURM_STEP_NUM_TASKS" // set by srun, but not in a batch script
	// An mpirun inside a Slurm job inherits Slurm's variables, so those come last.
	switch {
	case set("OMPI_COMM_WORLD_SIZE"):
		return launcher("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", OpenMPI)
	case set("MV2_COMM_WORLD_SIZE"):
		return launcher("MVAPICH's mpirun_rsh", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", MPICH)
	case set("MVP_COMM_WORLD_SIZE"):
		return launcher("MVAPICH's mpirun_rsh", "MVP_COMM_WORLD_SIZE", "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_LOCAL_RANK", MPICH)
	case set("PMI_SIZE") && set(tasks) && !set("MPI_LOCALRANKID"):
		return launcher("srun with PMI", "PMI_SIZE", "PMI_RANK", "SLURM_LOCALID", MPICH, OpenMPI)
	case cmp.Or(getenv("PMI_SIZE"), getenv("PMI_ID")) != "":
		return launcher(hydra, "PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID", MPICH)
	case set("PMIX_RANK") && set(tasks):
		return launcher("srun with PMIx", tasks, "PMIX_RANK", "SLURM_LOCALID", OpenMPI, MPICH)
	case set("PMIX_RANK"):
		return launcher("a PMIx launcher", "", "PMIX_RANK", "", OpenMPI, MPICH)
	case number(tasks) > 1:
		return launcher("srun", tasks, "SLURM_PROCID", "SLURM_LOCALID", MPICH, OpenMPI)
	}
	return Launcher{}, false
}
