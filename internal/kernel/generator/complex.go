package main

import "math"

// A pair is one row of a tile: a complex number in each lane.
type pair struct{ re, im value }

func (z pair) times(factor float64) pair { return pair{z.re.times(factor), z.im.times(factor)} }

// turned returns i·z.
func (z pair) turned() pair { return pair{z.im.times(-1), z.re} }

func (g *graph) plus(x, y pair) pair  { return pair{g.add(x.re, y.re), g.add(x.im, y.im)} }
func (g *graph) minus(x, y pair) pair { return g.plus(x, y.times(-1)) }

// complexCoefficient is the i-th complex number of the iteration.
func (g *graph) complexCoefficient(i int) pair {
	return pair{g.coefficient(2 * i), g.coefficient(2*i + 1)}
}

func (g *graph) product(z, w pair) pair {
	return pair{
		g.mulAdd(z.im.times(-1), w.im, g.mul(z.re, w.re)),
		g.mulAdd(z.im, w.re, g.mul(z.re, w.im)),
	}
}

// productPlus returns z·w + sum.
func (g *graph) productPlus(z, w, sum pair) pair {
	return pair{
		g.mulAdd(z.im.times(-1), w.im, g.mulAdd(z.re, w.re, sum.re)),
		g.mulAdd(z.im, w.re, g.mulAdd(z.re, w.im, sum.im)),
	}
}

// rotate returns z·exp(-2πik/n).
func (g *graph) rotate(z pair, k, n int) pair {
	switch cos, sin := cosSin(k, n); {
	case sin == 0:
		return z.times(cos)
	case cos == 0:
		return z.turned().times(-sin)
	default:
		return g.plus(z.times(cos), z.turned().times(-sin))
	}
}

// cosSin returns the cosine and sine of 2πk/n. Equal magnitudes come out
// exactly equal, which is what lets add share a factor.
func cosSin(k, n int) (cos, sin float64) {
	k %= n
	switch {
	case 2*k > n:
		cos, sin = cosSin(n-k, n)
		return cos, -sin
	case 4*k > n:
		cos, sin = cosSin(n-2*k, 2*n)
		return -cos, sin
	case 8*k > n:
		sin, cos = cosSin(n-4*k, 4*n)
		return cos, sin
	case 8*k == n:
		return math.Sqrt2 / 2, math.Sqrt2 / 2
	case 12*k == n:
		return math.Sqrt(3) / 2, 0.5
	}
	sin, cos = math.Sincos(2 * math.Pi * float64(k) / float64(n))
	return cos, sin
}
