package fft_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

// checkFarSpike transforms a spike near the array's end, of which every mode is known and few are zero.
// wrong is CUDA source for the error of the mode u.
func checkFarSpike[S decomp.Elem](t *ranktest.T, g *decomp.Grid, kind fft.Kind, wrong string) {
	const spike = "(i == nx - 5 && j == ny - 3 && k == nz - 2)"
	plan, err := fft.New[float32, S](g, fft.Config{Kinds: [3]fft.Kind{kind, kind, kind}, Scale: fft.ScaleBackward})
	require.NoError(t, err)
	defer plan.Close()
	u, uh, err := plan.NewFields()
	require.NoError(t, err)
	defer u.Close()
	defer uh.Close()
	gputest.EachPoint(t, g, u, "u = "+spike+";")
	require.NoError(t, plan.Forward(uh, u))
	assert.InDelta(t, 0, gputest.EachPoint(t, g, uh, "maxima[0] = "+wrong+";"), 1e-4, "%v forward", kind)
	gputest.EachPoint(t, g, u, "u = 7;")
	require.NoError(t, plan.Backward(u, uh))
	assert.InDelta(t, 0, gputest.EachPoint(t, g, u, "maxima[0] = fabs(u - "+spike+");"), 1e-5, "%v backward", kind)
}

func TestPast31BitsOnDevice(t *testing.T) {
	gputest.RunLarge(t, 5, func(t *ranktest.T, g *decomp.Grid) {
		const angle = "(2 * pi * (5 * i / nx + 3 * j / ny + 2 * k / nz))"
		checkFarSpike[complex64](t, g, fft.Fourier, "sqrt(abs2(u - Complex(cos"+angle+", sin"+angle+")))")
		checkFarSpike[float32](t, g, fft.DCT2, "fabs(u - 8 * cos(pi * i * (nx - 4.5) / nx) * cos(pi * j * (ny - 2.5) / ny) * cos(pi * k * (nz - 1.5) / nz))")
	})
}
