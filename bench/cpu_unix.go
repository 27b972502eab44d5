//go:build unix

package bench

import (
	"syscall"
	"time"
)

// processorTime returns the time that all of this process's threads have run.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
