package kernel

import (
	"fmt"
	"slices"
)

// A Form says what a Band keeps in the place of its diagonal.
type Form string

const (
	// Diagonal is the diagonal itself. SolveBand then needs a reach of 2.
	Diagonal Form = "Diagonal"
	// RowSums is the sum of each row. If no sum is negative and no other entry is
	// positive, elimination never subtracts. A small sum then survives beside large
	// entries, and a singular matrix ends on a pivot of exactly zero.
	RowSums Form = "RowSums"
)

// A Band is a matrix that is banded when a line's elements are taken in some order.
type Band struct {
	form        Form
	reach       int
	order, rank []int       // the element at each place, and the place of each element
	rows        [][]float64 // by place
}

// NewBand returns a zero matrix whose rows reach 1 or 2 places to either side.
func NewBand(order []int, reach int, form Form) *Band {
	m := &Band{form: form, reach: reach, order: order, rank: make([]int, len(order))}
	for place, element := range order {
		m.rank[element] = place
		m.rows = append(m.rows, make([]float64, 2*reach+1))
	}
	return m
}

// Add adds to the entry in element i's row and element j's column.
func (m *Band) Add(i, j int, value float64) {
	m.rows[m.rank[i]][m.reach+m.rank[j]-m.rank[i]] += value
}

// Form returns what the matrix keeps in the place of its diagonal.
func (m *Band) Form() Form { return m.form }

// Reach returns how far its rows go to either side.
func (m *Band) Reach() int { return m.reach }

// Order returns the element at each place.
func (m *Band) Order() []int { return m.order }

// Row returns the entries round the diagonal at a place.
func (m *Band) Row(place int) []float64 { return m.rows[place] }

// SolveBand is Divide with a matrix for q: it solves (s·diag(p) + t·q + shift)·y = x
// on each line, where s and t are the program's next two parameters. Lines differ, so
// each is factorised as it is solved, without pivoting. No pivot may be negative.
// Where one is exactly zero, that equation is dropped and its unknown is zero.
func (b *Builder) SolveBand(x Lines, p []float64, q *Band, shift float64) Lines {
	s, t := b.Parameter(x), b.Parameter(x)
	return x.each(func(g int, rows []row) []row {
		// An eliminated equation is its right side, its entries beyond the diagonal,
		// and with RowSums its sum. Only the next few need that, so sums share rows.
		var sums []row
		if q.form == RowSums {
			sums = b.fresh(q.reach)
		}
		nothing := padded(nil, 1+q.reach+min(len(sums), 1))
		equations := slices.Repeat([][]row{nothing}, q.reach)
		down := b.begin(fmt.Sprint("eliminate", q.form, q.reach))
		for place, k := range q.order {
			src := append([]row{rows[k], s.groups[g][0], t.groups[g][0]}, slices.Concat(equations[place:]...)...)
			dst := append(b.writable(rows[k]), b.fresh(q.reach)...)
			if sums != nil {
				dst = append(dst, sums[place%q.reach])
			}
			equations = append(equations, down.add(dst, src, append([]float64{p[k], shift}, q.rows[place]...)...))
		}

		out, solved := make([]row, len(rows)), padded(nil, q.reach)
		up := b.begin(fmt.Sprint("substitute", q.reach))
		for place, k := range slices.Backward(q.order) {
			equation := equations[q.reach+place]
			out[k] = up.add(equation[:1], slices.Concat(equation[:1+q.reach], solved))[0]
			solved = append([]row{out[k]}, solved[:q.reach-1]...)
		}
		return out
	})
}

// SolveProduct is SolveBand for the matrix q = left·right, whose factors have a reach
// of 1, the Diagonal form and one order. It never multiplies them, but finds y together
// with right·y. So its rounding errors grow with the factors' condition numbers, where
// SolveBand's grow with the product of those. It takes about twice the work.
func (b *Builder) SolveProduct(x Lines, p []float64, left, right *Band, shift float64) Lines {
	s, t := b.Parameter(x), b.Parameter(x)
	// An eliminated pair of equations is two right sides and a 2×2 block beyond the diagonal.
	const width = 6
	scratch := b.fresh((width - 1) * x.Len())
	return x.each(func(g int, rows []row) []row {
		pairs := [][]row{padded(nil, width)}
		down := b.begin("eliminatePair")
		for place, k := range left.order {
			src := append([]row{rows[k], s.groups[g][0], t.groups[g][0]}, pairs[place]...)
			dst := append(b.writable(rows[k]), scratch[(width-1)*place:][:width-1]...)
			pairs = append(pairs, down.add(dst, src, slices.Concat([]float64{p[k], shift}, left.rows[place], right.rows[place])...))
		}

		out, solved := make([]row, len(rows)), padded(nil, 2)
		up := b.begin("substitute2")
		for place, k := range slices.Backward(left.order) {
			pair := pairs[1+place]
			for i := range 2 {
				up.add(pair[3*i:][:1], slices.Concat(pair[3*i:][:3], solved))
			}
			out[k], solved = pair[0], []row{pair[0], pair[3]}
		}
		return out
	})
}

// ScaleEnds multiplies each line's first and last element by the two factors.
func (b *Builder) ScaleEnds(x Lines, factors [2]float64) Lines {
	return x.each(func(_ int, rows []row) []row {
		out := slices.Clone(rows)
		for end, j := range [2]int{0, len(rows) - 1} {
			if factors[end] != 1 {
				out[j] = b.weigh(out[j:j+1], func(int) float64 { return factors[end] })[0]
			}
		}
		return out
	})
}

// SubtractMean takes the weighted sum of a line's elements from each of them, on
// the lines where the parameter chosen is not zero. It is slow on those, and meant
// for very few. Nothing else may need x.
func (b *Builder) SubtractMean(x, chosen Lines, weights []float64) Lines {
	return x.each(func(g int, rows []row) []row {
		d := b.begin("")
		d.add([]row{trashRow}, slices.Concat(chosen.groups[g], rows))
		d.inGo = func(src, _ []int) func(tileView) {
			return func(t tileView) {
				for lane := range 2 * t.machine.lanes() { // through both halves of a row
					if t.part(src[0], lane) != 0 {
						t.subtractMean(src[1:], lane, weights)
					}
				}
			}
		}
		return rows
	})
}

func (t tileView) subtractMean(offsets []int, lane int, weights []float64) {
	mean := 0.0
	for k, offset := range offsets {
		mean += weights[k] * t.part(offset, lane)
	}
	for _, offset := range offsets {
		t.setPart(offset, lane, t.part(offset, lane)-mean)
	}
}
