package schedule

import (
	"cmp"
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/kernel"
)

// An AxisTransform is one of the 1D transforms that make a 3D one.
type AxisTransform struct {
	Axis  decomp.Pencil
	Kind  kernel.Kind
	Modes int // zero keeps all; see [kernel.Axis]
	Zeros int // that pad each line of points
}

// A Transform3D writes the lists of a distributed transform.
type Transform3D struct {
	Points Shape
	// Axes holds every axis at least once, and neighbours differ. The points are in the
	// first one's pencil and the spectrum in the last one's.
	Axes []AxisTransform
	// Scale multiplies the result of the forward transform, and of the backward one.
	Scale [2]float64
}

// A Solver is what a Poisson solve does to each line of the spectrum. In all its methods,
// box is the rank's part of the spectrum, and is not empty.
type Solver interface {
	// Program appends the work to a tile program. It returns the values of the parameters that
	// it used: for each, one value for every line of box, in memory order.
	Program(b *kernel.Builder, spectrum kernel.Lines, box decomp.Box) (kernel.Lines, [][]float64)
	// Footprint bounds what Program adds, after the given transform.
	Footprint(before kernel.Axis, realBytes int, gonum bool) kernel.Footprint
	// Division is the same work as tables, for a GPU.
	Division(box decomp.Box) Division
	// Divides reports whether that has neither a Band nor a Green.
	Divides() bool
}

// A Division divides element k of line l by S[l]·P[k] + T[l]·Q[k] + Shift, and gives
// zero where that is zero. Lines are counted in memory order.
type Division struct {
	S, T, P, Q []float64
	Shift      float64
	// Double keeps the tables, and divides, in double precision whatever the array's.
	Double bool
	// Band, if set, has a matrix in the place of Q. Green, if set, takes the place of all the tables.
	Band  *Band
	Green *Green
}

// A Band makes a Division a banded solve, as in [kernel.Builder.SolveBand].
type Band struct {
	// Factor, if set, multiplies Matrix from the right.
	Matrix, Factor *kernel.Band
	// Ends multiply each line's first and last element beforehand.
	Ends [2]float64
	// Indefinite, if set, is not zero for the lines that need pivoting.
	Indefinite []float64
	// Mean and ZeroSum, if set, are the weights of a sum that the first line loses before the solve, and after it.
	Mean, ZeroSum []float64
	// The solve lies between a transform of that Kind and its inverse or, with Series, between
	// [kernel.Builder.ToSeries] and FromSeries. They are in the Division's precision.
	Kind   kernel.Kind
	Series bool
}

// A Green multiplies element k of line l by the number Starts[l] + Folds[k] of its Weights, which are in the Division's precision.
type Green struct {
	Weights       []byte
	Starts, Folds []int
}

// Along returns the 1D transform for each of Axes, and the array's shape before each and after the last.
func (t Transform3D) Along() (axes []kernel.Axis, shapes []Shape) {
	shapes = []Shape{t.Points}
	for i, step := range t.Axes {
		next := shapes[i]
		points := next.Size[step.Axis] + step.Zeros
		a := kernel.Axis{Kind: step.Kind, Points: points, Modes: cmp.Or(step.Modes, points), Real: next.Real, Zeros: step.Zeros}
		next.Size[step.Axis], next.Real = a.Len(), a.Real && !a.Halved()
		axes, shapes = append(axes, a), append(shapes, next)
	}
	return axes, shapes
}

// ZProcs returns the process grid on which Z pencils are better off than on procs, or zero. With one
// point along y, one row leaves them all to one rank, and one column shares them out along x.
func (t Transform3D) ZProcs(procs [2]int) [2]int {
	_, shapes := t.Along()
	if max(t.Points.Size[1], shapes[len(t.Axes)].Size[1]) > 1 || t.Points.Size[0] == 1 || procs[0] > 1 || procs[1] == 1 || t.Axes[0].Axis == decomp.Z {
		return [2]int{}
	}
	return [2]int{procs[1], 1}
}

// WithoutFlatAxis leaves out a transform of one point that changes nothing, if on that process
// grid the other two can use the same fields. That saves a trip through memory.
func (t Transform3D) WithoutFlatAxis(procs [2]int) Transform3D {
	axes, _ := t.Along()
	needless := [3]bool{decomp.X: procs[0] == 1, decomp.Y: procs[0] == 1 || procs[1] == 1, decomp.Z: procs[1] == 1}
	for i, a := range axes {
		if a.Points == 1 && needless[t.Axes[i].Axis] && (a.Kind == kernel.None || a.Kind == kernel.Fourier && !a.Real) {
			t.Axes = slices.Delete(slices.Clone(t.Axes), i, i+1)
			break
		}
	}
	return t
}

