package schedule

import (
	"slices"

	"github.com/pencilfft/pencil/decomp"
)

// A Layer is values for the points of a box, such as a wall, which a runner keeps from one run to
// the next. They start as zeros. All the visits that use one layer are in one pencil.
type Layer struct{ Box decomp.Box }

// An Assignment sets To = offset + factor·From at the points of a box. With a factor of zero it does not read From.
type Assignment struct {
	Box decomp.Box
	// To and From are layers of that box, or nil for the visit's array.
	To, From *Layer
	// Terms is called in every run, by any number of threads at once.
	Terms func() (offset, factor float64)
}

// A Quantity is what a [Reduction] finds.
type Quantity int

// The first three are sums, in which a point counts as the product of its three weights. The others
// are maxima, which a NaN makes infinite. gpu/stepwise/reduce.cu repeats their order.
const (
	// Total is the sum of one array.
	Total Quantity = iota
	// SquaredTotal is the sum of (a + Sign·b)², for two arrays.
	SquaredTotal
	// Moments are the sums of three arrays u, v and w, and of uu, vv, ww, uv, uw and vw.
	Moments
	// LargestSize is the largest absolute value in any of the arrays. It leaves out the rows that have a weight of zero along y or z.
	LargestSize
	// LargestRate is the largest wx·|u| + wy·|v| + wz·|w|, for three arrays and a point's three weights.
	LargestRate
)

// Width returns how many numbers the quantity has.
func (q Quantity) Width() int {
	if q == Moments {
		return 9
	}
	return 1
}

// A Reduction finds a quantity for each plane of up to three arrays, in double precision.
type Reduction struct {
	Quantity Quantity
	Sign     float64
	// Weights has a table for each axis, by global index. A Total may leave out that of x, for weights of one.
	Weights [3][]float64
	// ByY takes the planes of constant y, and not those of constant z.
	ByY bool
	// Results holds the quantity for this rank's part of each plane, or zeros if it has none. A runner
	// brings it up to date before the next Call and before the run ends.
	Results []float64
}

// Axis returns the axis that numbers the planes.
func (r *Reduction) Axis() decomp.Pencil {
	if r.ByY {
		return decomp.Y
	}
	return decomp.Z
}

// Reduce has a reduction read arrays that have one size and pencil.
func (l *List) Reduce(r *Reduction, arrays ...ArrayID) {
	r.Results = make([]float64, r.Quantity.Width()*l.Arrays[arrays[0]].Size[r.Axis()])
	l.Ops = append(l.Ops, Op{Kind: Visit, Pencil: l.Arrays[arrays[0]].Pencil, In: arrays, Reduction: r})
}

// Assign carries out some assignments in turn. The array must be a field if one of them sets it.
func (l *List) Assign(a ArrayID, all ...Assignment) {
	if len(all) == 0 {
		return
	}
	op := Op{Kind: Visit, Pencil: l.Arrays[a].Pencil, In: []ArrayID{a}, Assignments: all}
	if slices.ContainsFunc(all, func(one Assignment) bool { return one.To == nil }) {
		op.Out = a
	}
	l.Ops = append(l.Ops, op)
}
