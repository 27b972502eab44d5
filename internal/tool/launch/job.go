// Package launch turns a description of an MPI job (ranks, host files, a
// scheduler's allocation, proxies) into the command line of Open MPI's or Hydra's mpirun.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pencilfft/pencil/internal/number"
)

// Job describes a run in the terms of `pencil run`, whose flags its errors name.
// A zero count is one that was not given.
type Job struct {
	Ranks        int // compute ranks; proxies come on top
	RanksPerNode int
	Proxies      int // for each node, on its DPU if there is a DPUFile
	HostFile     string
	DPUFile      string
	Program      []string    // a compute rank's command line
	Proxy        []string    // a proxy's command line
	Environment  Environment // that the launcher inherits
}

// part is a run of consecutive MPI ranks with one machine and one program.
type part struct {
	machine host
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
	if len(j.Program) == 0 || j.Program[0] == "" {
		return errors.New("no program to run; name it after the flags")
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

// place lists the job's processes in rank order. It returns none when there
// are no hosts to go by, and the launcher is to place them. ownHosts says that the
// user has told the launcher where, which overrides an allocation.
//
// The proxies learn their hosts from this order alone: the n-th machine that
// has only proxies serves the n-th machine that has none.
func (j Job) place(ownHosts bool) (_ []part, err error) {
	var hosts *hostList
	if j.HostFile != "" {
		hosts, err = readHostFile(j.HostFile)
	} else if !ownHosts {
		hosts, err = j.Environment.allocation()
	}
	if err != nil {
		return nil, err
	}
	if hosts == nil {
		return j.placeLocally()
	}
	counts, err := j.ranksOn(hosts)
	if err != nil {
		return nil, err
	}
	var dpus []host
	if j.DPUFile != "" {
		if dpus, err = j.readDPUs(hosts); err != nil {
			return nil, err
		}
	}

	var onHosts, onDPUs []part
	for i, count := range counts {
		if count == 0 {
			continue
		}
		onHosts = append(onHosts, part{machine: hosts.hosts[i], count: count})
		if dpus != nil {
			onDPUs = append(onDPUs, part{machine: dpus[i], count: cmp.Or(j.Proxies, dpus[i].slots), proxy: true, onDPU: true})
		} else if j.Proxies > 0 {
			onHosts = append(onHosts, part{machine: hosts.hosts[i], count: j.Proxies, proxy: true})
		}
	}
	return append(onHosts, onDPUs...), nil
}

func (j Job) placeLocally() ([]part, error) {
	switch {
	case j.DPUFile != "":
		return nil, errors.New("--dpufile needs --hostfile, because the n-th DPU belongs to the n-th host")
	case j.Ranks == 0:
		return nil, errors.New("give the number of ranks with --np")
	case j.Proxies == 0:
		return nil, nil
	case j.RanksPerNode != 0 && j.RanksPerNode < j.Ranks:
		return nil, errors.New("--proxies on several nodes needs --hostfile, to keep each proxy beside its ranks")
	}
	here := host{name: "localhost"}
	return []part{{machine: here, count: j.Ranks}, {machine: here, count: j.Proxies, proxy: true}}, nil
}

// ranksOn returns the compute ranks of each host.
func (j Job) ranksOn(list *hostList) ([]int, error) {
	n := len(list.hosts)
	spread := j.RanksPerNode == 0 && j.Ranks != 0 && !list.counted
	beside := j.Proxies
	if j.DPUFile != "" {
		beside = 0
	}
	counts, placed := make([]int, n), 0
	for i, h := range list.hosts {
		count := cmp.Or(j.RanksPerNode, h.slots)
		if spread {
			count = (j.Ranks + n - 1 - i) / n
		}
		if j.RanksPerNode == 0 && h.maxSlots != 0 {
			count = min(count, max(1, h.maxSlots-beside))
		}
		if j.Ranks != 0 {
			count = min(count, j.Ranks-placed)
		}
		if count > 0 && h.maxSlots != 0 && count+beside > h.maxSlots {
			return nil, fmt.Errorf("%s:%d: %s has max_slots=%d, but would get %d ranks and %d proxies", list.source, h.line, h.name, h.maxSlots, count, beside)
		}
		counts[i] = count
		placed += count
	}
	if j.RanksPerNode == 0 && placed < j.Ranks {
		placed += list.oversubscribe(counts, j.Ranks-placed, beside)
	}
	if placed < j.Ranks {
		return nil, fmt.Errorf("--np is %d, but the %d hosts of %s have room for %d; add hosts, or set --ppn to %d",
			j.Ranks, n, list.source, placed, number.CeilDiv(j.Ranks, n))
	}
	return counts, nil
}

// oversubscribe deals out up to extra ranks beyond the slots, and returns how many
// it could. A host takes them up to its max_slots, less the proxies beside them. An
// allocation takes any number, as this machine does.
func (l *hostList) oversubscribe(counts []int, extra, beside int) (dealt int) {
	open := make([]int, len(counts))
	for i := range open {
		open[i] = i
	}
	for dealt < extra && len(open) > 0 {
		open = slices.DeleteFunc(open, func(i int) bool { return !l.allocated && counts[i]+beside >= l.hosts[i].maxSlots })
		for _, i := range open[:min(len(open), extra-dealt)] {
			counts[i]++
			dealt++
		}
	}
	return dealt
}

// readDPUs returns one DPU for each host.
func (j Job) readDPUs(hosts *hostList) ([]host, error) {
	file, err := readHostFile(j.DPUFile)
	if err != nil {
		return nil, err
	}
	dpus := file.hosts
	counts := fmt.Sprintf("%s names %d DPUs and %s names %d hosts; give one DPU for each host, in the same order",
		file.source, len(dpus), hosts.source, len(hosts.hosts))
	switch {
	case len(dpus) != len(hosts.hosts) && hosts.allocated:
		return nil, errors.New(counts)
	case len(dpus) < len(hosts.hosts):
		h := hosts.hosts[len(dpus)]
		return nil, fmt.Errorf("%s:%d: host %s has no DPU: %s", hosts.source, h.line, h.name, counts)
	case len(dpus) > len(hosts.hosts):
		d := dpus[len(hosts.hosts)]
		return nil, fmt.Errorf("%s:%d: DPU %s has no host: %s", file.source, d.line, d.name, counts)
	}
	for _, d := range dpus {
		if hosts.has(d.name) {
			return nil, fmt.Errorf("%s:%d: %s is also a host in %s; for proxies on the hosts, use --proxies without --dpufile",
				file.source, d.line, d.name, hosts.source)
		}
		if d.maxSlots != 0 && j.Proxies > d.maxSlots {
			return nil, fmt.Errorf("%s:%d: %s has max_slots=%d, but would get %d proxies", file.source, d.line, d.name, d.maxSlots, j.Proxies)
		}
	}
	return dpus, nil
}
