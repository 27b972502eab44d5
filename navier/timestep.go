package navier

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/schedule"
)

// An instant is a step and the flow's time after it.
type instant struct {
	steps int
	time  float64
}

// Steps returns the number of steps so far, including those before a restart.
func (s *Solver[T]) Steps() int { return s.steps }

// Time returns the flow's time.
func (s *Solver[T]) Time() float64 {
	// The product is rounded, so that no CPU fuses it into the sum.
	return s.origin.time + float64(float64(s.steps-s.origin.steps)*s.config.TimeStep)
}

// TimeStep returns the length of the next step.
func (s *Solver[T]) TimeStep() float64 { return s.config.TimeStep }

// SetTimeStep changes the length of the steps to come, and is cheap enough to call before each.
// It is collective, all ranks must give the same, and it returns the same error on every rank.
func (s *Solver[T]) SetTimeStep(dt float64) error {
	if err := s.guard.Enter(); err != nil {
		return err
	}
	defer s.guard.Leave()
	if err := s.scratch.Enter(); err != nil {
		return err
	}
	defer s.scratch.Leave()
	cfg, nodes := s.config, s.grid.Size()
	cfg.TimeStep = dt
	err := fail(cmp.Or(cfg.checkFlow(nodes), cfg.checkPrecision(nodes, int(unsafe.Sizeof(T(0))))))
	err = (*communicator.Group)(s.ranks).Agree("navier", err, communicator.Setting{Name: "the time step", Value: dt})
	if err != nil || dt == s.config.TimeStep {
		return err
	}
	s.origin = instant{s.steps, s.Time()}
	s.config.TimeStep = dt
	s.runner.Refresh()
	return nil
}

// Stability holds the numbers to choose a time step by. Both grow in proportion to it.
// h is a node's local spacing, and an axis of one node does not count.
type Stability struct {
	// CFL is the largest dt·(|u|/hx + |v|/hy + |w|/hz) of any node.
	CFL float64
	// Diffusion is the largest ν·dt·(1/hx² + 1/hy² + 1/hz²).
	Diffusion float64
}

// Three stages are stable up to these, each on its own: √3 and 2.51, over the largest modified
// wavenumbers of the first and the second derivative, 1.99 and 48/7. MaxCFL is two thirds of that. The
// projection misses a divergence that alternates from node to node, and convection carries it half as fast again.
const (
	MaxCFL       = 0.58
	MaxDiffusion = 0.36
)

// Stability returns the numbers for the present flow and time step. It is collective, and
// gives every rank the same result. A flow that is no longer finite is an error.
func (s *Solver[T]) Stability() (Stability, error) {
	if err := s.guard.Enter(); err != nil {
		return Stability{}, err
	}
	defer s.guard.Leave()
	if err := s.run(measureCFL, access.Readable); err != nil {
		return Stability{}, err
	}
	rate, err := s.reduce(slices.Max(s.found.rate.Results), comm.Max)
	if err == nil && !finite(rate) {
		err = s.notFinite()
	}
	numbers := Stability{CFL: rate * s.config.TimeStep}
	for _, density := range s.metric.density {
		numbers.Diffusion += s.config.Viscosity * s.config.TimeStep * math.Pow(slices.Max(density), 2)
	}
	return numbers, fail(err)
}

// findCFL finds each plane's largest CFL number for a time step of 1.
func (w *writer[T]) findCFL() {
	w.found.rate = schedule.Reduction{Quantity: schedule.LargestRate, Weights: w.metric.density}
	w.Reduce(&w.found.rate, w.u[:]...)
}
