package fft_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/transpose"
)

func drawDeviceTrial(rng *rand.Rand, ranks int) trial {
	tr := drawTrial(rng, ranks, []transpose.Method{transpose.Auto})
	tr.Grid.Space, tr.Config.Engine = decomp.Device, fft.Auto
	if rng.IntN(2) == 0 { // cuFFT then works in the fields themselves
		tr.Ghosts = [2][3]int{}
	}
	return tr
}

func TestRandomTransformsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		gputest.Everywhere(t, c, func(t *ranktest.T, c *comm.Comm) {
			count := 6
			if t.Backend() == ranktest.Goroutines && ranktest.Thorough() {
				count = 60 / c.Size()
			}
			runTrials(t, c, count, drawDeviceTrial)
			runTrials(t, c, count/2, func(rng *rand.Rand, ranks int) trial { return flattened(rng, drawDeviceTrial(rng, ranks)) })
		})
	})
}

func TestReturningRankFinishesItsTransformsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) { returnMidTransform(t, c, decomp.Device) })
}

// Plain Fourier axes merge into cuFFT's plans in a different way on each process grid.
func TestFourierOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 4, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		for _, procs := range [][2]int{{1, 1}, {1, 2}, {2, 1}, {2, 2}} {
			t.Sizes(c, []int{procs[0] * procs[1]}, func(t *ranktest.T, c *comm.Comm) {
				rng := rand.New(rand.NewPCG(1, 2))
				for _, size := range [][3]int{{17, 13, 11}, {10, 6, 16}, {2, 1, 5}} {
					for _, physical := range []decomp.Pencil{decomp.X, decomp.Z} {
						tr := trial{Grid: decomp.Config{Size: size, Procs: procs, Space: decomp.Device}, Config: fft.Config{Physical: physical}}
						checkTrial[float64, complex128](t, c, rng, tr)
						checkTrial[complex64, complex64](t, c, rng, tr)
						tr.Config.InPlace, tr.Config.Scale = true, pick(rng, fft.ScaleForward, fft.ScaleBackward)
						checkTrial[float32, complex64](t, c, rng, tr)
						checkTrial[complex128, complex128](t, c, rng, tr)
					}
				}
				if !gputest.Emulated(c) {
					grid := decomp.Config{Size: [3]int{256, 100, 128}, Procs: procs, Space: decomp.Device}
					checkImpulse[float64, complex128](t, c, grid, decomp.X)
					checkImpulse[float32, complex64](t, c, grid, decomp.Z)
				}
			})
		}
	})
}

func TestEngineOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		b := newBed[float64, complex128](t, c, decomp.Config{Size: [3]int{8, 6, 7}, Space: decomp.Device}, fft.Config{})
		defer b.grid.Close()
		assert.ErrorContains(t, planError[float64, complex128](b.grid, fft.Config{Engine: fft.Portable}), "run on the host alone")
		assert.Contains(t, b.String(), "passes=xy,z engine=cufft")
	})
}

// Where its Fourier transform has a power of two of points, any kind takes one kernel of ours, which treats x apart.
func TestOneTripKernelsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		rng := rand.New(rand.NewPCG(3, 4))
		along := func(axis, n int, kind fft.Kind) trial {
			tr := trial{Grid: decomp.Config{Size: [3]int{7, 5, 3}, Space: decomp.Device}, Config: fft.Config{Kinds: [3]fft.Kind{fft.None, fft.None, fft.None}}}
			tr.Grid.Size[axis], tr.Config.Kinds[axis] = n+map[fft.Kind]int{fft.DCT1: 1, fft.DST1: -1}[kind], kind
			tr.Config.Scale, tr.Ghosts[rng.IntN(2)] = fft.ScaleForward, [3]int{rng.IntN(2), 0, 1}
			return tr
		}
		cut := func(axis, n int) trial {
			tr := along(axis, n, fft.Fourier)
			tr.Config.Modes = tr.Grid.Size
			tr.Config.Modes[axis] = 2 * n / 3
			return tr
		}
		checkTrial[float64, float64](t, c, rng, along(0, 64, fft.DCT2))
		checkTrial[complex64, complex64](t, c, rng, along(1, 32, fft.DST4))
		checkTrial[float64, complex128](t, c, rng, cut(0, 64))
		if gputest.Emulated(c) && !ranktest.Thorough() { // each costs two compilations
			return
		}
		for i, kind := range []fft.Kind{fft.DCT1, fft.DCT2, fft.DCT3, fft.DCT4, fft.DST1, fft.DST2, fft.DST3, fft.DST4} {
			checkTrial[float64, float64](t, c, rng, along(i%3, 64<<(i%4), kind))
			checkTrial[complex64, complex64](t, c, rng, along((i+1)%3, 32<<(i%3), kind))
		}
		checkTrial[float32, complex64](t, c, rng, cut(2, 256))
		longest := cut(0, 4096) // which fills a block's shared memory
		longest.Grid.Size[2], longest.Config.Modes[2] = 1, 1
		checkTrial[complex128, complex128](t, c, rng, longest)
	})
}
