// Package launch turns a description of an MPI job (ranks, host files, proxies)
// into the command line of Open MPI's or Hydra's mpirun.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Job describes a run in the terms of `pencil run`, whose flags its errors name.
// A zero count is one that was not given.
type Job struct {
	Ranks        int // compute ranks; proxies come on top
	RanksPerNode int
	Proxies      int // for each node, on its DPU if there is a DPUFile
	HostFile     string
	DPUFile      string
	Program      []string // a compute rank's command line
	Proxy        []string // a proxy's command line
	Export       []string // names of environment variables that the hosts need
}

// part is a run of consecutive MPI ranks with one machine and one program.
type part struct {
	machine string
	count   int
	proxy   bool
	onDPU   bool
}

func (j Job) check() error {
	for _, count := range []struct {
		flag  string
		value int
	}{{"--np", j.Ranks}, {"--ppn", j.RanksPerNode}, {"--proxies", j.Proxies}} {
		if count.value < 0 || count.value > maxProcesses {
			return fmt.Errorf("%s is %d; give a count from 1 to %d", count.flag, count.value, maxProcesses)
		}
	}
	switch {
	case len(j.Program) == 0 || j.Program[0] == "":
		return errors.New("no program to run; name it after the flags")
	case j.HostFile == "" && j.DPUFile != "":
		return errors.New("--dpufile needs --hostfile, because the n-th DPU belongs to the n-th host")
	case j.HostFile == "" && j.Ranks == 0:
		return errors.New("give the number of ranks with --np")
	}
	for _, command := range [][]string{j.Program, j.Proxy} {
		if len(command) > 0 && strings.HasPrefix(command[0], "-") {
			return fmt.Errorf("mpirun would read the program %q as an option; put ./ before it", command[0])
		}
		if slices.Contains(command, ":") {
			return errors.New(`mpirun would read the argument ":" as the start of another program; write --flag=: as one argument`)
		}
	}
	return nil
}

// place lists the job's processes in rank order. It returns none when the
// launcher may place them itself, as it does inside a scheduler's allocation.
//
// The proxies learn their hosts from this order alone: the n-th machine that
// has only proxies serves the n-th machine that has none.
func (j Job) place() ([]part, error) {
	if j.HostFile == "" {
		return j.placeLocally()
	}
	hosts, err := readHostFile(j.HostFile)
	if err != nil {
		return nil, err
	}
	counts, err := j.ranksOn(hosts)
	if err != nil {
		return nil, err
	}
	var dpus []host
	if j.DPUFile != "" {
		if dpus, err = readDPUs(j.DPUFile, hosts); err != nil {
			return nil, err
		}
	}

	var onHosts, onDPUs []part
	for i, count := range counts {
		name := hosts.hosts[i].name
		onHosts = append(onHosts, part{machine: name, count: count})
		if dpus != nil {
			onDPUs = append(onDPUs, part{machine: dpus[i].name, count: cmp.Or(j.Proxies, dpus[i].slots), proxy: true, onDPU: true})
		} else if j.Proxies > 0 {
			onHosts = append(onHosts, part{machine: name, count: j.Proxies, proxy: true})
		}
	}
	return append(onHosts, onDPUs...), nil
}

func (j Job) placeLocally() ([]part, error) {
	if j.Proxies == 0 {
		return nil, nil
	}
	if j.RanksPerNode != 0 && j.RanksPerNode < j.Ranks {
		return nil, errors.New("--proxies on several nodes needs --hostfile, to keep each proxy beside its ranks")
	}
	return []part{{machine: "localhost", count: j.Ranks}, {machine: "localhost", count: j.Proxies, proxy: true}}, nil
}

// ranksOn returns the compute ranks of as many of the file's hosts as get any.
func (j Job) ranksOn(file hostFile) ([]int, error) {
	n := len(file.hosts)
	spread := j.RanksPerNode == 0 && j.Ranks != 0 && !file.counted
	var counts []int
	placed := 0
	for i, h := range file.hosts {
		count := cmp.Or(j.RanksPerNode, h.slots)
		if spread {
			count = (j.Ranks + n - 1 - i) / n
		}
		if j.Ranks != 0 {
			count = min(count, j.Ranks-placed)
		}
		if count > 0 {
			counts = append(counts, count)
			placed += count
		}
	}
	if placed < j.Ranks {
		return nil, fmt.Errorf("--np is %d, but the %d hosts of %s have room for %d; add hosts, or set --ppn to %d",
			j.Ranks, n, file.path, placed, (j.Ranks+n-1)/n)
	}
	return counts, nil
}

// readDPUs returns one DPU for each host.
func readDPUs(path string, hosts hostFile) ([]host, error) {
	file, err := readHostFile(path)
	if err != nil {
		return nil, err
	}
	dpus := file.hosts
	counts := fmt.Sprintf("%s names %d DPUs and %s names %d hosts; give one DPU for each host, in the same order",
		path, len(dpus), hosts.path, len(hosts.hosts))
	switch {
	case len(dpus) < len(hosts.hosts):
		h := hosts.hosts[len(dpus)]
		return nil, fmt.Errorf("%s:%d: host %s has no DPU: %s", hosts.path, h.line, h.name, counts)
	case len(dpus) > len(hosts.hosts):
		d := dpus[len(hosts.hosts)]
		return nil, fmt.Errorf("%s:%d: DPU %s has no host: %s", path, d.line, d.name, counts)
	}
	isHost := map[string]bool{}
	for _, h := range hosts.hosts {
		isHost[strings.ToLower(h.name)] = true
	}
	for _, d := range dpus {
		if isHost[strings.ToLower(d.name)] {
			return nil, fmt.Errorf("%s:%d: %s is also a host in %s; for proxies on the hosts, use --proxies without --dpufile",
				path, d.line, d.name, hosts.path)
		}
	}
	return dpus, nil
}
