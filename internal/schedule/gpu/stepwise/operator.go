package stepwise

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/schedule"
)

// operator is the kernels' Operator.
type operator struct {
	segments, endRows, gains, corners unsafe.Pointer
	// stencil gives the right sides of the rows from from up to to.
	stencil          [7]float64
	length, from, to int32
	// The segments from steadyFrom up to steadyTo have the same factors.
	steadyFrom, steadyTo int32
	reach                [2]int32 // in segments, of the forward and the backward substitution
	_                    int32
}

// segment is the kernels' Segment.
type segment[T decomp.Real] struct {
	forward [points]struct{ inversePivot, below T }
	above   [points]T
	_       T
}

// endRow is the kernels' EndRow.
type endRow[T decomp.Real] struct {
	weight  [6]T
	element [6]int32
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
		r.operators[key] = newOperator[float32](o, segments, 0x1p-28, r.upload)
	} else if !made {
		r.operators[key] = newOperator[float64](o, segments, 0x1p-57, r.upload)
	}
	return r.operators[key]
}

// newOperator leaves out of a substitution what has decayed by the factor negligible.
func newOperator[T decomp.Real](o schedule.Operator, segments int, negligible float64, upload func([]byte) unsafe.Pointer) operator {
	equations, reach, sourceLength := o.Equations(o.Axis, o.Odd), stencilReach(o.Operator), o.Axis.Nodes
	if o.FromCells {
		sourceLength = o.Axis.Cells()
	}
	n, f := len(equations), equations.Factors()
	rows, gains := make([]segment[T], segments), slices.Repeat([]float64{1}, 2*segments)
	for j := range segments * points {
		var inversePivot, below, above float64
		if j < n {
			if inversePivot, below, above = 1/f.Pivot[j], f.Below[j], f.Above[j]; reach == 0 {
				inversePivot *= equations[j].Terms[0].Weight
			}
		}
		s, q := j/points, j%points
		rows[s].forward[q].inversePivot, rows[s].forward[q].below, rows[s].above[q] = T(inversePivot), T(below), T(above)
		gains[s] *= -float64(T(below))
		gains[segments+s] *= -float64(T(above))
	}
	op := operator{segments: upload(bytesOf(rows...)), length: int32(n)}
	if reach == 0 {
		return op
	}

	from := min(reach, n)
	to := max(from, min(n, sourceLength-reach))
	if op.from, op.to = int32(from), int32(to); from < to {
		for _, term := range equations[from].Terms {
			op.stencil[term.Element] = term.Weight
		}
	}
	op.endRows = upload(endRows[T](slices.Concat(equations[:from], equations[to:], kernel.Tridiagonal{{}})))
	op.gains = upload(rounded[T](slices.Concat(make([]float64, group-1), gains, make([]float64, group-1))))
	op.reach = [2]int32{carryReach(gains[:segments], negligible), carryReach(gains[segments:], negligible)}
	if f.Corners != nil {
		op.corners = upload(rounded[T](slices.Concat(f.Ends[:], f.Corners, make([]float64, segments*points-n))))
	}
	middle := rows[segments/2]
	for op.steadyFrom = int32(segments / 2); op.steadyFrom > 0 && rows[op.steadyFrom-1] == middle; {
		op.steadyFrom--
	}
	for op.steadyTo = op.steadyFrom; int(op.steadyTo) < segments && rows[op.steadyTo] == middle; {
		op.steadyTo++
	}
	return op
}

func endRows[T decomp.Real](equations kernel.Tridiagonal) (table []byte) {
	for _, e := range equations {
		var row endRow[T]
		for i, term := range e.Terms {
			row.weight[i], row.element[i] = T(term.Weight), int32(term.Element)
		}
		table = append(table, bytesOf(row)...)
		table = append(table, make([]byte, -len(table)&15)...)
	}
	return table
}

func rounded[T decomp.Real](values []float64) []byte {
	table := make([]T, len(values))
	for i, value := range values {
		table[i] = T(value)
	}
	return bytesOf(table...)
}

// carryReach returns the fewest segments in a row whose gains always multiply to a negligible one.
func carryReach(gains []float64, negligible float64) (reach int32) {
	for first := range gains {
		count := int32(0)
		for product := 1.0; first+int(count) < len(gains) && math.Abs(product) > negligible; count++ {
			product *= gains[first+int(count)]
		}
		reach = max(reach, count)
	}
	return reach
}
