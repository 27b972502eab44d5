package navier

import (
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/dataflow"
)

// walls are the parts of a rank's box on which one component of the velocity is set.
type walls[T decomp.Real] struct {
	normal []decomp.Box
	noSlip []tangentWall[T]
}

// A tangentWall is a no-slip wall along the component. The projection will move
// the fluid on it, so each stage first moves it as far the other way as the last
// projection's gradient predicts.
type tangentWall[T decomp.Real] struct {
	decomp.Box
	gradient []T // for a whole time step
}

func newWalls[T decomp.Real](m *mesh, component decomp.Pencil, own decomp.Box) (w walls[T]) {
	for axis, a := range m {
		for end, boundary := range a.Ends {
			box := decomp.Box{Hi: m.staggered(0)}
			box.Lo[axis] = end * (a.Nodes - 1)
			box.Hi[axis] = box.Lo[axis] + 1
			switch box = box.Intersect(own); {
			case box.Empty() || boundary == compact.Periodic:
			case decomp.Pencil(axis) == component:
				w.normal = append(w.normal, box)
			case boundary == compact.NoSlip:
				w.noSlip = append(w.noSlip, tangentWall[T]{box, make([]T, box.Len())})
			}
		}
	}
	return w
}

// eachRow calls f with each row that a wall has in plane k of an X pencil, and
// with that row's position among the wall's points.
func eachRow[T decomp.Real](a *dataflow.Array[T], wall decomp.Box, worker, k int, f func(row []T, at int)) {
	if k < wall.Lo[2] || k >= wall.Hi[2] {
		return
	}
	n := wall.Size()
	for j := range n[1] {
		f(a.Row(worker, wall.Lo[1]+j, k)[wall.Lo[0]:wall.Hi[0]], n[0]*(j+n[1]*(k-wall.Lo[2])))
	}
}

// imposeWalls sets a component's values on the walls, before a projection.
func (p *planner[T]) imposeWalls(i decomp.Pencil, st stage) {
	u, w, fraction := p.u[i], p.walls[i], T(st.fraction())
	p.EachPlane(list(u), func(worker, k int) {
		for _, wall := range w.noSlip {
			eachRow(&u, wall.Box, worker, k, func(row []T, at int) {
				for n := range row {
					row[n] = fraction * wall.gradient[at+n]
				}
			})
		}
		// These go last, so that nothing leaks through the edge where two walls meet.
		for _, wall := range w.normal {
			eachRow(&u, wall, worker, k, func(row []T, _ int) { clear(row) })
		}
	})
}

// rememberWalls keeps a component of a stage's gradient for the next imposeWalls.
func (p *planner[T]) rememberWalls(i decomp.Pencil, g dataflow.Array[T], st stage) {
	w, fraction := p.walls[i], T(st.fraction())
	p.EachPlane(list(g), func(worker, k int) {
		for _, wall := range w.noSlip {
			eachRow(&g, wall.Box, worker, k, func(row []T, at int) {
				for n, value := range row {
					wall.gradient[at+n] = value / fraction
				}
			})
		}
	})
}
