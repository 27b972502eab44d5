package bench

import (
	"fmt"
	"slices"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/poisson"
	"github.com/pencilfft/pencil/transpose"
)

// PoissonConfig holds the settings of [Poisson], which are those of
// [poisson.Config]. It is a plain value, which goroutines may share.
type PoissonConfig struct {
	Scheme     poisson.Scheme
	Boundaries poisson.Boundaries
	Pencil     decomp.Pencil
	Engine     fft.Engine
}

// Poisson times a solve on a uniform mesh, for each field of the batch in turn. It
// checks the result against the random waves, and Gaussians along free axes, from which it made the source.
func Poisson(c *comm.Comm, cfg Config, own PoissonConfig) (Result, error) {
	return benchmark{
		name: "poisson", shared: func(m transpose.Method) bool { return m == transpose.Offload },
		double: newSolves[float64](own), single: newSolves[float32](own),
	}.measure(c, cfg)
}

// newSolves returns what makes the trial with its baseline.
func newSolves[T decomp.Real](own PoissonConfig) func(*decomp.Grid, Config) (*trial, error) {
	return func(g *decomp.Grid, cfg Config) (*trial, error) {
		t, sources, err := newSolve[T](g, cfg, own)
		switch periodic := own; {
		case err != nil || !aloneOnCard(g):
		case own.Boundaries != poisson.Boundaries{}:
			periodic.Boundaries = poisson.Boundaries{}
			var other *trial
			if other, _, err = newSolve[T](g, cfg, periodic); err == nil {
				t.againstFourier(other)
			}
		default:
			err = againstCuFFT(t, sources, true)
		}
		return t, err
	}
}

func newSolve[T decomp.Real](g *decomp.Grid, cfg Config, own PoissonConfig) (t *trial, sources known.Batch[T], err error) {
	size := g.Size()
	if slices.Max(size[:]) < 3 {
		return nil, nil, fmt.Errorf("bench: %v has no room for a wave; give some axis at least 3 cells", decomp.Size(size))
	}
	for axis, ends := range own.Boundaries {
		if ends[poisson.Low] == poisson.Free && size[axis] < known.FreeCells {
			return nil, nil, fmt.Errorf("bench: %v has no room for a Gaussian; give each free axis at least %d cells", decomp.Size(size), known.FreeCells)
		}
	}
	problem := poisson.Config{
		Scheme: own.Scheme, Boundaries: own.Boundaries, Pencil: own.Pencil, Engine: own.Engine, Options: cfg.Options,
	}
	solver, err := access.PlanBeside[T]("bench", g, 2*cfg.Batch, answerBytes(g), func() (*poisson.Solver[T], error) {
		return poisson.New[T](g, problem)
	})
	if err != nil {
		return nil, nil, err
	}
	fields, err := known.NewBatch[T](g, own.Pencil, 2*cfg.Batch)
	if err != nil {
		return nil, nil, err
	}
	if err := checkAnswerRoom(g); err != nil {
		return nil, nil, err
	}
	u, f, waves := fields[:cfg.Batch], fields[cfg.Batch:], known.NewWaves(size, problem)
	u.Fill(known.Poison)
	f.Fill(waves.Laplacian)
	run := func() error {
		for n := range u {
			if err := solver.Solve(u[n], f[n]); err != nil {
				return err
			}
		}
		return nil
	}
	check := func() (float64, error) { return u.Distance(waves.Solution) }
	t = &trial{plans: []plan{solver}, run: run, check: check, tolerance: known.Tolerance[T]() + waves.Unresolved}
	return t, f, nil
}
