package fft_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/transpose"
)

// A trial is one transform with everything drawn at random, alike on all ranks.
type trial struct {
	Grid   decomp.Config
	Config fft.Config
	Ghosts [2][3]int
	Start  bool
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func drawTrial(rng *rand.Rand, ranks int, methods []transpose.Method) trial {
	rows := 1 + rng.IntN(ranks)
	for ranks%rows != 0 {
		rows--
	}
	tr := trial{
		Grid: decomp.Config{Procs: [2]int{rows, ranks / rows}, Threads: pick(rng, 1, 1, 2, 3), Space: pick(rng, decomp.Heap, decomp.Shared)},
		Config: fft.Config{
			Physical: pick(rng, decomp.X, decomp.Z), Scale: fft.Scale(rng.IntN(3)), Engine: pick(rng, fft.Auto, fft.Auto, fft.Auto, fft.Portable),
			Batch: pick(rng, 0, 0, 3), InPlace: rng.IntN(3) == 0, DestroyInput: rng.IntN(3) == 0,
			Options: transpose.Options{Method: pick(rng, methods...), NoBackground: rng.IntN(4) == 0},
		},
		Start: rng.IntN(3) == 0,
	}
	switch tr.Config.Options.Method {
	case transpose.Pipelined:
		tr.Config.Options.Chunks = rng.IntN(5)
	case transpose.Alltoallv:
		tr.Config.Options.EqualBlocks = rng.IntN(3) == 0
	}
	allFourier := rng.IntN(3) == 0
	for axis := range 3 {
		n := pick(rng, 1+rng.IntN(4), 1+rng.IntN(20), 1+rng.IntN(20), pick(rng, 16, 32, 33, 37, 40))
		kind := pick(rng, fft.Fourier, fft.Kind(rng.IntN(10)), fft.Kind(rng.IntN(10)))
		if allFourier || kind == fft.DCT1 && n == 1 {
			kind = fft.Fourier
		}
		if kind != fft.None && rng.IntN(4) == 0 {
			tr.Config.Modes[axis] = 1 + rng.IntN(n)
		}
		tr.Grid.Size[axis], tr.Config.Kinds[axis] = n, kind
		tr.Ghosts[0][axis], tr.Ghosts[1][axis] = pick(rng, 0, 0, 0, 1, 2), pick(rng, 0, 0, 0, 1)
	}
	return tr
}

// with returns what draws trials among some methods.
func with(methods ...transpose.Method) func(*rand.Rand, int) trial {
	return func(rng *rand.Rand, ranks int) trial { return drawTrial(rng, ranks, methods) }
}

func runTrials(t *ranktest.T, c *comm.Comm, count int, draw func(rng *rand.Rand, ranks int) trial) {
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), uint64(c.Size())))
		tr := draw(rng, c.Size())
		checks := []func(*ranktest.T, *comm.Comm, *rand.Rand, trial){checkTrial[complex128, complex128], checkTrial[complex64, complex64]}
		if slices.Contains(tr.Config.Kinds[:], fft.Fourier) {
			checks = append(checks, checkTrial[float64, complex128], checkTrial[float32, complex64])
		} else {
			checks = append(checks, checkTrial[float64, float64], checkTrial[float32, float32])
		}
		t.Run(fmt.Sprintf("seed %d: %+v", seed, tr), func(t *ranktest.T) { pick(rng, checks...)(t, c, rng, tr) })
	}
}

const ghostValue = 77

// newFields returns a pair with the trial's ghosts, which hold ghostValue.
func newFields[P, S decomp.Elem](t *ranktest.T, g *decomp.Grid, plan *fft.Plan[P, S], tr trial) (*decomp.Field[P], *decomp.Field[S]) {
	if tr.Config.InPlace {
		u, uh, err := plan.NewFields()
		require.NoError(t, err)
		return u, uh
	}
	u, err := decomp.NewFieldWith[P](g, tr.Config.Physical, decomp.FieldConfig{Ghosts: tr.Ghosts[0]})
	require.NoError(t, err)
	uh, err := decomp.NewFieldWith[S](plan.SpectralGrid(), plan.SpectralPencil(), decomp.FieldConfig{Ghosts: tr.Ghosts[1]})
	require.NoError(t, err)
	gputest.Flood(t, u, ghostValue)
	gputest.Flood(t, uh, ghostValue)
	return u, uh
}

