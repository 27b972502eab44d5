package main

// solverOperations are what a Poisson solve does between its transforms.
func solverOperations() []operation {
	return []operation{
		{name: "divideComplex", body: divide(false)},
		{name: "divideReals", body: divide(true)},
	}
}

// divide divides row 0 by a·p + b·q, where a and b are rows 1 and 2 and p and q
// are coefficients. The two halves of a row have divisors of their own only
// when they are separate real lines.
func divide(reals bool) func(*graph) {
	return func(g *graph) {
		inverse := func(part int) value {
			a, b := value{g.loadVector(1, part), 1}, value{g.loadVector(2, part), 1}
			return g.reciprocal(g.mulAdd(a, g.coefficient(0), g.mul(b, g.coefficient(1))))
		}
		re := inverse(0)
		im := re
		if reals {
			im = inverse(1)
		}
		z := g.load(0)
		g.store(0, pair{g.mul(z.re, re), g.mul(z.im, im)})
	}
}
