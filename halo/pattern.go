package halo

import (
	"errors"
	"fmt"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/number"
)

// maxImages bounds a plan's list of blocks when a depth wraps round many times.
const maxImages = 1 << 16

// A pattern lists the blocks of a halo update. A periodic axis tiles space with
// images of the domain, and a rank's ghosts are its grown box cut with every
// box of every image. Corners and depths past a neighbour need no rule of their own.
type pattern struct {
	layout   decomp.Layout
	pencil   decomp.Pencil
	depth    [3]int
	periodic [3]bool
}

// check returns an error unless the pattern can be planned for a field with those ghosts.
func (p pattern) check(ghosts [3]int) error {
	if p.depth == [3]int{} {
		return errors.New("the field has no ghosts; make it with decomp.NewFieldWith and FieldConfig.Ghosts")
	}
	if min(p.depth[0], p.depth[1], p.depth[2]) < 0 {
		return fmt.Errorf("depth %v: none may be negative", p.depth)
	}
	if err := p.checkRoom(ghosts); err != nil {
		return err
	}
	images := 1
	for _, wraps := range p.wraps() {
		if images *= 2*wraps + 1; images > maxImages {
			return fmt.Errorf("depth %v reaches more than %d periodic copies of a %v domain; use a smaller one",
				p.depth, maxImages, decomp.Size(p.layout.Size))
		}
	}
	return nil
}

func (p pattern) checkRoom(ghosts [3]int) error {
	if ghosts[0] < p.depth[0] || ghosts[1] < p.depth[1] || ghosts[2] < p.depth[2] {
		return fmt.Errorf("the field has ghosts %v, too few for depth %v; raise FieldConfig.Ghosts or lower Config.Depth", ghosts, p.depth)
	}
	return nil
}

// parts returns what an update reads and writes of a field, alike on all ranks.
func (p pattern) parts() (reads, writes guard.Parts) {
	last := p.layout.Box(p.pencil, p.layout.Ranks()-1) // is never empty
	for axis, depth := range p.depth {
		if split := last.Lo[axis] > 0; depth > 0 && (split || p.periodic[axis]) {
			reads, writes = guard.Box, writes|guard.GhostsX<<axis
		}
	}
	return reads, writes
}

// Sends cuts the images of rank's box with the grown boxes that they meet.
func (p pattern) Sends(rank int) []exchange.Block {
	var blocks []exchange.Block
	own := p.layout.Box(p.pencil, rank)
	for shift := range p.images {
		for peer := range p.layout.Owners(p.pencil, p.reach(own, shift, +1)) {
			box := own.Intersect(p.reach(p.layout.Box(p.pencil, peer), shift, -1))
			blocks = appendBlock(blocks, exchange.Block{Src: rank, Dst: peer, Box: box, Shift: shift})
		}
	}
	return blocks
}

// Recvs cuts rank's grown box with the boxes of each image.
func (p pattern) Recvs(rank int) []exchange.Block {
	var blocks []exchange.Block
	own := p.layout.Box(p.pencil, rank)
	for shift := range p.images {
		for peer, box := range p.layout.Owners(p.pencil, p.reach(own, shift, -1)) {
			blocks = appendBlock(blocks, exchange.Block{Src: peer, Dst: rank, Box: box, Shift: shift})
		}
	}
	return blocks
}

// Circle is the same for all ranks, since corners join the rows and columns.
func (pattern) Circle(int) int { return 0 }

// appendBlock leaves out a rank's own box, which is in place already.
func appendBlock(blocks []exchange.Block, b exchange.Block) []exchange.Block {
	if b.Src == b.Dst && b.Shift == [3]int{} {
		return blocks
	}
	return append(blocks, b)
}

// reach returns a box with its ghosts, moved by sign times shift. An empty box has no ghosts to fill.
func (p pattern) reach(box decomp.Box, shift [3]int, sign int) decomp.Box {
	if box.Empty() {
		return decomp.Box{}
	}
	for axis, depth := range p.depth {
		box.Lo[axis] += sign*shift[axis] - depth
		box.Hi[axis] += sign*shift[axis] + depth
	}
	return box
}

// wraps returns how many images the ghosts can reach into at each end of each axis.
func (p pattern) wraps() (count [3]int) {
	for axis, n := range p.layout.Size {
		if p.periodic[axis] {
			count[axis] = number.CeilDiv(p.depth[axis], n)
		}
	}
	return count
}

// images yields the offset of each image within reach, the domain's own among them.
func (p pattern) images(yield func(shift [3]int) bool) {
	wraps, size := p.wraps(), p.layout.Size
	for k := -wraps[2]; k <= wraps[2]; k++ {
		for j := -wraps[1]; j <= wraps[1]; j++ {
			for i := -wraps[0]; i <= wraps[0]; i++ {
				if !yield([3]int{i * size[0], j * size[1], k * size[2]}) {
					return
				}
			}
		}
	}
}
