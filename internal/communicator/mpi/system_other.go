//go:build !linux || !(amd64 || arm64)

package mpi

import "errors"

var errPlatform = errors.New("MPI works only on linux/amd64 and linux/arm64")

func threadID() int64 { return 0 }

func saveSignals() (restore func()) { return func() {} }

func reportUnmapped(_, _ uintptr) {}
