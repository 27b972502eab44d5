package main

// solverOperations are what a Poisson solve does between its transforms.
func solverOperations() []operation {
	return []operation{
		{name: "divideComplex", body: divide(false)},
		{name: "divideReals", body: divide(true)},
		{name: "eliminateRowSums1", body: eliminate(1, true)},
		{name: "eliminateRowSums2", body: eliminate(2, true)},
		{name: "eliminateDiagonal2", body: eliminate(2, false)},
		{name: "substitute1", body: substitute(1)},
		{name: "substitute2", body: substitute(2)},
	}
}

// divide divides row 0 by a·p + b·q + c, where a and b are rows 1 and 2 and p, q and c
// are coefficients. The two halves of a row have divisors of their own only
// when they are separate real lines.
func divide(reals bool) func(*graph) {
	return func(g *graph) {
		inverse := func(part int) value {
			a, b := value{g.loadVector(1, part), 1}, value{g.loadVector(2, part), 1}
			return g.reciprocal(g.mulAdd(a, g.coefficient(0), g.mulAdd(b, g.coefficient(1), g.coefficient(2))))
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

// eliminate takes one equation of a banded system through Gaussian elimination, in
// each half of a row by itself. The sources are its right side, the parameters s and
// t, and this operation's results for the last reach equations, oldest first. The
// coefficients are p, c and a row of q, for the matrix s·p + c + t·q. The results,
// all divided by the pivot, are the right side and the entries beyond the diagonal.
//
// With sums, the row's sum stands in for its diagonal, and is a further result.
func eliminate(reach int, sums bool) func(*graph) {
	return func(g *graph) {
		for part := range 2 {
			row := -1
			next := func() value {
				row++
				return value{g.loadVector(row, part), 1}
			}
			right, s, t := next(), next(), next()
			band := make([]value, 2*reach+1)
			for i := range band {
				if i == reach {
					band[i] = g.mulAdd(t, g.coefficient(2+i), g.mulAdd(s, g.coefficient(0), g.coefficient(1)))
				} else {
					band[i] = g.mul(t, g.coefficient(2+i))
				}
			}
			for earlier := range reach {
				factor := band[earlier].times(-1)
				right = g.mulAdd(factor, next(), right)
				for i := earlier + 1; i <= earlier+reach; i++ {
					if sums && i == reach {
						row++
						continue
					}
					band[i] = g.mulAdd(factor, next(), band[i])
				}
				if sums {
					band[reach] = g.mulAdd(factor, next(), band[reach])
				}
			}
			pivot, results := band[reach], append([]value{right}, band[reach+1:]...)
			if sums {
				results = append(results, pivot)
				for _, entry := range band[reach+1:] {
					pivot = g.sub(pivot, entry)
				}
			}
			inverse := g.reciprocal(pivot)
			for i, result := range results {
				g.storeVector(i, part, g.settle(g.mul(result, inverse)))
			}
		}
	}
}

// substitute finds an unknown from what eliminate left of its equation, and from the
// next reach unknowns.
func substitute(reach int) func(*graph) {
	return func(g *graph) {
		for part := range 2 {
			load := func(row int) value { return value{g.loadVector(row, part), 1} }
			x := load(0)
			for i := reach; i > 0; i-- { // the unknown that was found last comes last
				x = g.mulAdd(load(i).times(-1), load(reach+i), x)
			}
			g.storeVector(0, part, g.settle(x))
		}
	}
}
