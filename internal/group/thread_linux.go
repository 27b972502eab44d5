package group

import (
	"time"

	"golang.org/x/sys/unix"
)

// yieldThread offers the core to other processes.
func yieldThread() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// sleepThread sleeps for d, which an idle Go runtime would round up to a
// millisecond.
func sleepThread(d time.Duration) {
	span := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&span, nil) // waking early is harmless
}

// affinity returns the cores on which this process may run.
func affinity() (cores coreSet) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return cores
	}
	for core := range 64 * len(cores) {
		if set.IsSet(core) {
			cores[core/64] |= 1 << (core % 64)
		}
	}
	return cores
}
