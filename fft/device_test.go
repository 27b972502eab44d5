package fft_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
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

// lineTrial transforms along one axis alone, with a Fourier transform of n or 2n points inside.
func lineTrial(rng *rand.Rand, axis, n int, kind fft.Kind, cut bool) trial {
	tr := trial{Grid: decomp.Config{Size: [3]int{7, 5, 3}, Space: decomp.Device}, Config: fft.Config{Kinds: [3]fft.Kind{fft.None, fft.None, fft.None}}}
	tr.Grid.Size[axis], tr.Config.Kinds[axis] = n+map[fft.Kind]int{fft.DCT1: 1, fft.DST1: -1}[kind], kind
	tr.Config.Scale, tr.Ghosts[rng.IntN(2)] = fft.ScaleForward, [3]int{rng.IntN(2), 0, 1}
	if cut {
		tr.Config.Modes[axis] = 2*n/3 + rng.IntN(2)
	}
	return tr
}

// checkEitherPrecision checks a trial with real or complex points.
func checkEitherPrecision(t *ranktest.T, c *comm.Comm, rng *rand.Rand, tr trial, realPoints bool) {
	checks := []func(*ranktest.T, *comm.Comm, *rand.Rand, trial){checkTrial[complex128, complex128], checkTrial[complex64, complex64]}
	if realPoints && slices.Contains(tr.Config.Kinds[:], fft.Fourier) {
		checks = append(checks[:0], checkTrial[float64, complex128], checkTrial[float32, complex64])
	} else if realPoints {
		checks = append(checks[:0], checkTrial[float64, float64], checkTrial[float32, float32])
	}
	t.Run(fmt.Sprintf("real %t: %+v", realPoints, tr), func(t *ranktest.T) { pick(rng, checks...)(t, c, rng, tr) })
}

var transformKinds = []fft.Kind{fft.Fourier, fft.DCT1, fft.DCT2, fft.DCT3, fft.DCT4, fft.DST1, fft.DST2, fft.DST3, fft.DST4}

// Lengths with the factors 2, 3, 5 and 7 take a generated kernel, which treats x apart.
func TestLineKernelsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		rng := rand.New(rand.NewPCG(3, 4))
		checkTrial[float64, float64](t, c, rng, lineTrial(rng, 0, 70, fft.DST2, false))
		if testing.Short() { // each costs two compilations
			return
		}
		checkTrial[complex64, complex64](t, c, rng, lineTrial(rng, 1, 63, fft.DST4, true))
		checkTrial[float64, complex128](t, c, rng, lineTrial(rng, 0, 75, fft.Fourier, true))
		checkTrial[float32, float32](t, c, rng, lineTrial(rng, 2, 50, fft.DST1, false))
		if gputest.Emulated(c) && !ranktest.Thorough() {
			return
		}
		for i, kind := range transformKinds {
			for j, lengths := range [][]int{{50, 64, 96, 140, 256, 384, 490}, {63, 75, 105, 343, 405}} {
				checkEitherPrecision(t, c, rng, lineTrial(rng, 0, pick(rng, lengths...), kind, rng.IntN(3) == 0), (i+j)%3 > 0)
				checkEitherPrecision(t, c, rng, lineTrial(rng, 1+j, pick(rng, lengths...), kind, rng.IntN(3) == 0), (i+j)%3 != 1)
			}
		}
		longest := lineTrial(rng, 0, 8192, fft.Fourier, false) // which fills a block
		longest.Grid.Size[1], longest.Grid.Size[2] = 2, 1
		checkTrial[complex128, complex128](t, c, rng, longest)
	})
}

// Such lengths along both x and y share one launch. The emulator's planes go round its ring several times.
func TestPlaneKernelsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		rng := rand.New(rand.NewPCG(5, 6))
		draw := func(x, y fft.Kind, physical decomp.Pencil, cut bool) trial {
			tr, along := lineTrial(rng, 0, pick(rng, 50, 64, 75, 96), x, cut), lineTrial(rng, 1, pick(rng, 56, 63, 64), y, cut)
			tr.Grid.Size[1], tr.Config.Kinds[1], tr.Config.Modes[1] = along.Grid.Size[1], y, along.Config.Modes[1]
			tr.Grid.Size[2], tr.Config.Physical = 11, physical
			return tr
		}
		if testing.Short() {
			return
		}
		checkTrial[float64, complex128](t, c, rng, draw(fft.Fourier, fft.Fourier, decomp.X, true))
		checkTrial[complex64, complex64](t, c, rng, draw(fft.DCT4, fft.DCT1, decomp.Z, false))
		if gputest.Emulated(c) && !ranktest.Thorough() {
			return
		}
		for i, kind := range transformKinds {
			tr := draw(kind, pick(rng, fft.Fourier, pick(rng, transformKinds...)), pick(rng, decomp.X, decomp.Z), i%4 == 3)
			tr.Config.InPlace = i%3 == 0
			checkEitherPrecision(t, c, rng, tr, i%2 == 0)
		}
	})
}
