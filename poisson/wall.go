package poisson

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/team"
)

// SetWall gives the wall at one side of an axis its values, for all later solves:
// u on a Dirichlet wall, and on a Neumann wall the derivative along the axis (not
// along the outward normal). It calls value at once, with the global indices of
// the points nearest the wall, and keeps the results. A nil value restores zero.
//
// Every rank must set the same values, but none waits for another. Only the first
// call for a wall allocates. The Compact scheme takes no values, and float32
// takes none in cells so small or so large that the source could not hold them.
func (s *Solver[T]) SetWall(axis decomp.Pencil, side Side, value func(i, j, k int) float64) error {
	if err := s.queue.Guard.Enter(); err != nil {
		return err
	}
	defer s.queue.Guard.Leave()
	switch {
	case !isAxis(axis) || side != Low && side != High:
		return fmt.Errorf("poisson: there is no side %d of axis %v; use Low or High of X, Y or Z", side, axis)
	case s.config.Boundaries[axis].has(Periodic):
		return fmt.Errorf("poisson: %v is periodic and has no walls; give it Neumann or Dirichlet ends in Config.Boundaries", axis)
	case s.config.Boundaries[axis].has(Free):
		return fmt.Errorf("poisson: %v is free and has no walls; give it Neumann or Dirichlet ends in Config.Boundaries", axis)
	case s.config.Scheme == Compact:
		return errors.New("poisson: the compact scheme's walls have zero derivative; use another scheme to give values")
	}
	w, n := s.wall(axis, side), s.grid.Size()[axis]
	if value != nil && unsafe.Sizeof(T(0)) == 4 && w.largest != 0 && !within(w.largest, 1/singleWeight, singleWeight) {
		return fmt.Errorf("poisson: in a box of this size, wall values along %v enter the source times %.1e, "+
			"which float32 cannot hold; use float64, or another unit of length", axis, w.largest)
	}
	w.set(int(side)*(n-1), value)
	if err := s.upload(axis, side, w); err != nil {
		w.set(0, nil)
		return fail(err)
	}
	return nil
}

// upload gives a wall to the device, if the grid is on one.
func (s *Solver[T]) upload(axis decomp.Pencil, side Side, w *wall) error {
	if s.grid.Space() != decomp.Device {
		return nil
	}
	return s.onDevice.upload(s.grid, s.queue.Guard, int(unsafe.Sizeof(T(0))), 2*int(axis)+int(side), w)
}

// wall returns one of the solver's walls, and prepares it the first time.
func (s *Solver[T]) wall(axis decomp.Pencil, side Side) *wall {
	g, w := s.grid, &s.correction.walls[2*int(axis)+int(side)]
	if w.weights == nil {
		*w = newWall(axis, s.config.lift(axis, side, g.Size()[axis], int(unsafe.Sizeof(T(0)))), g.Box(s.config.Pencil))
	}
	return w
}

// A wall is one rank's part of a lift, with its values.
type wall struct {
	lift
	axis    decomp.Pencil
	box     decomp.Box // the rank's cells that the lift reaches
	largest float64    // of the weights, in size
	values  []float64  // for each line of box along the axis, in memory order; empty means zero
}

func newWall(axis decomp.Pencil, l lift, own decomp.Box) wall {
	reach := own
	reach.Lo[axis], reach.Hi[axis] = l.first, l.first+len(l.weights)
	return wall{lift: l, axis: axis, box: own.Intersect(reach), largest: max(slices.Max(l.weights), -slices.Min(l.weights))}
}

// acts reports whether the wall changes this rank's part of the source.
func (w *wall) acts() bool { return len(w.values) > 0 || w.scale != 1 && !w.box.Empty() }

// set takes the values at the given index along the axis.
func (w *wall) set(index int, value func(i, j, k int) float64) {
	w.values = w.values[:0]
	if value == nil || w.box.Empty() {
		return
	}
	face := w.box
	face.Lo[w.axis], face.Hi[w.axis] = index, index+1
	for k := face.Lo[2]; k < face.Hi[2]; k++ {
		for j := face.Lo[1]; j < face.Hi[1]; j++ {
			for i := face.Lo[0]; i < face.Hi[0]; i++ {
				w.values = append(w.values, value(i, j, k))
			}
		}
	}
}

// A correction is the job that sets dst to src plus the walls' lifts.
type correction[T decomp.Real] struct {
	walls    [6]wall
	dst, src *access.Field
}

func (c *correction[T]) needed() bool {
	for i := range c.walls {
		if c.walls[i].acts() {
			return true
		}
	}
	return false
}

// acting appends the numbers of the walls that act, in their order: a scale applies to the other walls' lifts too.
func (c *correction[T]) acting(walls []int) []int {
	for _, scaled := range [2]bool{false, true} {
		for n := range c.walls {
			if w := &c.walls[n]; w.acts() && (w.scale != 1) == scaled {
				walls = append(walls, n)
			}
		}
	}
	return walls
}

// Work corrects one thread's share of the rows.
func (c *correction[T]) Work(worker, workers int) {
	box := decomp.Box(c.dst.Box)
	size := box.Size()
	acting := c.acting(make([]int, 0, len(c.walls)))
	lo, hi := team.Share(size[1]*size[2], worker, workers)
	for r := lo; r < hi; r++ {
		j, k := box.Lo[1]+r%size[1], box.Lo[2]+r/size[1]
		dst, src := array.Row[T](&c.dst.View, j, k), array.Row[T](&c.src.View, j, k)
		if &dst[0] != &src[0] {
			copy(dst, src)
		}
		for _, n := range acting {
			if w := &c.walls[n]; w.box.Contains(w.box.Lo[0], j, k) {
				addLift(dst[w.box.Lo[0]-box.Lo[0]:w.box.Hi[0]-box.Lo[0]], w, j, k)
			}
		}
	}
}

// addLift scales, and adds to, the row (j, k) of w's box.
func addLift[T decomp.Real](row []T, w *wall, j, k int) {
	for i := 0; w.scale != 1 && i < len(row); i++ {
		row[i] = T(w.scale * float64(row[i]))
	}
	if len(w.values) == 0 {
		return
	}
	lo := &w.box.Lo
	var factor float64
	var along []float64
	switch w.axis {
	case decomp.X:
		factor, along = w.values[j-lo[1]+(k-lo[2])*(w.box.Hi[1]-lo[1])], w.weights[lo[0]-w.first:]
	case decomp.Y:
		factor, along = w.weights[j-w.first], w.values[(k-lo[2])*len(row):]
	default:
		factor, along = w.weights[k-w.first], w.values[(j-lo[1])*len(row):]
	}
	for i, x := range along[:len(row)] {
		row[i] += T(factor * x)
	}
}
