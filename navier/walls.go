package navier

import (
	"fmt"

	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/schedule"
)

// walls are the boxes on which one component of the velocity is set.
type walls struct {
	normal []decomp.Box
	noSlip []tangentWall
}

// A tangentWall is a no-slip wall along the component. The projection will move
// the fluid on it, so each stage first moves it as far the other way as the last
// projection's gradient predicts.
type tangentWall struct {
	velocity float64
	gradient *schedule.Layer // of the pressure, over the fraction of a step that its stage covered
}

func (cfg *Config) checkWalls() error {
	for axis, ends := range cfg.WallVelocity {
		for end, velocity := range ends {
			boundary, advice := cfg.Boundaries[axis][end], ""
			switch {
			case velocity == [3]float64{}:
				continue
			case !finite(velocity[x]) || !finite(velocity[y]) || !finite(velocity[z]):
				advice = "give a finite one"
			case boundary != compact.NoSlip:
				advice = fmt.Sprintf("only a no-slip wall can move, and this end is %v", boundary)
			case velocity[axis] != 0:
				advice = "a wall can move only along itself"
			default:
				continue
			}
			return fmt.Errorf("the %s end of %v has the velocity %v; %s", [...]string{"low", "high"}[end], decomp.Pencil(axis), velocity, advice)
		}
	}
	return nil
}

func newWalls(m *mesh, velocity *[3][2][3]float64, component decomp.Pencil) (w walls) {
	for axis, a := range m {
		for end, boundary := range a.Ends {
			box := decomp.Box{Hi: m.staggered(0)}
			box.Lo[axis] = end * (a.Nodes - 1)
			box.Hi[axis] = box.Lo[axis] + 1
			switch {
			case boundary == scheme.Periodic:
			case decomp.Pencil(axis) == component:
				w.normal = append(w.normal, box)
			case boundary == scheme.NoSlip:
				w.noSlip = append(w.noSlip, tangentWall{velocity[axis][end][component], &schedule.Layer{Box: box}})
			}
		}
	}
	return w
}

// toZero is the terms of an assignment that clears.
func toZero() (offset, factor float64) { return 0, 0 }

// imposeWalls sets a component's values on the walls, before a projection.
func (w *writer[T]) imposeWalls(i decomp.Pencil, st stage) {
	var all []schedule.Assignment
	s := w.Solver
	for _, wall := range w.walls[i].noSlip {
		all = append(all, schedule.Assignment{Box: wall.gradient.Box, From: wall.gradient, Terms: func() (float64, float64) {
			return wall.velocity, st.fraction() * s.pressureScale()
		}})
	}
	// These go last, so that nothing leaks through the edge where two walls meet.
	for _, wall := range w.walls[i].normal {
		all = append(all, schedule.Assignment{Box: wall, Terms: toZero})
	}
	w.Assign(w.u[i], all...)
}

// rememberWalls keeps factor times a component of a stage's gradient for the next imposeWalls.
func (w *writer[T]) rememberWalls(i decomp.Pencil, factor float64, gradient schedule.ArrayID) {
	var all []schedule.Assignment
	for _, wall := range w.walls[i].noSlip {
		all = append(all, schedule.Assignment{Box: wall.gradient.Box, To: wall.gradient, Terms: func() (float64, float64) { return 0, factor }})
	}
	w.Assign(gradient, all...)
}
