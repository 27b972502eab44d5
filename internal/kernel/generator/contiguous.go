package main

import "fmt"

// This file has the routines for a line whose own elements are in the lanes. They move numbers
// between lanes, so unlike the catalog's they depend on the lane count. Only x86 has them.

var transposedRadices = []int{8, 12, 16}

// contiguousOperations returns the table entries of those routines.
func (a *routineSet) contiguousOperations() (entries string) {
	for _, r := range transposedRadices {
		if r%a.lanes() != 0 {
			continue
		}
		name, body := fmt.Sprint("transposed", r), transposedButterfly(r)
		entries += fmt.Sprintf("%q: {store: %s", name, a.routine(name+"Store", body, access{to: interleaved, fetches: true}))
		if a.streamsLines() {
			entries += ", stream: " + a.routine(name+"Stream", body, access{to: interleaved, stream: true})
		}
		entries += a.endEntry()
	}
	for _, op := range []operation{
		{name: "untangleReversed", body: untangleReversed(true, true)},
		{name: "untangleToLower", body: untangleReversed(true, false)},
		{name: "untangleFromLower", body: untangleReversed(false, true)},
	} {
		entries += fmt.Sprintf("%q: {store: %s", op.name, a.routine(op.name, op.body, access{from: interleaved, to: interleaved, fetches: true}))
		entries += a.endEntry()
	}
	return entries
}

// laneOf returns the lane in which load leaves the i-th complex number of a row.
func (t target) laneOf(i int) int {
	perWord, half := 8/t.realBytes, t.lanes()/2
	return i%half/perWord*2*perWord + i/half*perWord + i%perWord
}

// transposedButterfly is a twiddled butterfly on rows that it first transposes, in square blocks.
// Each lane has twiddles of its own.
func transposedButterfly(radix int) func(*graph) {
	return func(g *graph) {
		lanes := g.lanes()
		blocks := make([][2][]*node, radix/lanes)
		g.dft(radix, func(j int) pair {
			block := &blocks[j/lanes]
			for part := range block {
				if block[part] == nil {
					block[part] = make([]*node, lanes)
					g.transpose(func(i int) *node { return g.loadVector(j/lanes*lanes+i, part) }, func(i int, v *node) { block[part][i] = v })
				}
			}
			lane := g.laneOf(j % lanes)
			z := pair{value{block[0][lane], 1}, value{block[1][lane], 1}}
			if j == 0 {
				return g.weighed(z, g.laneCoefficients(2*radix-2))
			}
			return g.product(z, pair{g.laneCoefficients(2*j - 2), g.laneCoefficients(2*j - 1)})
		}, g.store)
	}
}

// untangleReversed is untangle for a row of rising modes and then a row of their mirrors, also rising. It does two such pairs,
// since one is too short for a loop. A spectrum that is cut has no mirrors to load, or none to store.
func untangleReversed(loadsMirror, storesMirror bool) func(*graph) {
	return func(g *graph) {
		reversed := func(z pair) pair {
			return pair{value{g.shuffled(reverseLanes, g.settle(z.re)), 1}, value{g.shuffled(reverseLanes, g.settle(z.im)), 1}}
		}
		h := g.laneCoefficients(0)
		for row := 0; row < 4; row += 2 {
			sum := g.load(row)
			difference := sum
			if loadsMirror {
				mirror := reversed(g.load(row + 1))
				mirror.im = mirror.im.times(-1)
				sum, difference = g.plus(sum, mirror), g.minus(sum, mirror)
			}
			t := g.product(difference, pair{g.laneCoefficients(row + 1), g.laneCoefficients(row + 2)})
			g.store(row, g.weighedPlus(sum, h, t))
			if storesMirror {
				g.store(row+1, reversed(g.mirrored(sum, h, t)))
			}
		}
		g.sources, g.results = 4, 4
	}
}
