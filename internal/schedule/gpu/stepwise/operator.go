package stepwise

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/schedule"
)

// operator is the kernels' Operator.
type operator struct {
	segments, endRows, corners unsafe.Pointer
	// stencil gives the right sides of the rows from from up to to.
	stencil [7]float64
	// Away from the ends the factors repeat. The segments from steadyFrom up to steadyTo have these in
	// every row. The pairs are for the forward and the backward substitution.
	inversePivot         float64
	factor, gain         [2]float64
	length, from, to     int16
	steadyFrom, steadyTo int16
	reach                [2]int16 // in segments
	_                    int16
}

// segment is the kernels' Segment.
type segment[T decomp.Real] struct {
	sweeps       [2]sweep[T]
	inversePivot [points]T
	_            [3]T
}

type sweep[T decomp.Real] struct {
	sharedScale, carriedScale T
	factor                    [points]T
	_                         T
}

// endRow is the kernels' EndRow.
type endRow struct {
	weight  [6]float64
	element [6]int32
	_       [2]int32
}

// stencilReach returns how far to either side an operator's stencil goes, or zero if it only multiplies each point.
func stencilReach(op scheme.Operator) int {
	switch {
	case op.Pointwise():
		return 0
	case op.FromCells || op.ToCells:
		return 3
	}
	return 2
}

// operator returns the tables of a scheme, for lines of so many segments.
func (r *Runner) operator(o schedule.Operator, segments int) operator {
	key := fmt.Sprintf("%#v %d", o, segments)
	if _, made := r.operators[key]; !made && r.plan.RealBytes == 4 {
		r.operators[key] = newOperator[float32](o, segments, 0x1p-28, r.tables.Upload)
	} else if !made {
		r.operators[key] = newOperator[float64](o, segments, 0x1p-57, r.tables.Upload)
	}
	return r.operators[key]
}

// newOperator leaves out of a substitution what has decayed by the factor negligible.
func newOperator[T decomp.Real](o schedule.Operator, segments int, negligible float64, upload func([]byte) unsafe.Pointer) operator {
	equations, reach, sourceLength := o.Equations(o.Axis, o.Odd), stencilReach(o.Operator), o.Axis.Nodes
	if o.FromCells {
		sourceLength = o.Axis.Cells()
	}
	n, f, rows := len(equations), equations.Factors(), make([]segment[T], segments)
	for j := range n {
		inversePivot := 1 / f.Pivot[j]
		if reach == 0 {
			inversePivot *= equations[j].Terms[0].Weight
		}
		s, q := &rows[j/points], j%points
		s.inversePivot[q], s.sweeps[0].factor[q], s.sweeps[1].factor[q] = T(inversePivot), T(f.Below[j]), T(f.Above[j])
	}
	op := operator{length: int16(n)}
	if reach == 0 {
		op.segments = upload(communicator.Bytes(rows))
		return op
	}
	for back := range 2 {
		var inTurn []*sweep[T]
		for s := range number.CeilDiv(n, points) {
			inTurn = append(inTurn, &rows[s].sweeps[back])
		}
		if back == 1 {
			slices.Reverse(inTurn)
		}
		op.gain[back], op.reach[back] = scaleSweeps(inTurn, negligible)
	}
	findSteady(&op, rows)
	op.segments = upload(communicator.Bytes(rows))

	from := min(reach, n)
	to := max(from, min(n, sourceLength-reach))
	if op.from, op.to = int16(from), int16(to); from < to {
		for _, term := range equations[from].Terms {
			op.stencil[term.Element] = term.Weight
		}
	}
	op.endRows = upload(endRows(slices.Concat(equations[:from], equations[to:], kernel.Tridiagonal{{}})))
	if f.Corners != nil {
		op.corners = upload(cuda.AppendReals(nil, number.RealBytes[T](), slices.Concat(f.Ends[:], f.Corners, make([]float64, segments*points-n))...))
	}
	return op
}

// scaleSweeps takes a substitution's segments in its order. Each multiplies what it is given by a gain
// of its own, and it sets their scales so that the middle one's serves for all. It returns that, and
// how many segments before its own each must take in.
func scaleSweeps[T decomp.Real](all []*sweep[T], negligible float64) (gain float64, reach int16) {
	gains := slices.Repeat([]float64{1}, len(all))
	for s := range all {
		for _, factor := range all[s].factor {
			gains[s] *= -float64(factor)
		}
	}
	// Nothing is carried through the first segment or the last, whose gains may be zero.
	reach = 1
	for first := 1; first < len(all)-1; first++ {
		for s, product := first, gains[first]; s < len(all)-1 && math.Abs(product) > negligible; s, product = s+1, product*gains[s+1] {
			reach = max(reach, int16(s-first+2))
		}
	}
	middle, scales := len(all)/2, slices.Repeat([]float64{1}, len(all))
	if reach > 1 {
		gain = float64(T(gains[middle]))
		for s := middle + 1; s < len(all)-1; s++ {
			scales[s] = scales[s-1] * (gains[s] / gains[middle])
		}
		for s := middle; s > 0; s-- {
			scales[s-1] = scales[s] / (gains[s] / gains[middle])
		}
	}
	for s := range all {
		all[s].sharedScale, all[s].carriedScale = T(1/scales[s]), T(scales[max(s-1, 0)])
	}
	return gain, reach
}

// findSteady finds the segments round the middle in which every row has the same factors.
func findSteady[T decomp.Real](op *operator, rows []segment[T]) {
	middle := int16(len(rows) / 2)
	var steady segment[T]
	for q := range points {
		steady.inversePivot[q] = rows[middle].inversePivot[0]
		for back := range steady.sweeps {
			s := &steady.sweeps[back]
			s.sharedScale, s.carriedScale, s.factor[q] = 1, 1, rows[middle].sweeps[back].factor[0]
		}
	}
	op.inversePivot, op.factor = float64(steady.inversePivot[0]), [2]float64{float64(steady.sweeps[0].factor[0]), float64(steady.sweeps[1].factor[0])}
	for op.steadyFrom = middle; op.steadyFrom > 0 && rows[op.steadyFrom-1] == steady; {
		op.steadyFrom--
	}
	for op.steadyTo = middle; int(op.steadyTo) < len(rows) && rows[op.steadyTo] == steady; {
		op.steadyTo++
	}
}

func endRows(equations kernel.Tridiagonal) []byte {
	rows := make([]endRow, len(equations))
	for j, e := range equations {
		for i, term := range e.Terms {
			rows[j].weight[i], rows[j].element[i] = term.Weight, int32(term.Element)
		}
	}
	return communicator.Bytes(rows)
}
