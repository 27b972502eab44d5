package fft

import (
	"cmp"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/schedule"
)

// totals are the sums and maxima of a fused plan. Each row of each function has values of its own,
// which are combined in a fixed order, so that it does not matter which thread took which row.
type totals struct {
	ranks *comm.Comm // nil if there is nothing to gather
	boxes []decomp.Box
	rows  [][]float64 // for each function's box: each row's sums, and then its maxima
	bytes int
	// onDevice, if set, joins the totals that a GPU has gathered to the given ones. There are then no rows.
	onDevice func(sums, maxima []float64) error

	sums, maxima []float64
}

// newTotals is collective.
func newTotals(g *decomp.Grid, sums, maxima int, boxes ...decomp.Box) (*totals, error) {
	t := &totals{boxes: boxes, rows: make([][]float64, len(boxes)), sums: make([]float64, sums), maxima: make([]float64, maxima)}
	if sums+maxima == 0 {
		return t, nil
	}
	var short error
	for i, box := range boxes {
		values, err := memory.Make[float64](memory.Product(piecesOfRow(box), box.Size()[1], box.Size()[2], sums+maxima))
		t.rows[i], t.bytes, short = values, t.bytes+8*len(values), cmp.Or(short, err)
		for at := 0; at < len(values); at += sums + maxima {
			t.reset(values[at:])
		}
	}
	if err := access.Group(g).Agree("fft", fail(short)); err != nil {
		return nil, err
	}
	ranks, err := access.Group(g).Dup()
	t.ranks = (*comm.Comm)(ranks)
	return t, err
}

// reset starts the row whose values come first.
func (t *totals) reset(values []float64) {
	clear(values[:len(t.sums)])
	for i := range t.maxima {
		values[len(t.sums)+i] = math.Inf(-1)
	}
}

func piecesOfRow(box decomp.Box) int {
	return number.CeilDiv(box.Size()[0], schedule.MapWidth)
}

// row returns the values of one function's row, or of the piece of it that starts at i.
func (t *totals) row(function, i, j, k int) (sums, maxima []float64) {
	box, n, width := &t.boxes[function], len(t.sums), len(t.sums)+len(t.maxima)
	if width == 0 {
		return nil, nil
	}
	row := j - box.Lo[1] + (k-box.Lo[2])*(box.Hi[1]-box.Lo[1])
	values := t.rows[function][width*(row*piecesOfRow(*box)+(i-box.Lo[0])/schedule.MapWidth):]
	return values[:n:n], values[n:width:width]
}

// gather is collective. It combines the rows' values, and resets them for the next run.
func (t *totals) gather() error {
	if t.ranks == nil {
		return nil
	}
	n := len(t.maxima)
	clear(t.sums)
	for i := range n {
		t.maxima[i] = math.Inf(-1)
	}
	for _, values := range t.rows {
		for ; len(values) > 0; values = values[len(t.sums)+n:] {
			for i := range t.sums {
				t.sums[i] += values[i]
			}
			for i, value := range values[len(t.sums):][:n] {
				t.maxima[i] = max(t.maxima[i], value)
			}
			t.reset(values)
		}
	}
	if t.onDevice != nil {
		if err := t.onDevice(t.sums, t.maxima); err != nil {
			return err
		}
	}
	if err := comm.Allreduce(t.ranks, t.sums, t.sums, comm.Sum); err != nil {
		return err
	}
	return comm.Allreduce(t.ranks, t.maxima, t.maxima, comm.Max)
}

func (t *totals) close() {
	if t.rows = nil; t.ranks != nil {
		_ = t.ranks.Close() // which has nothing that can fail
	}
}
