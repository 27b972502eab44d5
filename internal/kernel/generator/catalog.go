package main

import "slices"

// An operation is the body of a loop over rows. It must load all its rows
// before it stores any, because a step may overwrite them.
type operation struct {
	name string
	body func(g *graph)
	// loads and stores ask for variants that read from, or write to, a field
	// in place of the tile. Each saves a pass over the tile and costs its size.
	loads, stores bool
	// fetches has all variants prefetch from a table of runs, which costs a second copy of their loops.
	fetches bool
}

func catalog() []operation {
	return slices.Concat(transformOperations(), realOperations(), solverOperations(), tridiagonalOperations())
}
