package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

func TestEnergyOnDevice(t *testing.T) {
	flags.Size, flags.Nu, flags.Dt, flags.Steps, flags.Device = decomp.Size{32, 32, 32}, 0.000625, 0.01, 10, "gpu"
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		sizes := []int{1, 4, 6}
		if gputest.Emulated(c) && !ranktest.Thorough() {
			sizes = []int{6}
		}
		t.Sizes(c, sizes, func(t *ranktest.T, c *comm.Comm) {
			energy, err := simulate(c)
			require.NoError(t, err)
			assert.InDelta(t, 0.124953117517, energy, 1e-12)
		})
	})
}
