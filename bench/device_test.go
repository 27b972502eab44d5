package bench_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/bench"
	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/poisson"
)

// Each benchmark checks its own answer.
func TestBenchmarksOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 4, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		t.Sizes(c, []int{1, 4}, func(t *ranktest.T, c *comm.Comm) {
			cfg := bench.Config{Grid: decomp.Config{Size: [3]int{10, 7, 16}, Space: decomp.Device}, Repeats: 2}
			for _, kind := range []string{"r2c", "c2c"} {
				r, err := bench.FFT(c, cfg, bench.FFTConfig{Kind: kind})
				require.NoError(t, err)
				assert.Equal(t, c.Size() == 1, r.CuFFTMS > 0)
			}
			r, err := bench.Poisson(c, cfg, bench.PoissonConfig{})
			require.NoError(t, err)
			assert.Equal(t, c.Size() == 1, r.CuFFTMS > 0)
			r, err = bench.DNS(c, cfg)
			require.NoError(t, err)
			assert.Equal(t, c.Size() == 1, r.CuFFTMS > 0)
			walls := poisson.Boundaries{decomp.Y: {poisson.Neumann, poisson.Neumann}}
			r, err = bench.Poisson(c, cfg, bench.PoissonConfig{Boundaries: walls})
			require.NoError(t, err)
			assert.Equal(t, c.Size() == 1, r.FourierMS > 0)
			r, err = bench.FFT(c, cfg, bench.FFTConfig{Kind: "dct2"})
			require.NoError(t, err)
			assert.Equal(t, c.Size() == 1, r.FourierMS > 0)
			r, err = bench.Transpose(c, cfg)
			require.NoError(t, err)
			assert.Positive(t, r.CopyMS)
			_, err = bench.Overlap(c, cfg, bench.OverlapConfig{})
			require.NoError(t, err)
		})
	})
}

func TestTimeStepsOnDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("the emulator would compile many kernels")
	}
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		cfg := bench.Config{Grid: decomp.Config{Size: [3]int{18, 17, 5}, Space: decomp.Device}, Repeats: 1}
		r, err := bench.Channel(c, cfg, bench.ChannelConfig{Beta: 0.26})
		require.NoError(t, err)
		assert.Positive(t, r.FieldCopyMS)
		if !gputest.Emulated(c) || ranktest.Thorough() {
			r, err = bench.TGV(c, cfg, bench.TGVConfig{Boundaries: [3]compact.Boundary{compact.FreeSlip, compact.FreeSlip, compact.FreeSlip}})
			require.NoError(t, err)
			assert.Positive(t, r.FieldCopyMS)
		}
	})
}
