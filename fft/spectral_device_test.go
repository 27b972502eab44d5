package fft_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

func checkHelpersOnDevice[P, S decomp.Elem](t *ranktest.T, c *comm.Comm, size [3]int, cfg fft.Config) {
	var energies [][]float64
	onBoth(t, c, decomp.Config{Size: size}, func(g *decomp.Grid) []*decomp.Field[S] {
		plan := must(fft.New[P, S](g, cfg))
		spectra := randomFields[S](plan.SpectralGrid(), plan.SpectralPencil(), 5, [3]int{1, 2, 0}, 1)
		require.NoError(t, plan.Dealias(spectra[3]))
		for axis, kind := range cfg.Kinds {
			if kind == fft.Fourier { // in place along y
				require.NoError(t, plan.Derivative(spectra[axis], spectra[[3]int{4, 1, 4}[axis]], decomp.Pencil(axis), 3))
			}
		}
		for range 2 {
			energy, _, err := plan.EnergySpectrum([3]float64{9, 2, 3}, spectra[3:]...)
			require.NoError(t, err)
			energies = append(energies, energy)
		}
		return spectra
	})
	assert.Equal(t, energies[2], energies[3])
	require.Len(t, energies[2], len(energies[0]))
	for shell, want := range energies[0] {
		require.InDelta(t, want, energies[2][shell], 1e-13*want, "shell %d", shell)
	}
}

func TestSpectralHelpersOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		t.Sizes(c, []int{1, 4, 6}, func(t *ranktest.T, c *comm.Comm) {
			checkHelpersOnDevice[float64, complex128](t, c, [3]int{22, 6, 11}, fft.Config{})
			if gputest.Emulated(c) && testing.Short() {
				return
			}
			checkHelpersOnDevice[complex128, complex128](t, c, [3]int{286, 2, 11}, fft.Config{Physical: decomp.Z}) // rows in several pieces
			if !gputest.Emulated(c) || ranktest.Thorough() {
				checkHelpersOnDevice[complex64, complex64](t, c, [3]int{9, 8, 12}, fft.Config{Modes: [3]int{6, 0, 7}})
				checkHelpersOnDevice[float32, float32](t, c, [3]int{9, 70, 40}, fft.Config{Kinds: [3]fft.Kind{fft.None, fft.DST2, fft.DCT1}})
			}
		})
	})
}
