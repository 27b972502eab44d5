package poisson_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/poisson"
)

// A lineTrial is a stretched problem whose fields are a line along that axis, times a
// wave along the next. The wave's values are 0 and ±1, so the products are exact.
type lineTrial struct {
	trial
	wave      [4]float64
	wallValue float64
}

var waves = [][4]float64{{1, 1, 1, 1}, {1, 0, -1, 0}, {1, -1, 1, -1}}

func newLineTrial(cfg poisson.Config, ends poisson.Ends, n int, wave [4]float64) lineTrial {
	axis, tr := cfg.Stretch.Axis, lineTrial{wave: wave}
	tr.Config, tr.grid.Threads = cfg, 1
	tr.Boundaries[axis], tr.size[axis], tr.size[(axis+1)%3], tr.size[(axis+2)%3] = ends, n, len(wave), 3
	return tr
}

func (tr lineTrial) spread(line []float64) cube {
	axis := tr.Stretch.Axis
	return newCube(tr.size, func(at [3]int) float64 { return line[at[axis]] * tr.wave[at[(axis+1)%3]] })
}

// factors returns what applyWide needs to know of the wave.
func (tr lineTrial) factors() (s, t float64) {
	across := int(tr.Stretch.Axis+1) % 3
	if tr.Scheme == poisson.SecondOrder {
		return (2*tr.wave[0] - tr.wave[1] - tr.wave[3]) / math.Pow(tr.width(across, 0), 2), 1
	}
	s, t = -floats.Dot(tr.compact(across, true).RawRowView(0), tr.wave[:]), floats.Dot(tr.compact(across, false).RawRowView(0), tr.wave[:])
	switch tr.wave { // where the sums leave a rounding error in place of zero
	case waves[0]:
		s = 0
	case waves[2]:
		t = 0
	}
	return s, t
}

// exact returns the solution to the last bit. It improves a guess until the residual in
// physical space, in wide numbers, is gone. The solver only proposes the steps.
func (tr lineTrial) exact(t *ranktest.T, c *comm.Comm, f []float64) cube {
	axis, n := int(tr.Stretch.Axis), len(f)
	across, along := tr.factors()
	u, residual := make([]wide, n), make([]float64, n)
	for range 8 {
		var mean wide
		image, length := tr.applyWide(u, across, along, tr.wallValue), 0.0
		for j := range image {
			image[j] = wide{hi: f[j]}.minus(image[j])
			if tr.singular() && across == 0 {
				mean = mean.plus(image[j].times(tr.width(axis, j)))
			}
			length += tr.width(axis, j)
		}
		for j := range image {
			residual[j] = image[j].minus(mean.over(wide{hi: length})).hi
		}
		step, line := solve[float64](t, c, tr.trial, tr.spread(residual)), make([]float64, n)
		for j := range u {
			var at [3]int
			at[axis] = j
			u[j] = u[j].plus(wide{hi: step.at(at)})
			line[j] = u[j].hi
		}
		// In the finest cells, even wide numbers leave a residual.
		floor := 1e-13 + 1e-28*floats.Norm(line, math.Inf(1))/math.Pow(tr.finest(), 2)
		if want := tr.spread(line); floats.Norm(residual, math.Inf(1)) < floor && step.largest() <= 1e-13*want.largest() {
			return want
		}
	}
	assert.Fail(t, "the residual does not vanish", "%v", tr)
	return tr.spread(f)
}

func (tr lineTrial) finest() float64 {
	axis := int(tr.Stretch.Axis)
	n := tr.size[axis]
	return min(tr.width(axis, 0), tr.width(axis, n/2), tr.width(axis, n-1))
}

// errors returns how far float32 and float64 are from the exact solution.
func (tr lineTrial) errors(t *ranktest.T, c *comm.Comm, r *rand.Rand) (single, double float64) {
	f := make([]float64, tr.size[tr.Stretch.Axis])
	for j := range f {
		f[j] = float64(float32(0.5 + math.Cos(3*float64(j)/float64(len(f))) + r.Float64()))
	}
	want := tr.exact(t, c, f)
	if tr.wallValue != 0 {
		tr.wall = func(axis, _ int, at [3]int) float64 { return tr.wallValue * tr.wave[at[(axis+1)%3]] }
	}
	return solve[float32](t, c, tr.trial, tr.spread(f)).distance(want), solve[float64](t, c, tr.trial, tr.spread(f)).distance(want)
}

func TestStrongStretchingInSinglePrecision(t *testing.T) {
	onGoroutines(t, 2, func(t *ranktest.T, c *comm.Comm) {
		cfg := poisson.Config{Scheme: poisson.Compact, Stretch: poisson.Stretch{Axis: decomp.Y, Map: poisson.LowWall, Beta: 0.003}}
		single, double := newLineTrial(cfg, nn, 2048, waves[0]).errors(t, c, seeded(1))
		assert.Less(t, single, 1e-6)
		assert.Less(t, double, 1e-9)
	})
}

