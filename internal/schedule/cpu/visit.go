package cpu

import (
	"fmt"
	"math"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A visitor does a visit's work on one plane of its arrays.
type visitor = func(arrays []array.View, plane int)

// newVisitor returns nil unless the operation is a visit. box is the rank's part of its arrays.
func (r *Runner) newVisitor(op *schedule.Op, box decomp.Box) visitor {
	for _, a := range op.Assignments {
		r.addLayer(a.To, box)
		r.addLayer(a.From, box)
	}
	switch {
	case op.Kind != schedule.Visit:
		return nil
	case r.plan.RealBytes == 4:
		return typedVisitor[float32](op, box, r.layers)
	}
	return typedVisitor[float64](op, box, r.layers)
}

func (r *Runner) addLayer(l *schedule.Layer, own decomp.Box) {
	if l == nil || r.layers[l] != nil {
		return
	}
	v := array.Dense(l.Box.Intersect(own), r.plan.RealBytes, nil)
	values, err := memory.Bytes(v.Bytes())
	if err != nil {
		r.shortage = fmt.Errorf("%s: %w", r.plan.Package, err)
	}
	v.Data, r.layers[l], r.scratch = array.Flat(values).Data, &v, r.scratch+len(values)
}

func typedVisitor[T decomp.Real](op *schedule.Op, own decomp.Box, layers map[*schedule.Layer]*array.View) visitor {
	if r := op.Reduction; r != nil {
		return func(arrays []array.View, plane int) { reducePlane[T](r, arrays, plane) }
	}
	var parts []assignment
	for _, a := range op.Assignments {
		if box := a.Box.Intersect(own); !box.Empty() {
			parts = append(parts, assignment{box, layers[a.To], layers[a.From], a.Terms})
		}
	}
	return func(arrays []array.View, k int) {
		for i := range parts {
			if a := &parts[i]; k >= a.box.Lo[2] && k < a.box.Hi[2] {
				assignPlane[T](a, &arrays[0], k)
			}
		}
	}
}

// An assignment is the rank's part of a [schedule.Assignment].
type assignment struct {
	box      decomp.Box
	to, from *array.View // nil for the visit's array
	terms    func() (offset, factor float64)
}

func assignPlane[T decomp.Real](a *assignment, visited *array.View, k int) {
	row := func(layer *array.View, j int) []T {
		if layer != nil {
			return array.Row[T](layer, j, k)
		}
		return array.Row[T](visited, j, k)[a.box.Lo[0]-visited.Box.Lo[0] : a.box.Hi[0]-visited.Box.Lo[0]]
	}
	offset, factor := a.terms()
	for j := a.box.Lo[1]; j < a.box.Hi[1]; j++ {
		to, offset, factor := row(a.to, j), T(offset), T(factor)
		switch {
		case factor == 0:
			for i := range to {
				to[i] = offset
			}
		case factor == 1 && a.to == a.from:
			for i := range to {
				to[i] += offset
			}
		default:
			for i, value := range row(a.from, j) {
				to[i] = offset + factor*value
			}
		}
	}
}

func reducePlane[T decomp.Real](r *schedule.Reduction, arrays []array.View, plane int) {
	box, width := arrays[0].Box, r.Quantity.Width()
	box.Lo[r.Axis()], box.Hi[r.Axis()] = plane, plane+1
	var alongX []float64
	if r.Weights[0] != nil {
		alongX = r.Weights[0][box.Lo[0]:box.Hi[0]]
	}
	var found [9]float64
	for k := box.Lo[2]; k < box.Hi[2]; k++ {
		if r.Quantity == schedule.LargestSize && r.Weights[2][k] == 0 {
			continue
		}
		for j := box.Lo[1]; j < box.Hi[1]; j++ {
			row, alongY, alongZ := func(n int) []T { return array.Row[T](&arrays[n], j, k) }, r.Weights[1][j], r.Weights[2][k]
			switch r.Quantity {
			case schedule.Total:
				found[0] += alongY * alongZ * total(alongX, row(0))
			case schedule.SquaredTotal:
				found[0] += alongY * alongZ * squaredTotal(alongX, row(0), r.Sign, row(1))
			case schedule.Moments:
				for n, sum := range moments(alongX, row(0), row(1), row(2)) {
					found[n] += alongY * alongZ * sum
				}
			case schedule.LargestSize:
				for n := 0; n < len(arrays) && alongY != 0; n++ {
					found[0] = largestSize(found[0], row(n))
				}
			case schedule.LargestRate:
				found[0] = largestRate(found[0], alongX, alongY, alongZ, row(0), row(1), row(2))
			}
		}
	}
	copy(r.Results[width*plane:], found[:width])
}

func total[T decomp.Real](weights []float64, row []T) (sum float64) {
	if weights == nil {
		return plainTotal(row)
	}
	for i, value := range row {
		sum += weights[i] * float64(value)
	}
	return sum
}

// plainTotal keeps four sums, so that no addition waits for the one before.
func plainTotal[T decomp.Real](row []T) float64 {
	var a, b, c, d float64
	for ; len(row) >= 4; row = row[4:] {
		a, b, c, d = a+float64(row[0]), b+float64(row[1]), c+float64(row[2]), d+float64(row[3])
	}
	for _, value := range row {
		a += float64(value)
	}
	return a + b + c + d
}

func squaredTotal[T decomp.Real](weights []float64, a []T, sign float64, b []T) (sum float64) {
	for i, value := range a {
		term := float64(value) + sign*float64(b[i])
		sum += weights[i] * term * term
	}
	return sum
}

// moments keeps its sums in variables of their own, which stay in registers.
func moments[T decomp.Real](weights []float64, us, vs, ws []T) [9]float64 {
	var su, sv, sw, uu, vv, ww, uv, uw, vw float64
	for i, weight := range weights {
		u, v, w := float64(us[i]), float64(vs[i]), float64(ws[i])
		a, b, c := weight*u, weight*v, weight*w
		su, sv, sw = su+a, sv+b, sw+c
		uu, vv, ww, uv, uw, vw = uu+a*u, vv+b*v, ww+c*w, uv+a*v, uw+a*w, vw+b*w
	}
	return [...]float64{su, sv, sw, uu, vv, ww, uv, uw, vw}
}

func largestSize[T decomp.Real](largest float64, row []T) float64 {
	for _, value := range row {
		largest = larger(largest, math.Abs(float64(value)))
	}
	return largest
}

func largestRate[T decomp.Real](largest float64, weights []float64, alongY, alongZ float64, u, v, w []T) float64 {
	for i, alongX := range weights {
		largest = larger(largest, math.Abs(float64(u[i]))*alongX+math.Abs(float64(v[i]))*alongY+math.Abs(float64(w[i]))*alongZ)
	}
	return largest
}

// larger takes a NaN for infinity which, unlike NaN, no later value replaces.
func larger(largest, value float64) float64 {
	switch {
	case value <= largest:
		return largest
	case math.IsNaN(value):
		return math.Inf(1)
	}
	return value
}
