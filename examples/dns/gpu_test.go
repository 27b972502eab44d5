package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

func TestEnergyOnDevice(t *testing.T) {
	flags.Size, flags.Nu, flags.Dt, flags.Steps = decomp.Size{32, 32, 32}, 0.000625, 0.01, 10
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		sizes := []int{1, 4, 6}
		if gputest.Emulated(c) && !ranktest.Thorough() { // each takes it seconds
			if sizes = []int{6}; testing.Short() || t.Backend() != ranktest.Goroutines {
				return
			}
		}
		t.Sizes(c, sizes, func(t *ranktest.T, c *comm.Comm) {
			energy, err := simulate(c, decomp.Device)
			require.NoError(t, err)
			assert.InDelta(t, 0.124953117517, energy, 1e-12)
		})
	})
}

// With this many points along x, the products are taken between the two halves of one kernel. The long steps soon fill the spectrum.
func TestDeviceAgreesWithHost(t *testing.T) {
	flags.Size, flags.Nu, flags.Dt, flags.Steps = decomp.Size{48, 10, 9}, 0.005, 0.1, uint(ranktest.Cases(5))
	if ranktest.Thorough() { // y and z then get generated kernels too
		flags.Size, flags.Steps = decomp.Size{48, 49, 50}, 2
	}
	gputest.Run(t, ranktest.Config{Ranks: 4}, func(t *ranktest.T, c *comm.Comm) {
		want, err := simulate(c, decomp.Heap)
		require.NoError(t, err)
		energy, err := simulate(c, decomp.Device)
		require.NoError(t, err)
		assert.InDelta(t, want, energy, 1e-14)
	})
}

func TestWithoutACardItSaysWhatIsMissing(t *testing.T) {
	_, missing := cuda.Count()
	if missing == nil {
		t.Skip("there is a card")
	}
	result := ranktest.Launch(t, ranktest.Config{Backends: ranktest.Goroutines}, ranktest.Build(t, "."), "--device", "gpu", "--ranks", "2")
	assert.NotZero(t, result.Status)
	assert.Contains(t, result.Stderr, missing.Error())
}