// Beyond a condition number of 300 the matrix stays in two factors.
func TestStrongStretchingOfAPeriodicAxis(t *testing.T) {
	skipIfShort(t)
	onGoroutines(t, 2, func(t *ranktest.T, c *comm.Comm) {
		for _, n := range []int{2, 48, 49} {
			cfg := poisson.Config{Scheme: poisson.Compact, Stretch: poisson.Stretch{Axis: decomp.Y, Map: poisson.Centre, Beta: 0.003}}
			single, double := newLineTrial(cfg, pp, n, waves[n%2]).errors(t, c, seeded(1))
			assert.Less(t, single, 1e-6, n)
			assert.Less(t, double, 1e-9, n)
		}
	})
}

// With no source, u is the straight line that has the walls' values.
func TestFacesNextToVeryFineWalls(t *testing.T) {
	skipIfShort(t)
	onGoroutines(t, 2, func(t *ranktest.T, c *comm.Comm) {
		for _, ends := range []poisson.Ends{dd, nd, dn} {
			tr := trial{oracle: oracle{size: [3]int{4, 200, 3}, Config: poisson.Config{
				Scheme: poisson.SecondOrder, Length: box, Boundaries: poisson.Boundaries{decomp.Y: ends}, OnFaces: [3]bool{decomp.Y: true},
				Stretch: poisson.Stretch{Axis: decomp.Y, Map: poisson.BothWalls, Beta: 1e-4},
			}}}
			tr.wall = func(_, side int, _ [3]int) float64 {
				return map[poisson.Boundary]float64{poisson.Neumann: 0.5, poisson.Dirichlet: 1 + 0.5*box[1]*float64(side)}[ends[side]]
			}
			faces, first := tr.faces(1)
			want := newCube(tr.size, func(at [3]int) float64 { return 1 + 0.5*faces[first+at[1]] })
			assert.Less(t, solve[float64](t, c, tr, want.plus(-1, want)).distance(want), 1e-13, ends)
			tr.wall = roughWall
			f := noise(seeded(1), tr.size)
			assert.Less(t, solve[float32](t, c, tr, f).distance(solve[float64](t, c, tr, f)), 3e-5, ends)
		}
	})
}

// The solve magnifies the mean a billion times more than the shortest wave.
func TestShortestWaveDoesNotLeakIntoTheMean(t *testing.T) {
	onGoroutines(t, 1, func(t *ranktest.T, c *comm.Comm) {
		cfg := poisson.Config{
			Scheme: poisson.Compact, Length: [3]float64{0, 30}, Pencil: decomp.Y, Alpha: 0.3,
			Stretch: poisson.Stretch{Axis: decomp.X, Map: poisson.Centre, Beta: 1.1e-5 * 2 * math.Pi},
		}
		for _, wave := range waves {
			single, double := newLineTrial(cfg, nn, 3, wave).errors(t, c, seeded(1))
			assert.Less(t, single, 1e-5)
			assert.Less(t, double, 1e-12)
		}
	})
}

// The sweep draws the ends, the map, the axis, the pencil and the rest at random.
// With -v it prints the worst errors for each scheme and size.
func TestErrorsOverASweep(t *testing.T) {
	sizes, draws := []int{2, 9, 32, 129, 1024}, 1
	if ranktest.Thorough() {
		sizes, draws = []int{1, 2, 3, 8, 9, 32, 129, 1024, 2048}, 4
	} else if testing.Short() {
		sizes = sizes[:3]
	}
	onGoroutines(t, 1, func(t *ranktest.T, c *comm.Comm) {
		r := seeded(8)
		for _, scheme := range []poisson.Scheme{poisson.SecondOrder, poisson.Compact} {
			for _, n := range sizes {
				var worst [2]float64
				for _, beta := range slices.Repeat([]float64{1e3, 0.5, 0.1, 0.04, 0.019, 3e-3, 5e-4, 1.1e-5, 1.001e-6}, draws) {
					tr := randomLineTrial(r, scheme, n, beta)
					single, double := tr.errors(t, c, r)
					assert.Less(t, single, 1e-4, tr)
					assert.Less(t, double, 3e-7, tr)
					worst = [2]float64{max(worst[0], single), max(worst[1], double)}
				}
				t.Logf("%v, %d cells: %.1e in float32, %.1e in float64", scheme, n, worst[0], worst[1])
			}
		}
	})
}

