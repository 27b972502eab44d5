package bench

import (
	"errors"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/navier"
)

// TGVConfig holds the settings of [TGV]. It is a plain value, which goroutines may share.
type TGVConfig struct {
	// Boundaries is both ends of each axis: periodic, with length 2π, or free-slip, with length π.
	Boundaries [3]compact.Boundary
	// Overlap is as in [navier.Config].
	Overlap bool
}

// TGV times one step of the Taylor-Green vortex at Re = 1600, on a grid of nodes.
// It checks a step against the flow's Taylor series in time, so its error is mostly
// that series' and the mesh's own.
func TGV(c *comm.Comm, cfg Config, own TGVConfig) (Result, error) {
	return benchmark{"tgv", movesSharedFields, newVortex[float64](own), newVortex[float32](own)}.measure(c, cfg)
}

func newVortex[T decomp.Real](own TGVConfig) func(*decomp.Grid, Config) (*trial, error) {
	return func(g *decomp.Grid, cfg Config) (*trial, error) {
		if cfg.Batch != 1 {
			return nil, errors.New("bench: tgv advances one flow; leave the batch at 1")
		}
		// The step is short enough to be stable, and to keep the series' second order small.
		flow := navier.Config{Viscosity: 1. / 1600, TimeStep: 1e-3, Overlap: own.Overlap, Options: cfg.Options}
		coarsest := 0.0
		for axis, b := range own.Boundaries {
			if b == compact.NoSlip {
				return nil, errors.New("bench: the vortex's series does not hold at a no-slip wall; use periodic or freeslip")
			}
			flow.Boundaries[axis], flow.Length[axis] = [2]compact.Boundary{b, b}, math.Pi
			if b == compact.Periodic {
				flow.Length[axis] *= 2
			}
			spacing := flow.Length[axis] / float64(g.Size()[axis])
			flow.TimeStep, coarsest = min(flow.TimeStep, spacing/4, 100*spacing*spacing), max(coarsest, spacing)
		}
		// Three series are alive at most, each with its nodes.
		s, err := access.PlanBeside[T]("bench", g, 0, 3*answerBytes(g), func() (*navier.Solver[T], error) { return navier.New[T](g, flow) })
		if err != nil {
			return nil, err
		}
		fields := s.Velocity()
		u, start := known.Batch[T](fields[:]), vortexSeries(s.Nodes(), flow.Viscosity, 0)
		u.Fill(start)
		t := &trial{
			plans: []plan{s}, run: s.Step,
			tolerance: map[int]float64{64: 3e-7, 32: 1e-5}[cfg.Precision] + 3e-3*math.Pow(coarsest, 6),
			check: func() (float64, error) {
				u.Fill(start)
				if err := s.Step(); err != nil {
					return 0, err
				}
				return u.Distance(vortexSeries(s.Nodes(), flow.Viscosity, flow.TimeStep))
			},
		}
		return t, againstFieldCopy(t, u)
	}
}

// againstFieldCopy makes copies of the velocity's components the baseline of a step on a GPU.
func againstFieldCopy[T decomp.Real](t *trial, u known.Batch[T]) error {
	g := u[0].Grid()
	if g.Space() != decomp.Device {
		return nil
	}
	dst, err := decomp.NewField[T](g, decomp.X)
	if err != nil {
		return err
	}
	const count = 12 // in each turn, so that starting them and waiting for them count for little
	var baseline copies
	for n := range count {
		baseline.add(access.Of(dst).Array, access.Of(u[n%len(u)]).Array)
	}
	t.baseline = baseline.on(g)
	t.report = func(r *Result, baselineMS float64) error {
		r.FieldCopyMS = baselineMS / count
		return nil
	}
	return nil
}

// vortexSeries returns the velocity to first order in the time t.
func vortexSeries(nodes [3][]float64, viscosity, t float64) known.Answer {
	type wave struct{ sin, cos, sin2, cos2 float64 }
	var waves [3][]wave
	for axis, coords := range nodes {
		waves[axis] = make([]wave, 0, len(coords))
		for _, x := range coords {
			waves[axis] = append(waves[axis], wave{math.Sin(x), math.Cos(x), math.Sin(2 * x), math.Cos(2 * x)})
		}
	}
	return func(component, i, j, k int) complex128 {
		x, y, z, decay := waves[0][i], waves[1][j], waves[2][k], 1-3*viscosity*t
		return complex([...]float64{
			decay*x.sin*y.cos*z.cos - t/8*x.sin2*z.cos2,
			-decay*x.cos*y.sin*z.cos - t/8*y.sin2*z.cos2,
			t / 8 * (x.cos2 + y.cos2) * z.sin2,
		}[component], 0)
	}
}
