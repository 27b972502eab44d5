package stress

import (
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/poisson"
)

// mostFreeCells bounds the grids that get free axes, whose Green's function takes long to make.
const mostFreeCells = 64

func (b bed) drawProblem() poisson.Config {
	cfg := poisson.Config{
		Scheme: pick(b.draw, poisson.Spectral, poisson.SecondOrder, poisson.Compact),
		Pencil: b.drawPencil(), Engine: b.drawEngine(), Options: b.drawOptions(),
	}
	size, compact := b.grid.Size(), cfg.Scheme == poisson.Compact
	open := b.oneIn(3) && !compact && slices.Max(size[:]) <= mostFreeCells
	walls := []poisson.Boundary{poisson.Neumann, poisson.Dirichlet}
	if compact {
		walls = walls[:1]
	}
	for axis, n := range size {
		if open && n >= known.FreeCells && !b.oneIn(4) {
			cfg.Boundaries[axis] = poisson.Ends{poisson.Free, poisson.Free}
			continue
		}
		if b.oneIn(2) {
			cfg.Boundaries[axis] = poisson.Ends{pick(b.draw, walls...), pick(b.draw, walls...)}
		}
		cfg.OnFaces[axis] = b.oneIn(4) && !compact && n > 1
	}
	// A negative shift keeps clear of resonance. The spectral eigenvalues are multiples
	// of 1/16, and no second-order one but zero is within 1/20 of zero.
	switch {
	case b.oneIn(2):
	case open || compact || b.oneIn(2):
		cfg.Shift = 0.1 + 10*b.Float64()
	case cfg.Scheme == poisson.Spectral:
		cfg.Shift = -(float64(b.IntN(64)) + 0.5) / 16
	default:
		cfg.Shift = -1.0 / 40
	}
	return cfg
}

func newSolve[T decomp.Real](b bed) (*task, error) {
	cfg := b.drawProblem()
	solver, err := poisson.New[T](b.grid, cfg)
	if err != nil {
		return nil, err
	}
	fields, err := drawFields[T](b, b.grid, cfg.Pencil, 1+b.IntN(2))
	if err != nil {
		return nil, err
	}
	u, source, waves := fields[:1], fields[len(fields)-1:], known.NewWaves(b.grid.Size(), cfg)
	return flow[T, T]{u, source, waves.Solution, waves.Laplacian, known.Tolerance[T]() + waves.Unresolved}.task(solver,
		func() error { return solver.Solve(u[0], source[0]) },
		func() (poisson.Request, error) { return solver.Start(u[0], source[0]) }), nil
}