// randomLineTrial takes beta as a fraction of the length.
func randomLineTrial(r *rand.Rand, scheme poisson.Scheme, n int, beta float64) lineTrial {
	axis, length := decomp.Pencil(r.IntN(3)), oneOf(r, 2, 2*math.Pi)
	cfg := poisson.Config{
		Scheme: scheme, Stretch: poisson.Stretch{Axis: axis, Map: oneOf(r, allMaps...), Beta: beta * length},
		Shift: oneOf(r, 0, 0, 0, 1e-3, 50), Pencil: decomp.Pencil(r.IntN(3)), Engine: oneOf(r, fft.Auto, fft.Auto, fft.Portable),
	}
	cfg.Length[axis], cfg.Length[(axis+1)%3] = length, oneOf(r, 1, 6, 30.0)
	if scheme == poisson.Compact && cfg.Stretch.Map != poisson.LowWall && beta > 1e-5 && oneOf(r, false, true) {
		cfg.Alpha = oneOf(r, 0, 0.3)
		return newLineTrial(cfg, pp, n, oneOf(r, waves[:2+n%2]...)) // a mode that alternates along two axes has no solution
	}
	if scheme == poisson.Compact {
		if cfg.Alpha = oneOf(r, 0, 0.3); beta < 1e-5 && cfg.Stretch.Map == poisson.BothWalls {
			n |= 1 // New refuses an even number
		}
		return newLineTrial(cfg, nn, n, oneOf(r, waves[0], waves[0], waves[1], waves[1], waves[2]))
	}
	tr := newLineTrial(cfg, oneOf(r, allEnds...), n, oneOf(r, waves...))
	if !tr.periodic(int(axis)) {
		tr.wallValue = oneOf(r, 0, 1.3)
	}
	return tr
}

func TestNewRefusesWhatNoPrecisionHolds(t *testing.T) {
	onGoroutines(t, 1, func(t *ranktest.T, c *comm.Comm) {
		for m, n := range map[poisson.Map]int{poisson.LowWall: 1 << 16, poisson.BothWalls: 8} {
			g, err := decomp.New(c, decomp.Config{Size: [3]int{1, n, 1}})
			require.NoError(t, err)
			_, err = poisson.New[float64](g, poisson.Config{
				Scheme: poisson.Compact, Boundaries: channel, Stretch: poisson.Stretch{Axis: decomp.Y, Map: m, Beta: 1e-5},
			})
			assert.ErrorContains(t, err, "too few digits")
			require.NoError(t, g.Close())
		}
	})
}

// With no Dirichlet end, a constant source c has the solution −c/σ.
func checkTinyShift[T decomp.Real](t *ranktest.T, c *comm.Comm, tr trial, shift, source float64) {
	tr.Shift = shift
	got := solve[T](t, c, tr, newCube(tr.size, func([3]int) float64 { return source }))
	assert.Less(t, got.distance(newCube(tr.size, func([3]int) float64 { return -source / shift })), 1e-5, "%T: %v", T(0), tr)
}

func checkTinyShifts(t *ranktest.T, c *comm.Comm, tr trial) {
	for _, shift := range []float64{1e-8, 1e-19, 1e-37} {
		checkTinyShift[float32](t, c, tr, shift, 1)
	}
	checkTinyShift[float32](t, c, tr, 1e-60, 0x1p-80)
	checkTinyShift[float32](t, c, tr, 1e60, 0x1p100)
	checkTinyShift[float32](t, c, tr, math.SmallestNonzeroFloat64, 0)
	checkTinyShift[float64](t, c, tr, 1e-307, 1)
	checkTinyShift[float64](t, c, tr, math.SmallestNonzeroFloat64, 0x1p-80)
	checkTinyShift[float64](t, c, tr, 1e300, 1)
}

func TestAnyShift(t *testing.T) {
	onGoroutines(t, 2, func(t *ranktest.T, c *comm.Comm) {
		strong := poisson.Stretch{Axis: decomp.Y, Map: poisson.LowWall, Beta: 0.003}
		for i, cfg := range []poisson.Config{
			{}, {Scheme: poisson.SecondOrder}, {Scheme: poisson.Compact},
			{Scheme: poisson.SecondOrder, Stretch: atWalls}, {Scheme: poisson.SecondOrder, Stretch: strong},
			{Scheme: poisson.Compact, Stretch: atWalls}, {Scheme: poisson.Compact, Stretch: strong},
			{Scheme: poisson.Compact, Stretch: strong, Engine: fft.Gonum},
		} {
			cfg.Boundaries, cfg.Pencil = channel, decomp.Pencil(i%3)
			checkTinyShifts(t, c, trial{oracle: oracle{Config: cfg, size: [3]int{8, 64, 6}}})
		}
	})
}