func requireGhostsUntouched[T decomp.Elem](t *ranktest.T, f *decomp.Field[T]) {
	f.Fill(func(_, _, _ int) T { return ghostValue })
	require.False(t, slices.ContainsFunc(gputest.Data(t, f), func(v T) bool { return v != ghostValue }), "a ghost changed")
}

func checkTrial[P, S decomp.Elem](t *ranktest.T, c *comm.Comm, rng *rand.Rand, tr trial) {
	g, err := decomp.New(c, tr.Grid)
	require.NoError(t, err)
	defer g.Close()
	plan, err := fft.New[P, S](g, tr.Config)
	require.NoError(t, err)
	o := oracle{tr.Config, tr.Grid.Size, isReal[P]()}

	batch := max(tr.Config.Batch, 1)
	u, uh := make([]*decomp.Field[P], batch), make([]*decomp.Field[S], batch)
	points, modes := make([]array, batch), make([]array, batch)
	spectra, inverses := make([]array, batch), make([]array, batch)
	for i := range batch {
		u[i], uh[i] = newFields(t, g, plan, tr)
		points[i], modes[i] = randomArray(rng, g.Size(), isReal[P]()), randomArray(rng, plan.SpectralGrid().Size(), isReal[S]())
		spectra[i], inverses[i] = o.forward(points[i]), o.backward(modes[i])
	}
	wait := func(r fft.Request, err error) error {
		require.NoError(t, err)
		return r.Wait()
	}
	// Repeats in each direction reuse scratch in every order.
	for _, forward := range []bool{true, true, false, false, true} {
		batch := 1 + rng.IntN(batch)
		u, uh := u[:batch], uh[:batch]
		for i := range batch {
			if forward {
				fill(u[i], points[i])
			} else {
				fill(uh[i], modes[i])
			}
		}
		switch {
		case forward && tr.Start:
			err = wait(plan.StartForwardBatch(uh, u))
		case forward:
			err = plan.ForwardBatch(uh, u)
		case tr.Start:
			err = wait(plan.StartBackwardBatch(u, uh))
		default:
			err = plan.BackwardBatch(u, uh)
		}
		require.NoError(t, err)
		for i := range batch {
			if forward {
				requireHolds(t, spectra[i], uh[i], "the spectrum")
			} else {
				requireHolds(t, inverses[i], u[i], "the inverse")
			}
			if forward && !tr.Config.InPlace {
				requireHolds(t, points[i], u[i], "the source of Forward")
			} else if !tr.Config.InPlace && !tr.Config.DestroyInput {
				requireHolds(t, modes[i], uh[i], "the source of Backward")
			}
		}
	}
	if !tr.Config.InPlace {
		requireGhostsUntouched(t, u[0])
		requireGhostsUntouched(t, uh[0])
	}
}

var hostMethods = []transpose.Method{transpose.Auto, transpose.Alltoallv, transpose.Pipelined, transpose.Shm, transpose.RMA}

func TestRandomTransforms(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		count := 8
		if ranktest.Thorough() {
			count = 50
		} else if t.Backend() == ranktest.Goroutines && !testing.Short() {
			count = 25
		}
		t.Sizes(c, []int{1, 2, 4, 6}, func(t *ranktest.T, c *comm.Comm) { runTrials(t, c, count, with(hostMethods...)) })
	})
}

// A lone rank orders its axes freely, and keeps some results in the destination.
func TestRandomTransformsOnOneRank(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		runTrials(t, c, ranktest.Cases(1000), with(hostMethods...))
	})
}
