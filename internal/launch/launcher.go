package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Dialect is a family of launchers that read the same command line.
type Dialect int

// The dialects that Command can write.
const (
	OpenMPI Dialect = iota
	Hydra           // MPICH, Intel MPI and MVAPICH
)

// Launcher is an installed mpirun.
type Launcher struct {
	Path    string
	Dialect Dialect
	Options []string // the user's own, passed on as they are
}

var banners = map[Dialect]*regexp.Regexp{
	OpenMPI: regexp.MustCompile(`Open MPI|OpenRTE|open-mpi`),
	Hydra:   regexp.MustCompile(`HYDRA|Intel\(R\) MPI`),
}

// Find looks the program up and asks it which dialect it reads.
func Find(program string) (Launcher, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return Launcher{}, fmt.Errorf("no MPI launcher: %w; install Open MPI or MPICH (Debian: openmpi-bin or mpich), or name one with --launcher", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	banner, err := exec.CommandContext(ctx, path, "--version").CombinedOutput()
	if err != nil {
		return Launcher{}, fmt.Errorf("%s --version: %w: %.200q; name a working mpirun with --launcher", path, err, banner)
	}
	for dialect, pattern := range banners {
		if pattern.Match(banner) {
			return Launcher{Path: path, Dialect: dialect}, nil
		}
	}
	return Launcher{}, fmt.Errorf("%s is neither Open MPI's mpirun nor Hydra; name one of those with --launcher, or start the program with it directly", path)
}

// Command returns the arguments, the launcher's path first, that start the job.
func (l Launcher) Command(j Job) ([]string, error) {
	if err := j.check(); err != nil {
		return nil, err
	}
	parts, err := j.place()
	if err != nil {
		return nil, err
	}
	write := j.openMPI
	if l.Dialect == Hydra {
		write = j.hydra
	}
	options, programs := write(parts)
	command := slices.Concat([]string{l.Path}, options, l.Options, programs[0])
	for _, program := range programs[1:] {
		command = append(append(command, ":"), program...)
	}
	return command, nil
}

func (j Job) openMPI(parts []part) (options []string, programs [][]string) {
	// A rank bound to one core would leave its threads and its proxy no other.
	options = []string{"--bind-to", "none", "--oversubscribe"}
	if _, chosen := os.LookupEnv("OMPI_MCA_osc"); j.DPUFile != "" && !chosen {
		// Debian turns off the UCX component, the only one that gives a
		// threaded program windows across every kind of network.
		options = append(options, "--mca", "osc", "^pt2pt")
	}
	var exports []string
	for _, name := range j.Export {
		exports = append(exports, "-x", name)
	}
	if parts == nil {
		if j.RanksPerNode != 0 {
			options = append(options, "--map-by", fmt.Sprintf("ppr:%d:node", j.RanksPerNode))
		}
		return options, [][]string{append(exports, j.start(part{count: j.Ranks})...)}
	}
	// Only a program for each machine fixes both the counts and their order.
	for _, p := range parts {
		where := []string{"-H", fmt.Sprintf("%s:%d", p.machine, p.count)}
		if !p.onDPU {
			where = append(where, exports...)
		}
		programs = append(programs, append(where, j.start(p)...))
	}
	return options, programs
}

// hydra fills the machines of one list in order, and exports every variable itself.
func (j Job) hydra(parts []part) (options []string, programs [][]string) {
	if parts == nil {
		if j.RanksPerNode != 0 {
			options = []string{"-ppn", strconv.Itoa(j.RanksPerNode)}
		}
		return options, [][]string{j.start(part{count: j.Ranks})}
	}
	var machines []string
	for _, p := range mergeRuns(parts, func(a, b part) bool { return a.machine == b.machine }) {
		machines = append(machines, fmt.Sprintf("%s:%d", p.machine, p.count))
	}
	for _, p := range mergeRuns(parts, func(a, b part) bool { return a.proxy == b.proxy }) {
		programs = append(programs, j.start(p))
	}
	return []string{"-hosts", strings.Join(machines, ",")}, programs
}

// mergeRuns adds up neighbours that are alike.
func mergeRuns(parts []part, alike func(a, b part) bool) []part {
	var merged []part
	for _, p := range parts {
		if last := len(merged) - 1; last >= 0 && alike(merged[last], p) {
			merged[last].count += p.count
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

func (j Job) start(p part) []string {
	command := j.Program
	if p.proxy {
		command = j.Proxy
	}
	return append([]string{"-n", strconv.Itoa(p.count)}, command...)
}
