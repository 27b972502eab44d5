package compact_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

var oneRank = ranktest.Config{Backends: ranktest.Goroutines, Ranks: 1}

func runOnDevice(t *testing.T, cfg ranktest.Config, body func(t *ranktest.T, c *comm.Comm)) {
	if testing.Short() {
		t.Skip("the emulator would compile many kernels")
	}
	gputest.Run(t, cfg, body)
}

func randomConfig(r *rand.Rand, op compact.Operator, ends [2]compact.Boundary) compact.Config {
	cfg := compact.Config{Operator: op, Length: 2.5, Ends: ends, Odd: r.IntN(2) == 0, Alpha: 0.3 * float64(r.IntN(2))}
	if ends != periodic && r.IntN(2) == 0 {
		cfg.Map, cfg.Beta = compact.Map(1+r.IntN(3)), 0.4
	}
	return cfg
}

func TestOperatorsOnDevice(t *testing.T) {
	runOnDevice(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		t.Sizes(c, []int{1, 4, 6}, func(t *ranktest.T, c *comm.Comm) {
			r := rand.New(rand.NewPCG(uint64(c.Size()), 0))
			for _, size := range [][3]int{{29, 13, 10}, {1, 2, 3}} { // the second leaves some ranks empty
				g := newGrid(t, c, decomp.Config{Size: size, Procs: [2]int{max(c.Size()/2, 1), min(c.Size(), 2)}, Space: decomp.Device})
				for op := range compact.InterpolateToNodes + 1 {
					for p := range decomp.Z + 1 {
						matchesDense[float64](t, g, p, randomConfig(r, op, allEnds[r.IntN(len(allEnds))]), 1e-13)
					}
				}
				require.NoError(t, g.Close())
			}
		})
	})
}

// errorRatio checks a plan for lines of n points against the dense matrix. It returns the device's error over the host's.
func errorRatio[T decomp.Real](t *ranktest.T, c *comm.Comm, p decomp.Pencil, n int, cfg compact.Config, tolerance float64) float64 {
	size := [3]int{7, 5, 3}
	if size[p] = n; n < 20 { // enough lines for an error to be near its mean
		size[(p+1)%3] = 37
	}
	var errors []float64
	for _, space := range []decomp.Space{decomp.Heap, decomp.Device} {
		g := newGrid(t, c, decomp.Config{Size: size, Space: space})
		errors = append(errors, matchesDense[T](t, g, p, cfg, tolerance))
		require.NoError(t, g.Close())
	}
	return errors[1] / errors[0]
}

// The lengths end at every place in a segment of the kernel's, and take from one segment to many.
func TestEveryLengthOnDevice(t *testing.T) {
	runOnDevice(t, oneRank, func(t *ranktest.T, c *comm.Comm) {
		r, lengths := rand.New(rand.NewPCG(1, 2)), []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 18, 19, 46}
		for op := range compact.InterpolateToNodes + 1 {
			var ratios []float64
			for i, ends := range allEnds {
				for _, n := range lengths {
					// Shorter lines have answers that are exact by chance.
					if ratio := errorRatio[float64](t, c, decomp.Pencil(r.IntN(3)), n, randomConfig(r, op, ends), 1e-13); n >= 5 {
						ratios = append(ratios, ratio)
					}
				}
				if gputest.Emulated(c) && !ranktest.Thorough() && i != int(op)%len(allEnds) {
					continue
				}
				ratios = append(ratios,
					errorRatio[float64](t, c, decomp.Pencil(r.IntN(3)), 250+r.IntN(20), randomConfig(r, op, ends), 1e-13),
					errorRatio[float32](t, c, decomp.Pencil(r.IntN(3)), 150+r.IntN(20), randomConfig(r, op, ends), 2e-5))
			}
			t.Logf("%v: at most %.2f times the host's error", op, slices.Max(ratios))
			assert.Less(t, slices.Max(ratios), 2.0, op)
		}
		for _, ends := range allEnds[:2] { // where nothing decays along a line
			assert.Less(t, errorRatio[float64](t, c, decomp.Y, 300, compact.Config{Operator: compact.InterpolateToCells, Ends: ends, Alpha: 0.499999999}, 1e-7), 2.0)
			assert.Less(t, errorRatio[float32](t, c, decomp.Y, 300, compact.Config{Operator: compact.InterpolateToNodes, Ends: ends, Alpha: 0.499}, 1e-4), 2.0)
			errorRatio[float32](t, c, decomp.Y, 60, compact.Config{Operator: compact.InterpolateToCells, Ends: ends, Alpha: 1e-50}, 1e-6)
		}
		errorRatio[float32](t, c, decomp.Y, 200, compact.Config{Operator: compact.SecondDerivative, Length: 2.5, Ends: freeSlip, Map: compact.LowWall, Beta: 1e-4}, 2e-5)
	})
}

func TestLongestLineOnDevice(t *testing.T) {
	runOnDevice(t, oneRank, func(t *ranktest.T, c *comm.Comm) {
		const longest = 4608
		g := newGrid(t, c, decomp.Config{Size: [3]int{longest + 1, longest, 1}, Space: decomp.Device})
		defer g.Close()
		_, err := compact.New[float64](g, decomp.X, compact.Config{})
		assert.ErrorContains(t, err, "compact: X has 4609 nodes, but a GPU takes at most 4608")

		g, err = g.WithSize([3]int{57, longest, 1}) // enough for a kernel of its own
		require.NoError(t, err)
		plan, err := compact.New[float64](g, decomp.Y, compact.Config{})
		require.NoError(t, err)
		u, angle := newField[float64](t, g, decomp.Y, [3]int{1, 1, 0}), func(i, j int) float64 { return float64(i) + 2*math.Pi*float64(j)/longest }
		gputest.Flood(t, u, 7)
		u.Fill(func(i, j, _ int) float64 { return math.Sin(angle(i, j)) })
		require.NoError(t, plan.Apply(u, u))
		u = gputest.OnHost(t, u)
		u.Fill(func(i, j, k int) float64 {
			require.InDelta(t, math.Cos(angle(i, j)), u.At(i, j, k), 1e-11)
			return 7
		})
		assert.Equal(t, slices.Repeat([]float64{7}, len(u.Data())), u.Data(), "the ghosts")
	})
}

func TestPast31BitsOnDevice(t *testing.T) {
	gputest.RunLarge(t, 2, func(t *ranktest.T, g *decomp.Grid) {
		const angle = "(2 * pi * (i / nx + j / ny + k / nz))"
		for p := range decomp.Z + 1 {
			plan, err := compact.New[float32](g, p, compact.Config{Length: 2 * math.Pi})
			require.NoError(t, err)
			var fields [2]*decomp.Field[float32]
			for i := range fields {
				fields[i], err = decomp.NewField[float32](g, p)
				require.NoError(t, err)
			}
			du, u := fields[0], fields[1]
			gputest.EachPoint(t, g, u, "u = sin"+angle+";")
			require.NoError(t, plan.Apply(du, u))
			assert.InDelta(t, 0, gputest.EachPoint(t, g, du, "maxima[0] = fabs(u - cos"+angle+");"), 5e-4, "along %v", p)
			require.NoError(t, errors.Join(plan.Close(), du.Close(), u.Close()))
		}
	})
}
