package pass

import (
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/kernel"
)

// A flatWorker runs a pass over a box that has one point along x or y. The other workers fill
// their lanes from those axes, so it renames the axes to put the flat one out of their way.
type flatWorker struct {
	order   [3]int // the axis that takes each place
	renamed worker
	job     Job
	views   Arrays
	// plain takes over where the new x is not contiguous, as in a field with ghosts along the flat axis.
	plain worker
}

// flatOrder returns the renaming that suits the pass, if any does.
func (p *Pass) flatOrder(shape Arrays) (order [3]int, ok bool) {
	size := p.lines.Size()
	flatX := !slices.ContainsFunc(slices.Concat(shape[:]...), func(v array.View) bool { return v.Box.Hi[0] > 1 })
	switch {
	case p.parameters != nil:
		return order, false
	case p.axis == decomp.X && flatX:
		return [3]int{1, 0, 2}, true
	case p.axis == decomp.X:
		return [3]int{0, 2, 1}, size[1] == 1
	}
	return [3]int{1, 2, 0}, p.axis == decomp.Y && flatX
}

func (p *Pass) newFlatWorker(like *Job, order [3]int, scratch *kernel.Scratch) *flatWorker {
	w := &flatWorker{order: order, job: *like}
	if order[0] != 0 {
		w.plain = p.newWorker(like, scratch)
	}
	for side, pieces := range like.Arrays {
		for i := range pieces {
			view := w.rename(&pieces[i])
			view.Stride[0] = pieces[i].Stride[0]
			w.views[side] = append(w.views[side], view)
		}
	}
	w.job.Arrays = w.views
	q := &Pass{program: p.program, cells: p.cells, lines: w.renameBox(p.lines)}
	q.setAxis(decomp.Pencil(slices.Index(order[:], int(p.axis))))
	w.renamed = q.newWorker(&w.job, scratch)
	return w
}

func (w *flatWorker) renameBox(from decomp.Box) (to decomp.Box) {
	for place, axis := range w.order {
		to.Lo[place], to.Hi[place] = from.Lo[axis], from.Hi[axis]
	}
	return to
}

func (w *flatWorker) rename(from *array.View) array.View {
	to := *from
	to.Box = w.renameBox(from.Box)
	for place, axis := range w.order {
		to.Stride[place] = from.Stride[axis]
	}
	return to
}

func (w *flatWorker) scratchBytes() int {
	if w.plain == nil {
		return w.renamed.scratchBytes()
	}
	return w.renamed.scratchBytes() + w.plain.scratchBytes()
}

func (w *flatWorker) run(c *cell, job *Job, lines decomp.Box) {
	for side, indices := range c.pieces {
		for _, i := range indices {
			piece := &job.Arrays[side][i]
			if piece.Stride[w.order[0]] != piece.Stride[0] {
				w.plain.run(c, job, lines)
				return
			}
			w.views[side][i] = w.rename(piece)
		}
	}
	w.job = *job
	w.job.Arrays, w.job.Padded = w.views, false // the renamed rows are not the ones with padding
	w.renamed.run(c, &w.job, w.renameBox(lines))
	for side, indices := range c.pieces {
		for _, i := range indices {
			w.views[side][i].Data = nil // lets the collector have the field
		}
	}
}
