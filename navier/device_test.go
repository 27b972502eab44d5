package navier_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/navier"
)

// On the emulator each new kind of flow costs a dozen compilations, so by default it keeps to drivenFlow in float64.
func everyFlow(c *comm.Comm) bool { return !gputest.Emulated(c) || ranktest.Thorough() }

func runOnDevice(t *testing.T, cfg ranktest.Config, body func(t *ranktest.T, c *comm.Comm)) {
	skipShort(t)
	gputest.Run(t, cfg, body)
}

func onDevice(c *comm.Comm, nodes [3]int) decomp.Config {
	return decomp.Config{Size: nodes, Procs: [2]int{max(c.Size()/2, 1), min(c.Size(), 2)}, Space: decomp.Device}
}

func TestFlowsMatchTheReferenceOnDevice(t *testing.T) {
	runOnDevice(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		steps := []float64{0.004, 0.012}
		gputest.Everywhere(t, c, func(t *ranktest.T, c *comm.Comm) {
			cfg, nodes := drivenFlow(), [3]int{3, 11, 3}
			turn := c.Size()/2 + 4*int(device.Of((*communicator.Group)(c)).Transport())
			if everyFlow(c) {
				cfg, nodes = randomFlow(rand.New(rand.NewPCG(uint64(turn), uint64(t.Backend()))), turn)
			}
			want := newReference(cfg, nodes)
			if everyFlow(c) && turn%3 == 0 {
				want.force = wobble
			}
			for _, want.TimeStep = range steps {
				want.step()
			}
			g, err := decomp.New(c, onDevice(c, nodes))
			require.NoError(t, err)
			defer g.Close()
			for _, cfg.Overlap = range []bool{false, true} {
				if !everyFlow(c) && cfg.Overlap == (turn%2 == 0) {
					continue
				}
				assert.InEpsilonSlice(t, means(want.diagnostics()), means(followReference[float64](t, g, cfg, want, steps, 1e-11)), 1e-10)
			}
		})
	})
}

// stepError returns the root of the summed squared errors in the velocity, after one step from noise.
func stepError[T decomp.Real](t *ranktest.T, c *comm.Comm, grid decomp.Config, want *reference) (sum float64) {
	s, g := newSolver[T](t, c, grid, want.Config)
	defer g.Close()
	advance(t, s, 1)
	for n, f := range s.Velocity() {
		for i, value := range gputest.Data(t, f) {
			sum = math.Hypot(sum, float64(value)-want.u[n].Data[i])
		}
	}
	return sum
}

func TestAccuracyOnDevice(t *testing.T) {
	runOnDevice(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 1}, func(t *ranktest.T, c *comm.Comm) {
		flows := []navier.Config{drivenFlow(), smallFlow(periodic, periodic, periodic), smallFlow(freeSlip, noSlip, highWall)}
		for n, nodes := range [][3]int{{5, 21, 3}, {20, 11, 12}, {11, 12, 19}} {
			if n > 0 && !everyFlow(c) {
				break
			}
			want, host, card := newReference(flows[n], nodes), decomp.Config{Size: nodes}, onDevice(c, nodes)
			want.step()
			assert.Less(t, stepError[float64](t, c, card, want), 2*stepError[float64](t, c, host, want), "flow %d", n)
			if everyFlow(c) {
				assert.Less(t, stepError[float32](t, c, card, want), 2*stepError[float32](t, c, host, want), "flow %d", n)
			}
		}
	})
}

// On a card, one goroutine takes each whole series.
func TestSeriesOnDevice(t *testing.T) {
	gputest.LargeWithoutCard(t)
	runOnDevice(t, ranktest.Config{Ranks: 6, Backends: ranktest.Goroutines | ranktest.OpenMPI}, func(t *ranktest.T, c *comm.Comm) {
		t.Sizes(c, []int{1, 4, 6}, func(t *ranktest.T, c *comm.Comm) {
			list, steps := allSeries[c.Size()/6:][:1], 10
			if c.Size() == 1 && t.Backend() == ranktest.Goroutines && !gputest.Emulated(c) {
				list, steps = allSeries, math.MaxInt
			}
			for _, r := range list {
				s, g := r.startOn(t, c, onDevice(c, [3]int{}), navier.Config{Overlap: c.Size() == 4})
				if early, late, divergence := r.follow(t, s, steps); c.Rank() == 0 {
					t.Logf("%v, %d steps: %.1e up to t=10, %.1e after; divergence %.1e", r, s.Steps(), early, late, divergence)
				}
				require.NoError(t, g.Close())
			}
		})
	})
}

