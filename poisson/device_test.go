package poisson_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/poisson"
	"github.com/pencilfft/pencil/transpose"
)

func randomDeviceTrial(r *rand.Rand, ranks int) trial {
	tr := randomTrial(r, ranks)
	tr.Stretch, tr.Engine, tr.grid.Space = poisson.Stretch{}, fft.Auto, decomp.Device
	return tr
}

func TestRandomProblemsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		gputest.Everywhere(t, c, func(t *ranktest.T, c *comm.Comm) {
			r, count := seeded(c.Size()), 3
			if t.Backend() == ranktest.Goroutines && ranktest.Thorough() {
				count = 30 / c.Size()
			}
			for range count {
				checkInverse[float64](t, c, randomDeviceTrial(r, c.Size()), 1e-11)
				checkInverse[float32](t, c, randomDeviceTrial(r, c.Size()), 2e-3)
			}
		})
	})
}

// onBoth checks the device's solution against the host's.
func onBoth[T decomp.Real](t *ranktest.T, c *comm.Comm, tr trial, tolerance float64) {
	f := noise(seeded(0), tr.size)
	want := solve[float64](t, c, tr, f)
	tr.grid.Space = decomp.Device
	assert.Less(t, solve[T](t, c, tr, f).distance(want), tolerance, tr)
}

func TestEverySchemeAndBoundaryOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		r := seeded(5)
		for _, scheme := range []poisson.Scheme{poisson.Spectral, poisson.SecondOrder, poisson.Compact} {
			ends, wall := allEnds, roughWall
			if scheme == poisson.Compact {
				ends, wall = []poisson.Ends{pp, nn}, nil
			}
			for _, boundaries := range families(ends...) {
				tr := trial{oracle: oracle{size: oneOf(r, [3]int{8, 5, 16}, [3]int{7, 6, 5}), wall: wall}}
				tr.Config = poisson.Config{Scheme: scheme, Length: box, Boundaries: boundaries, Pencil: decomp.Pencil(r.IntN(3))}
				onBoth[float64](t, c, tr, 1e-13)
			}
		}
	})
}

func TestFacesAndNegativeShiftsOnDevice(t *testing.T) {
	skipIfShort(t)
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		r := seeded(6)
		for i := range 2 * len(allEnds) {
			tr := trial{oracle: oracle{size: [2][3]int{{8, 5, 8}, {7, 6, 5}}[i%2], wall: roughWall}}
			tr.Config = poisson.Config{
				Scheme: oneOf(r, poisson.Spectral, poisson.SecondOrder), Length: box, Shift: oneOf(r, 0.5, -21.3),
				Boundaries: poisson.Boundaries{oneOf(r, allEnds...), oneOf(r, allEnds...), allEnds[i/2]}, OnFaces: [3]bool{i%3 == 0, true, true},
			}
			onBoth[float64](t, c, tr, 1e-12)
			if i >= 2*len(allEnds)-2 {
				tr.Shift = -21.3
				onBoth[float32](t, c, tr, 1e-4)
			}
		}
	})
}

// One kernel transforms, divides and transforms back along a last axis with the factors 2, 3, 5 and 7.
func TestFusedKernelAtEveryLengthOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		// With walls alone on the other axes, the last one has real points. Staging has the kernel pack for the next transpose.
		along := func(last decomp.Pencil, n int, ends, others poisson.Ends, method transpose.Method) trial {
			tr := trial{oracle: oracle{size: [3]int{7, 5, 7}}}
			tr.Config = poisson.Config{Length: [3]float64{7, 5, 7}, Shift: 0.01, Boundaries: poisson.Boundaries{others, nn, others}, Pencil: decomp.Z - last}
			tr.size[last], tr.Length[last], tr.Boundaries[last], tr.Options.Method = n, float64(n), ends, method
			tr.grid.Procs = [2][2]int{{2, 1}, {1, 2}}[last/2]
			return tr
		}
		onBoth[float64](t, c, along(decomp.Z, 60, pp, pp, transpose.Pipelined), 1e-13)
		if testing.Short() { // each costs a compilation
			return
		}
		onBoth[float32](t, c, along(decomp.X, 64, nn, dd, transpose.Auto), 1e-5)
		extreme := along(decomp.Z, 60, pp, pp, transpose.Pipelined) // the first one's kernel, with the least and the greatest divisors
		extreme.grid.Space = decomp.Device
		checkTinyShift[float64](t, c, extreme, math.SmallestNonzeroFloat64, 0x1p-80)
		checkTinyShift[float64](t, c, extreme, 1e300, 1)
		if gputest.Emulated(c) && !ranktest.Thorough() {
			return
		}
		r := seeded(7)
		for _, ends := range allEnds {
			for i, n := range []int{oneOf(r, 50, 64, 256), oneOf(r, 63, 75, 135), oneOf(r, 96, 384, 512), oneOf(r, 49, 105, 140)} {
				tr := along(oneOf(r, decomp.X, decomp.Z), n, ends, oneOf(r, pp, dd), oneOf(r, transpose.Auto, transpose.Pipelined))
				if tr.OnFaces[decomp.Z-tr.Pencil] = i >= 2; r.IntN(3) == 0 {
					onBoth[float32](t, c, tr, 1e-5)
				} else {
					onBoth[float64](t, c, tr, 1e-13)
				}
			}
		}
		for _, n := range []int{1024, 4096, 8192, 16384} {
			onBoth[float64](t, c, along(decomp.Z, n, oneOf(r, pp, nn), pp, transpose.Auto), 1e-13)
		}
	})
}

func TestDeviceSolverReportsAndRefuses(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{6, 5, 48}, Space: decomp.Device})
		require.NoError(t, err)
		defer g.Close()
		solver, err := poisson.New[float64](g, poisson.Config{})
		require.NoError(t, err)
		assert.Contains(t, solver.String(), "passes=xy,z-fused,xy engine=generated+cufft")
		_, err = poisson.New[float64](g, poisson.Config{Shift: -3})
		assert.ErrorContains(t, err, "the mode (1, 1, 1)")
	})
}
