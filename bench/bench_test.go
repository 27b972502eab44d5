package bench

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/sharedmem/region"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/transpose"
)

var inProcess = ranktest.Config{Backends: ranktest.InProcess, Ranks: 4}

func small() Config {
	return Config{Grid: decomp.Config{Size: [3]int{12, 9, 7}, Procs: [2]int{2, 2}}, Repeats: 3}
}

func TestTranspose(t *testing.T) {
	ranktest.Run(t, inProcess, func(t *ranktest.T, c *comm.Comm) {
		cfg := small()
		cfg.Grid.Size, cfg.Grid.Threads = [3]int{8, 4, 6}, 2
		cfg.Options.Method, cfg.Batch, cfg.Precision = transpose.Alltoallv, 3, 32
		r, err := Transpose(c, cfg)
		require.NoError(t, err)
		assert.Zero(t, r.Error)
		assert.Equal(t, decomp.Heap, r.Space)
		assert.EqualValues(t, 4*4, r.Messages, "one from each rank in each of four transposes")
		assert.EqualValues(t, 4*3*8*4*6*4/2, r.Bytes, "half of each field moves each time")
		assert.True(t, r.MinMS <= r.MedianMS && r.MedianMS <= r.MaxMS && r.CopyMS >= 0, "%+v", r)

		cfg = small()
		cfg.Grid.Size = [3]int{5, 1, 3} // with empty ranks
		r, err = Transpose(c, cfg)
		require.NoError(t, err)
		assert.Equal(t, decomp.Shared, r.Space)
	})
}

func TestAutoFallsBackWhenSharedMemoryIsShort(t *testing.T) {
	t.Setenv(region.LimitVariable, "1KiB")
	ranktest.Run(t, inProcess, func(t *ranktest.T, c *comm.Comm) {
		cfg := small()
		r, err := Transpose(c, cfg)
		require.NoError(t, err)
		assert.Equal(t, decomp.Heap, r.Space)
		cfg.Options.Method = transpose.Shm
		_, err = Transpose(c, cfg)
		assert.ErrorContains(t, err, "needed")
	})
}

func TestTuneKeepsWhatIsFixed(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		cfg := small()
		cfg.Tune = true
		r, err := FFT(c, cfg, FFTConfig{})
		require.NoError(t, err)
		assert.Equal(t, cfg.Grid.Procs, r.Tuning.Procs)
		assert.NotEqual(t, transpose.Auto, r.Tuning.Options.Method)
	})
}

func TestOverlap(t *testing.T) {
	ranktest.Run(t, inProcess, func(t *ranktest.T, c *comm.Comm) {
		cfg := small()
		cfg.Grid.Procs = [2]int{}
		for _, blocking := range []bool{false, true} {
			r, err := Overlap(c, cfg, OverlapConfig{Work: 100 * time.Microsecond, Blocking: blocking})
			require.NoError(t, err)
			assert.Equal(t, decomp.Procs{4, 1}, r.Procs)
			assert.InDelta(t, 50, r.OverlapPercent, 50)
			assert.Zero(t, r.Error)
		}
	})
}

func TestFFT(t *testing.T) {
	ranktest.Run(t, inProcess, func(t *ranktest.T, c *comm.Comm) {
		for _, own := range []FFTConfig{
			{},
			{Kind: "c2c", InPlace: true},
			{Kind: "r2c", Physical: decomp.Z, InPlace: true},
			{Kind: "r2c", Modes: [3]int{8, 6, 5}, DestroyInput: true},
			{Kind: "c2c", Modes: [3]int{8, 0, 4}},
			{Kind: "dct1,dst2,dct3", Modes: [3]int{8, 6, 1}},
			{Kind: "dst1,none,dct4", Modes: [3]int{12, 9, 5}},
			{Kind: "dct1,dct2,dct3"},
			{Kind: "dst1,dst2,dst3"},
			{Kind: "dct4,r2c,dst4"},
			{Kind: "none,dct2,c2c"},
		} {
			for precision, limit := range [...]float64{1e-14, 1e-6} {
				cfg := small()
				cfg.Precision, cfg.Batch = 64>>precision, 1+precision
				r, err := FFT(c, cfg, own)
				require.NoError(t, err, "%+v", own)
				assert.Less(t, r.Error, limit, r.Plan)
				assert.Positive(t, r.Error, "an independent answer differs by rounding")
			}
		}
	})
}

func TestWrongAnswersFail(t *testing.T) {
	ranktest.Run(t, inProcess, func(t *ranktest.T, c *comm.Comm) {
		for _, wrong := range []float64{0.5, math.NaN()} {
			spoilt := func(g *decomp.Grid, cfg Config) (*trial, error) {
				r, err := newPath[float64](g, cfg, decomp.X, decomp.Y)
				require.NoError(t, err)
				if c.Rank() == 3 {
					r[0].src[0].Data()[0] = wrong
				}
				return r.trial(), nil
			}
			_, err := benchmark{"spoilt", movesSharedFields, spoilt, spoilt}.measure(c, small())
			assert.ErrorContains(t, err, "wrong answer")
		}
	})
}

func TestSamplesAreTheSlowestRanks(t *testing.T) {
	ranktest.Run(t, inProcess, func(t *ranktest.T, c *comm.Comm) {
		repeat := 0
		figures, err := sampleInTurn(c, 4, func() (float64, error) {
			repeat++
			return float64(10*c.Rank() - repeat), nil
		})
		require.NoError(t, err)
		assert.Equal(t, []samples{{26, 27, 28, 29}}, figures)
		assert.InDelta(t, 27.5, figures[0].median(), 0)
	})
}