// checkFlatBox solves for a wave along the long side of a box whose other sides are far shorter.
func checkFlatBox(t *ranktest.T, c *comm.Comm, tr trial) {
	for _, short := range []float64{1e-9, 1e-22, 1e-45} {
		tr.Length = [3]float64{2 * math.Pi, short, short}
		want := newCube(tr.size, func(at [3]int) float64 { return math.Sin(2 * math.Pi * float64(at[0]) / float64(tr.size[0])) })
		assert.Less(t, solve[float32](t, c, tr, want.plus(-2, want)).distance(want), 1e-5, tr)
	}
}

func TestAnyShapeOfBox(t *testing.T) {
	onGoroutines(t, 2, func(t *ranktest.T, c *comm.Comm) {
		for pencil := range decomp.Pencil(3) {
			checkFlatBox(t, c, trial{oracle: oracle{Config: poisson.Config{Pencil: pencil}, size: [3]int{12, 4, 5}}})
		}
	})
}

func TestAnyShiftAndShapeOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		for _, boundaries := range []poisson.Boundaries{{}, {nn, nn, nn}} {
			tr := trial{oracle: oracle{size: [3]int{12, 4, 5}}, grid: decomp.Config{Space: decomp.Device}}
			checkFlatBox(t, c, tr)
			tr.Boundaries = boundaries
			checkTinyShifts(t, c, tr)
		}
	})
}

// Every way of laying lines in a tile must bring each its own divisors in double precision.
func TestRandomProblemsDividedInDouble(t *testing.T) {
	onGoroutines(t, 2, func(t *ranktest.T, c *comm.Comm) {
		r := seeded(9)
		for range 60 {
			tr := randomTrial(r, c.Size())
			f := noise(r, tr.size)
			tr.wall = nil
			want := solve[float64](t, c, tr, f)
			const unit = 0x1p-50
			floats.Scale(unit, tr.Length[:])
			floats.Scale(unit, tr.Stretch.Faces)
			tr.Shift, tr.Stretch.Beta = tr.Shift/(unit*unit), tr.Stretch.Beta*unit
			floats.Scale(1/unit, f.data)
			floats.Scale(unit, want.data)
			assert.Less(t, solve[float32](t, c, tr, f).distance(want), 2e-5, tr)
		}
	})
}

// Real lines share transforms in pairs, so a wall cell's rounding errors can land in a wide cell.
func TestWallValuesAtFineCells(t *testing.T) {
	onGoroutines(t, 1, func(t *ranktest.T, c *comm.Comm) {
		for i := range 9 {
			axis := decomp.Pencil(i % 3)
			tr := trial{oracle: oracle{size: [3]int{17, 17, 17}, wall: roughWall}, start: i%2 == 0}
			tr.Config = poisson.Config{
				Scheme: poisson.SecondOrder, Pencil: decomp.Pencil(i / 3),
				Stretch: poisson.Stretch{Axis: axis, Map: poisson.LowWall, Beta: 0.003},
			}
			tr.Boundaries[axis] = dd
			f := noise(seeded(i), tr.size)
			assert.Less(t, solve[float32](t, c, tr, f).distance(solve[float64](t, c, tr, f)), 1e-5, tr)
			checkInverse[float64](t, c, tr, 1e-6)
		}
	})
}

func TestWallValuesBeyondSinglePrecision(t *testing.T) {
	onGoroutines(t, 1, func(t *ranktest.T, c *comm.Comm) {
		g, err := decomp.New(c, smallGrid)
		require.NoError(t, err)
		defer g.Close()
		for _, length := range []float64{1e-25, 1e25} {
			solver, err := poisson.New[float32](g, poisson.Config{Length: [3]float64{length}, Boundaries: poisson.Boundaries{dd}})
			require.NoError(t, err)
			assert.ErrorContains(t, solver.SetWall(decomp.X, poisson.Low, rough), "float32 cannot hold", "%v", length)
			assert.NoError(t, solver.SetWall(decomp.X, poisson.Low, nil))
		}
	})
}

// The quadratic sum that a large prime can fall back on is also less accurate, which shows with no clock.
func TestSpectralWallOnALargePrime(t *testing.T) {
	ranktest.NoRaceToFind(t)
	onGoroutines(t, 1, func(t *ranktest.T, c *comm.Comm) {
		tr := trial{oracle: oracle{Config: poisson.Config{Boundaries: poisson.Boundaries{dd}}, size: [3]int{10007, 1, 1}}}
		tr.grid.Threads = 1
		tr.wall = func(_, side int, _ [3]int) float64 { return float64(side) }
		want := newCube(tr.size, func(at [3]int) float64 { return (float64(at[0]) + 0.5) / float64(tr.size[0]) })
		assert.Less(t, solve[float64](t, c, tr, want.plus(-1, want)).distance(want), 1e-11)
	})
}