// Pair returns the lists of the forward and the backward transform, each for the fields
// destination and source. With borrow, both may work in the spectrum's field, which the
// backward one then destroys.
func (t Transform3D) Pair(borrow bool) (forward, backward *List) {
	_, shapes := t.Along()
	points := Array{Shape: t.Points, Pencil: t.Axes[0].Axis}
	spectrum := Array{Shape: shapes[len(t.Axes)], Pencil: t.Axes[len(t.Axes)-1].Axis}
	forward = newChain("a Forward transform", spectrum, points, func(l *List, a ArrayID) { t.write(l, a, false) })
	backward = newChain("a Backward transform", points, spectrum, func(l *List, a ArrayID) { t.write(l, a, true) })
	if borrow {
		forward.Borrowed, backward.Borrowed = destination, source
	}
	return forward, backward
}

// PairAlone is Pair for one rank's threads, and fields that share no memory. No transpose then orders the axes,
// so if none changes the array's shape, both directions begin with x and end in place in the destination.
func (t Transform3D) PairAlone(borrow bool) (forward, backward *List) {
	if _, shapes := t.Along(); len(slices.Compact(shapes)) > 1 {
		forward, backward = t.Pair(borrow)
	} else {
		t.Axes = slices.SortedFunc(slices.Values(t.Axes), func(a, b AxisTransform) int { return cmp.Compare(a.Axis, b.Axis) })
		forward, _ = t.Pair(false)
		slices.Reverse(t.Axes)
		_, backward = t.Pair(false)
	}
	forward.alone, backward.alone = true, true
	return forward, backward
}

// RoundTrip returns the list that transforms a source, solves along the last axis, and
// transforms back into a destination.
func (t Transform3D) RoundTrip(s Solver) *List {
	points := Array{Shape: t.Points, Pencil: t.Axes[0].Axis}
	return newChain("a Poisson solve", points, points, func(l *List, a ArrayID) {
		a = t.write(l, a, false)
		solve := Op{Kind: Solve, In: []ArrayID{a}, Transform: l.Ops[len(l.Ops)-1].Transform, Solver: s}
		t.write(l, l.add(solve, l.Arrays[a].Shape, l.Arrays[a].Pencil), true)
	})
}

// A Mapping is a Map that gives Count fields. Without a function, the fields pass as they are.
type Mapping struct {
	Count    int
	Map      MapFunc
	Function *elementwise.Function // for a GPU, in place of Map
}

// Through returns the list that maps so many sources' spectra, transforms the results backward, maps those
// points, transforms forward and maps into the destinations.
func (t Transform3D) Through(before, physical, after Mapping, sources int) *List {
	_, shapes := t.Along()
	spectrum := Array{Shape: shapes[len(t.Axes)], Pencil: t.Axes[len(t.Axes)-1].Axis}
	return newChain("a fused transform", spectrum, spectrum, func(l *List, a ArrayID) {
		l.Arrays[destination].Count, l.Arrays[source].Count = after.Count, sources
		apply := func(m Mapping, a ArrayID) ArrayID {
			if m.Map != nil || m.Function != nil {
				a = l.add(Op{Kind: Map, In: []ArrayID{a}, Map: m.Map, Function: m.Function}, l.Arrays[a].Shape, l.Arrays[a].Pencil)
				l.Arrays[a].Count = m.Count
			}
			return a
		}
		apply(after, t.write(l, apply(physical, t.write(l, apply(before, a), true)), false))
	})
}

// The fields of a chain.
const destination, source ArrayID = 1, 2

func newChain(name string, dst, src Array, write func(l *List, src ArrayID)) *List {
	l := NewList(name)
	l.chain = true
	l.Field("the destination", dst.Shape, dst.Pencil)
	write(l, l.Field("the source", src.Shape, src.Pencil))
	l.Into(destination)
	return l
}

// write appends the transform of a in one direction, and returns the result.
func (t Transform3D) write(l *List, a ArrayID, backward bool) ArrayID {
	axes, shapes := t.Along()
	// A transform that halves its lines scales them for free. Failing that, the last one waits on memory anyway.
	scaled := slices.IndexFunc(axes, kernel.Axis.Halved)
	if scaled < 0 {
		scaled = len(axes) - 1
	}
	for n := range axes {
		i, result, scale := n, shapes[n+1], t.Scale[0]
		if backward {
			i = len(axes) - 1 - n
			result, scale = shapes[i], t.Scale[1]
		}
		if i != scaled {
			scale = 1
		}
		if n > 0 {
			a = l.Transpose(a, t.Axes[i].Axis)
		}
		a = l.add(Op{Kind: Transform, In: []ArrayID{a}, Factors: [3]float64{scale}, Transform: axes[i], Backward: backward}, result, t.Axes[i].Axis)
	}
	return a
}
