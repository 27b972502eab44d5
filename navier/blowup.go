package navier

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A step looks at one row in sampleStride along y and along z, which costs next to
// nothing. That is enough, since a projection carries a value that is not finite to every
// node, and even the rounding errors of one that is about to overflow are past the limit.
const sampleStride = 8

// everyNthRow returns the weights that choose one row in stride along y and along z. The
// first is not on a wall, and the rows do not depend on the process grid.
func everyNthRow(size [3]int, stride int) (weights [3][]float64) {
	for axis := y; axis <= z; axis++ {
		weights[axis] = make([]float64, size[axis])
		for j := min(stride, size[axis]) / 2; j < size[axis]; j += stride {
			weights[axis][j] = 1
		}
	}
	return weights
}

// findSpeed finds each plane's largest component of the velocity, on every stride-th row.
func (w *writer[T]) findSpeed(into *schedule.Reduction, stride int) {
	*into = schedule.Reduction{Quantity: schedule.LargestSize, Weights: everyNthRow(w.mesh.staggered(0), stride)}
	w.Reduce(into, w.u[:]...)
}

// largestSpeed is collective, and runs the list sampleSpeed or measureSpeed. It returns the
// largest component of the velocity, or infinity if the square of one is not a finite T.
func (s *Solver[T]) largestSpeed(list int) (float64, error) {
	limit, found := math.Sqrt(math.MaxFloat64), &s.found.speed
	if unsafe.Sizeof(T(0)) == 4 {
		limit = math.Sqrt(math.MaxFloat32)
	}
	if list == sampleSpeed {
		found = &s.found.sampledSpeed
	}
	if err := s.runClaimed(list); err != nil {
		return 0, err
	}
	largest := slices.Max(found.Results)
	if largest > limit {
		largest = math.Inf(1)
	}
	largest, err := s.reduce(largest, comm.Max)
	return largest, fail(err)
}

// forget clears the pressure, and its gradient on no-slip walls.
func (w *writer[T]) forget() {
	w.Assign(w.p, schedule.Assignment{Box: decomp.Box{Hi: w.mesh.staggered(3)}, Terms: toZero})
	for i, component := range w.u {
		w.rememberWalls(decomp.Pencil(i), 0, component)
	}
}

// forgetReplacedFlow is collective. If the caller has put a far slower flow in place of
// the one that the solver left, as after a blow-up, it clears what the old one would
// pass on: the pressure, and its gradient on no-slip walls. A force changes the speed
// by far less in a step. It returns the largest speed in a sample of the flow.
func (s *Solver[T]) forgetReplacedFlow() (float64, error) {
	speed, err := s.largestSpeed(sampleSpeed)
	if err != nil || !(speed < s.speed/2) {
		return speed, err
	}
	s.speed, s.doubled = speed, false
	return speed, s.runClaimed(forgetFlow)
}

// checkNotBlownUp takes the flow's largest speed. A blow-up stays finite for a few steps,
// in each of which it more than doubles a speed that is already past the stability limit.
// A parallel flow can be that fast and stable, but it does not grow so.
func (s *Solver[T]) checkNotBlownUp(speed float64) error {
	if math.IsInf(speed, 1) {
		return s.notFinite()
	}
	widest := 0.0
	for _, a := range s.mesh {
		if a.Nodes > 1 {
			widest = max(widest, a.Spacing())
		}
	}
	if s.doubled && speed*s.config.TimeStep > widest {
		return fmt.Errorf("the flow has blown up to a speed of %.1e after %d steps; use a time step below %v", speed, s.steps, s.config.TimeStep)
	}
	return nil
}

func (s *Solver[T]) notFinite() error {
	return fmt.Errorf("the flow is no longer finite after %d steps; use a time step below %v", s.steps, s.config.TimeStep)
}
