package access

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/memory"
)

// CheckRoom is collective. It refuses a job that is about to allocate so many arrays
// of T on g, if they do not fit a node. Each allocation makes a check of its own, but
// by then others have been made, and it cannot tell what the whole job needs.
func CheckRoom[T decomp.Elem](pkg string, g *decomp.Grid, arrays int) error {
	ranks := Group(g)
	node := ranks.NodeRanks(ranks.NodeOf(ranks.Rank()))
	var err error
	if ranks.Rank() == node[0] && g.Space() != decomp.Device {
		points := math.MaxInt
		for p := decomp.X; p <= decomp.Z; p++ {
			inPencil := 0
			for _, rank := range node {
				inPencil += g.Layout().Box(p, rank).Len()
			}
			points = min(points, inPencil)
		}
		if err = memory.CheckNode(memory.Product(points, arrays, int(unsafe.Sizeof(T(0)))), ranks.NodeProcesses()); err != nil {
			err = fmt.Errorf("%s: a node's share of %d arrays of %v: %w", pkg, arrays, g.Layout(), err)
		}
	}
	return ranks.Agree(pkg, err)
}
