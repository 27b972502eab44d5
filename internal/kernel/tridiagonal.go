package kernel

import (
	"fmt"
	"math"
	"slices"
)

// Tridiagonal is a system with an equation for each unknown. It must be one
// that elimination solves without pivoting.
type Tridiagonal []Equation

// An Equation ties an unknown to its neighbours. The first one's Below and the
// last one's Above wrap round, and need at least three unknowns.
type Equation struct {
	Below, Diagonal, Above float64
	// Terms make the right-hand side. There are at most six.
	Terms []Term
}

// A Term is a multiple of one element of the given line.
type Term struct {
	Element int
	Weight  float64
}

// diagonal reports whether each unknown is just a multiple of its own element of the given line.
func (s Tridiagonal) diagonal() bool {
	for j, e := range s {
		if e.Below != 0 || e.Above != 0 || len(e.Terms) != 1 || e.Terms[0].Element != j {
			return false
		}
	}
	return true
}

// Factors are a system's LU decomposition, less its corners.
type Factors struct {
	Below, Pivot, Above []float64
	// Corners is nil unless the system has them. The solution x of the factors then
	// loses Corners[j]·(Ends[0]·x[0] + Ends[1]·x[n−1]) at each j.
	Corners []float64
	Ends    [2]float64
}

// Factors eliminates.
func (s Tridiagonal) Factors() Factors {
	n := len(s)
	top, bottom := s[0].Below, s[n-1].Above
	if top == 0 && bottom == 0 {
		return s.factor(0, 0)
	}
	// The corners are the product of (-1, 0, ..., bottom) and (1, 0, ..., -top),
	// less two entries on the diagonal. Sherman and Morrison's formula does the rest.
	f, z := s.factor(1, top*bottom), make([]float64, n)
	z[0], z[n-1] = -1, bottom
	f.solve(z)
	scale := 1 / (1 + z[0] - top*z[n-1])
	for j, weight := range z {
		if math.Abs(weight) < negligible {
			z[j] = 0
		}
	}
	f.Corners, f.Ends = z, [2]float64{scale, -top * scale}
	return f
}

// factor adds first and last to the ends of the diagonal, and eliminates. Each
// row comes out divided by its pivot.
func (s Tridiagonal) factor(first, last float64) Factors {
	n := len(s)
	f := Factors{Below: make([]float64, n), Pivot: make([]float64, n), Above: make([]float64, n)}
	for j, e := range s {
		f.Pivot[j] = e.Diagonal
		if j == n-1 {
			f.Pivot[j] += last
			e.Above = 0
		}
		if j == 0 {
			f.Pivot[j] += first
		} else {
			f.Pivot[j] -= e.Below * f.Above[j-1]
			f.Below[j] = e.Below / f.Pivot[j]
		}
		f.Above[j] = e.Above / f.Pivot[j]
	}
	return f
}

// solve overwrites a right-hand side with its solution.
func (f Factors) solve(x []float64) {
	previous := 0.0
	for j := range x {
		x[j] = x[j]/f.Pivot[j] - f.Below[j]*previous
		previous = x[j]
	}
	for j := len(x) - 2; j >= 0; j-- {
		x[j] -= f.Above[j] * x[j+1]
	}
}

// Solve sets dst to plus and factor times the solution of s for the lines x.
func (b *Builder) Solve(dst Lines, factor float64, s Tridiagonal, x, plus Lines) {
	if s.diagonal() {
		d := b.begin("sum")
		for j, e := range s {
			d.add([]row{dst.at(j)}, []row{x.at(j), plus.at(j), zeroRow}, factor*e.Terms[0].Weight/e.Diagonal, 1, 0)
		}
		return
	}
	n, work := len(s), dst
	if dst.at(0) == x.at(0) || dst.at(0) == plus.at(0) {
		b.spare = append(b.spare, b.fresh(max(n-len(b.spare), 0))...)
		work = Lines{real: true, groups: [][]row{b.spare[:n]}}
	}
	f := s.Factors()
	if b.sweepForward(work, factor, s, f, x); f.Corners == nil {
		b.sweepBack(dst, f, work, plus)
		return
	}
	b.sweepBack(work, f, work, Lines{})
	share := b.fresh(1)
	d := b.begin("sum")
	d.add(share, []row{work.at(0), work.at(n - 1), zeroRow}, f.Ends[0], f.Ends[1], 0)
	for j, weight := range f.Corners {
		d.add([]row{dst.at(j)}, []row{work.at(j), share[0], plus.at(j)}, 1, -weight, 1)
	}
}

// negligible cuts off weights that decay along a line before they turn subnormal, which is slow.
const negligible = 0x1p-70

func (b *Builder) sweepForward(dst Lines, factor float64, s Tridiagonal, f Factors, x Lines) {
	terms := 4
	for _, e := range s {
		terms = max(terms, len(e.Terms))
	}
	d := b.begin(fmt.Sprint("sweepForward", terms))
	for j, e := range s {
		src, weights := slices.Repeat([]row{zeroRow}, terms), make([]float64, terms)
		for i, term := range e.Terms {
			src[i], weights[i] = x.at(term.Element), factor*term.Weight/f.Pivot[j]
		}
		d.add([]row{dst.at(j)}, src, append(weights, -f.Below[j])...)
	}
}

func (b *Builder) sweepBack(dst Lines, f Factors, y, plus Lines) {
	d := b.begin("sweepBack")
	for j, above := range slices.Backward(f.Above) {
		d.add([]row{dst.at(j)}, []row{y.at(j), plus.at(j)}, -above)
	}
}