// A run goes from the host to a card and back, with its samples and what its walls remember.
func TestRestartsAndStatisticsOnDevice(t *testing.T) {
	runOnDevice(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 4}, func(t *ranktest.T, c *comm.Comm) {
		ref, path := newReference(drivenFlow(), sampledNodes), filepath.Join(t.Dir(), "restart")
		want := flatten(ref.statistics(sampledSteps))
		var rate float64 // the CFL number for a time step of 1
		for n, grid := range []decomp.Config{{Size: sampledNodes}, onDevice(c, sampledNodes), {Size: sampledNodes}} {
			s, g := newSolver[float64](t, c, grid, drivenFlow())
			if n > 0 {
				require.NoError(t, s.Restore(path))
				before, err := s.Stability()
				require.NoError(t, err)
				assert.InEpsilon(t, rate, before.CFL/s.TimeStep(), 1e-14)
			}
			sampleSteps(t, s, sampledSteps[n:n+1])
			after, err := s.Stability()
			require.NoError(t, err)
			rate = after.CFL / s.TimeStep()
			require.NoError(t, s.Save(path))
			if n == 2 {
				matchesReference(t, s, ref, 1e-12)
				assert.InDeltaSlice(t, want, flatten(s.Statistics()), 1e-11)
			}
			require.NoError(t, g.Close())
		}
	})
}

func TestBlowUpOnDevice(t *testing.T) {
	runOnDevice(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 4}, func(t *ranktest.T, c *comm.Comm) {
		s, g := newSolver[float64](t, c, onDevice(c, sampledNodes), drivenFlow())
		defer g.Close()
		fillNoise(s, 1e30)
		err := s.Step()
		for err == nil && s.Steps() < 9 {
			err = s.Step()
		}
		assert.ErrorContains(t, err, "navier: the flow is no longer finite after")
		assert.ErrorContains(t, s.Save(filepath.Join(t.Dir(), "restart")), "is not written")

		want := newReference(drivenFlow(), sampledNodes)
		want.step()
		fillNoise(s, 1)
		advance(t, s, 1)
		matchesReference(t, s, want, 1e-11)

		s.Velocity()[1].Fill(func(i, j, k int) float64 { return map[[3]int]float64{{1, 7, 3}: math.NaN()}[[3]int{i, j, k}] })
		d, err := s.Diagnostics()
		assert.ErrorContains(t, err, "no longer finite")
		assert.Equal(t, math.Inf(1), d.MaxDivergence)
		_, err = s.Stability()
		assert.ErrorContains(t, err, "no longer finite")
		assert.ErrorContains(t, s.Sample(), "no longer finite")
	})
}

// A meter counts the bytes in a card's copies.
type meter struct {
	cuda.Card
	bytes atomic.Int64
}

func (m *meter) Copy(s cuda.Stream, dst, src unsafe.Pointer, bytes int) error {
	m.bytes.Add(int64(bytes))
	return m.Card.Copy(s, dst, src, bytes)
}

func TestFieldsStayOnDevice(t *testing.T) {
	runOnDevice(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 1}, func(t *ranktest.T, c *comm.Comm) {
		nodes, emulated := [3]int{30, 9, 5}, gputest.Emulated(c)
		rank, err := device.Open((*communicator.Group)(c))
		require.NoError(t, err)
		before, copies := rank.Allocated(), &meter{Card: rank.Card}
		s, g := newSolver[float64](t, c, onDevice(c, nodes), drivenFlow())
		rank.Card = copies
		advance(t, s, 1)
		require.NoError(t, s.Sample())
		rank.Card = copies.Card
		assert.Less(t, int(copies.bytes.Load()), 8*nodes[0]*nodes[1]*nodes[2]/4, "bytes that crossed")
		if !emulated { // whose queues allocate
			assert.Zero(t, testing.AllocsPerRun(3, func() { err = s.Step() }))
			assert.NoError(t, err)
		}
		require.NoError(t, s.Close())
		assert.Equal(t, before, rank.Allocated())

		long, err := g.WithSize([3]int{3, 9, 5000})
		require.NoError(t, err)
		_, err = navier.New[float64](long, drivenFlow())
		assert.ErrorContains(t, err, "navier: Z has 5000 nodes, but a GPU takes at most 4608")
		require.NoError(t, g.Close())
	})
}

// A drag of −w makes a uniform flow decay as the Runge-Kutta scheme's polynomial.
func TestAForceMayStayOnDevice(t *testing.T) {
	gputest.LargeWithoutCard(t)
	runOnDevice(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 4}, func(t *ranktest.T, c *comm.Comm) {
		g, err := decomp.New(c, onDevice(c, [3]int{3, 4, 5}))
		require.NoError(t, err)
		defer g.Close()
		var s *navier.Solver[float64]
		var drag *decomp.Loop
		s, err = navier.NewForced(g, navier.Config{TimeStep: 0.1, Overlap: true}, func(_ float64, f [3]*decomp.Field[float64]) (err error) {
			if drag == nil {
				drag, err = decomp.NewLoop(g, decomp.X, decomp.LoopConfig{
					Body: "f = -w;", Variables: map[string]decomp.Variable{"f": decomp.FieldVariable(f[2]), "w": decomp.FieldVariable(s.Velocity()[2])},
				})
			}
			if err != nil {
				return err
			}
			return drag.Run()
		})
		require.NoError(t, err)
		s.Velocity()[2].Fill(func(_, _, _ int) float64 { return 1 })
		advance(t, s, 2)
		const decay = 1 - 0.1 + 0.01/2 - 0.001/6
		assert.Less(t, distance(s.Velocity()[2], func(_, _, _ int) float64 { return decay * decay }), 1e-14)
	})
}
