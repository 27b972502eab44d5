package main

import (
	"fmt"
	"slices"
)

var (
	radices      = []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 20}
	fusedRadices = []int{5, 7, 8, 9, 10, 12, 14, 15, 16, 20}
)

func transformOperations() []operation {
	ops := []operation{
		{name: "scale", body: scale, loads: true, stores: true},
		{name: "multiply", body: multiply, loads: true, stores: true},
		{name: "mix", body: mix, loads: true, stores: true},
	}
	for _, r := range radices {
		fused := slices.Contains(fusedRadices, r)
		ops = append(ops,
			operation{name: fmt.Sprint("radix", r), body: butterfly(r), loads: fused || r == 4, fetches: fused || r == 4}, // short contiguous lines start with 4
			operation{name: fmt.Sprint("twiddle", r), body: twiddledButterfly(r), stores: fused, fetches: fused || r <= 7})
	}
	return ops
}

func butterfly(radix int) func(*graph) {
	return func(g *graph) { g.dft(radix, g.load, g.store) }
}

func twiddledButterfly(radix int) func(*graph) {
	return func(g *graph) { g.dft(radix, g.twiddled(radix, 0), g.store) }
}

// twiddled loads a butterfly's rows, from the given one on, each times a coefficient. The first row's
// is real, and is there so that a transform can scale at next to no cost.
func (g *graph) twiddled(radix, first int) func(j int) pair {
	return func(j int) pair {
		if j == 0 {
			z, scale := g.load(first), g.coefficient(2*radix-2)
			return pair{g.mul(z.re, scale), g.mul(z.im, scale)}
		}
		return g.product(g.load(first+j), g.complexCoefficient(j-1))
	}
}

func copyRow(g *graph) { g.store(0, g.load(0)) }

func scale(g *graph) { g.store(0, g.weighed(g.load(0), g.coefficient(0))) }

func multiply(g *graph) { g.store(0, g.product(g.load(0), g.complexCoefficient(0))) }

// mix multiplies two rows by a complex 2x2 matrix.
func mix(g *graph) {
	p, q := g.load(0), g.load(1)
	for i := range 2 {
		g.store(i, g.productPlus(q, g.complexCoefficient(2*i+1), g.product(p, g.complexCoefficient(2*i))))
	}
}
