package poisson_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/poisson"
)

// stretchedOnDevice draws until it has a stretched axis.
func stretchedOnDevice(r *rand.Rand, ranks int, draw func(*rand.Rand, int) trial) trial {
	tr := draw(r, ranks)
	for tr.Stretch.Map == poisson.Uniform && tr.Stretch.Faces == nil {
		tr = draw(r, ranks)
	}
	tr.Engine, tr.grid.Space = fft.Auto, decomp.Device
	return tr
}

func TestStretchedAndFreeAxesOnDevice(t *testing.T) {
	skipIfShort(t)
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		gputest.Everywhere(t, c, func(t *ranktest.T, c *comm.Comm) {
			r, count := seeded(10*c.Size()+int(t.Backend())), 1
			if t.Backend() == ranktest.Goroutines {
				count = draws(6) / c.Size()
			}
			for range count {
				checkInverse[float64](t, c, stretchedOnDevice(r, c.Size(), randomTrial), 1e-11)
				checkInverse[float32](t, c, stretchedOnDevice(r, c.Size(), randomTrial), 2e-3)
				checkDense(t, c, stretchedOnDevice(r, c.Size(), randomSmallTrial))
				free := randomFreeTrial(r, c.Size())
				free.Engine = fft.Auto
				onBoth[float64](t, c, free, 1e-13)
				onBoth[float32](t, c, free, 1e-5)
			}
		})
	})
}

// Each method of the banded solve meets an answer that is exact to the last bit.
func TestBandedAccuracyOnDevice(t *testing.T) {
	skipIfShort(t)
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		for _, test := range []struct {
			scheme      poisson.Scheme
			ends        poisson.Ends
			n           int
			beta, shift float64
		}{
			{poisson.Compact, nn, 44, 0.8, 0}, {poisson.Compact, nn, 44, 0.003, 0}, {poisson.Compact, nn, 33, 0.8, -7.3},
			{poisson.Compact, pp, 44, 0.8, 0}, {poisson.Compact, pp, 39, 0.003, 0.5},
			{poisson.SecondOrder, nn, 200, 1e-4, 0}, {poisson.SecondOrder, pp, 201, 0.01, 0},
			{poisson.SecondOrder, dn, 200, 1e-4, -7.3}, {poisson.SecondOrder, pp, 99, 1e-4, -7.3},
		} {
			var errors [2][2]float64 // by space and precision
			for i, space := range []decomp.Space{decomp.Heap, decomp.Device} {
				for n := range 9 {
					stretch := poisson.Stretch{Axis: decomp.Pencil(n % 3), Map: poisson.BothWalls, Beta: test.beta}
					tr := newLineTrial(poisson.Config{Scheme: test.scheme, Shift: test.shift, Stretch: stretch}, test.ends, test.n, waves[n/3%2])
					tr.grid.Space = space
					single, double := tr.errors(t, c, seeded(n))
					errors[i] = [2]float64{errors[i][0] + single, errors[i][1] + double}
				}
			}
			assert.Less(t, errors[1][0], 2*errors[0][0], "float32: %+v", test)
			assert.Less(t, errors[1][1], 2*errors[0][1], "float64: %+v", test)
		}
	})
}

func TestExtremeStretchedAndFreeProblemsOnDevice(t *testing.T) {
	skipIfShort(t)
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		strong := poisson.Stretch{Axis: decomp.Y, Map: poisson.LowWall, Beta: 0.003}
		for i, scheme := range []poisson.Scheme{poisson.SecondOrder, poisson.Compact} {
			cfg := poisson.Config{Scheme: scheme, Stretch: strong, Boundaries: channel, Pencil: decomp.Pencil(i)}
			checkTinyShifts(t, c, trial{oracle: oracle{Config: cfg, size: [3]int{8, 44, 6}}, grid: decomp.Config{Space: decomp.Device}})
		}
		fine := trial{oracle: oracle{size: [3]int{7, 17, 5}, wall: roughWall}}
		fine.Config = poisson.Config{Scheme: poisson.SecondOrder, Stretch: strong, Boundaries: poisson.Boundaries{decomp.Y: dd}}
		onBoth[float32](t, c, fine, 1e-5)

		for _, unit := range []float64{1, 1e-15} { // float32 cannot hold the tables of the second
			tr := trial{oracle: oracle{size: [3]int{6, 9, 5}, Config: poisson.Config{Boundaries: freeSpace, Length: [3]float64{unit, unit, unit}}}}
			onBoth[float64](t, c, tr, 1e-13)
			onBoth[float32](t, c, tr, 1e-5)
		}
	})
}

// The other axes are long enough for generated kernels, which pad the work arrays and pack for the transposes.
func TestStretchedAndFreeAxesBesideGeneratedKernelsOnDevice(t *testing.T) {
	gputest.LargeWithoutCard(t)
	gputest.Run(t, ranktest.Config{Ranks: 4, Backends: ranktest.Goroutines | ranktest.OpenMPI}, func(t *ranktest.T, c *comm.Comm) {
		strong := poisson.Stretch{Axis: decomp.Y, Map: poisson.BothWalls, Beta: 0.1}
		for i, cfg := range []poisson.Config{
			{Scheme: poisson.Compact, Boundaries: channel, Stretch: strong, Pencil: decomp.Z},
			{Scheme: poisson.SecondOrder, Boundaries: poisson.Boundaries{dn, nn, pp}, Stretch: strong},
			{Boundaries: poisson.Boundaries{pp, ff, dd}},
		} {
			tr := trial{oracle: oracle{Config: cfg, size: [3]int{64, 48, 50}}, grid: decomp.Config{Procs: [2][2]int{{2, 2}, {1, 4}}[i%2]}}
			onBoth[float64](t, c, tr, 1e-12)
			onBoth[float32](t, c, tr, 1e-4)
		}
	})
}
