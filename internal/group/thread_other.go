//go:build !linux

package group

import "time"

func yieldThread() {}

func sleepThread(d time.Duration) { time.Sleep(d) }

func affinity() (cores coreSet) { return cores }
