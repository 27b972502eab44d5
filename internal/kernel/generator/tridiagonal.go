package main

import "fmt"

// tridiagonalOperations are the sweeps of a tridiagonal solve, and the arithmetic that
// joins solves. All treat a row as two vectors of real lines.
func tridiagonalOperations() []operation {
	ops := []operation{
		{name: "sweepBack", body: sweepBack},
		{name: "sum", body: func(g *graph) { g.store(0, g.weighedSum(3)) }},
		{name: "productPlus", body: productPlus},
	}
	for terms := 4; terms <= 6; terms++ {
		ops = append(ops, operation{name: fmt.Sprint("sweepForward", terms), body: sweepForward(terms)})
	}
	return ops
}

// weighedPlus returns z·w + sum, for a real w.
func (g *graph) weighedPlus(z pair, w value, sum pair) pair {
	return pair{g.mulAdd(z.re, w, sum.re), g.mulAdd(z.im, w, sum.im)}
}

func (g *graph) weighed(z pair, w value) pair { return pair{g.mul(z.re, w), g.mul(z.im, w)} }

// weighedSum adds up the first rows, each times its coefficient.
func (g *graph) weighedSum(terms int) pair {
	sum := g.weighed(g.load(0), g.coefficient(0))
	for i := 1; i < terms; i++ {
		sum = g.weighedPlus(g.load(i), g.coefficient(i), sum)
	}
	return sum
}

// sweepForward forms a right-hand side and adds a multiple of the previous result.
// That comes last, so that iterations wait for each other by one operation only.
func sweepForward(terms int) func(*graph) {
	return func(g *graph) {
		sum := g.weighedSum(terms)
		y := g.weighedPlus(g.recall(), g.coefficient(terms), sum)
		g.keep(y)
		g.store(0, y)
	}
}

// sweepBack finds an unknown from row 0 and the previous one, and stores it plus row 1.
func sweepBack(g *graph) {
	x := g.weighedPlus(g.recall(), g.coefficient(0), g.load(0))
	g.keep(x)
	g.store(0, g.plus(x, g.load(1)))
}

// productPlus multiplies rows 0 and 1 and the coefficient, and adds row 2.
func productPlus(g *graph) {
	x, y, z := g.weighed(g.load(0), g.coefficient(0)), g.load(1), g.load(2)
	g.store(0, pair{g.mulAdd(x.re, y.re, z.re), g.mulAdd(x.im, y.im, z.im)})
}
