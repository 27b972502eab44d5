package exchange

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
)

// MaxBricks is the most bricks in a job. Every rank keeps the boxes of all.
const MaxBricks = 1 << 22

// Bricks is the Pattern that takes an array from the caller's own boxes to a pencil, or back.
type Bricks struct {
	layout   decomp.Layout
	pencil   decomp.Pencil
	toPencil bool
	boxes    [][]decomp.Box // by rank
}

// NewBricks is collective over g, which must be open. It gathers each rank's own boxes, and
// returns the same error on every rank unless together they hold each of g's points once.
func NewBricks(g *decomp.Grid, pkg string, own []decomp.Box, pencil decomp.Pencil, toPencil bool) (*Bricks, error) {
	ranks, count := access.Group(g), []int{len(own)}
	if err := ranks.Allreduce(communicator.Bytes(count), communicator.Bytes(count), reflect.Int, communicator.Sum); err != nil {
		return nil, err
	}
	if count[0] > MaxBricks {
		return nil, fmt.Errorf("%s: the ranks have %d bricks together, but the limit is %d; join some", pkg, count[0], MaxBricks)
	}
	if err := ranks.CheckRoom(pkg, "the list of bricks", count[0]*int(unsafe.Sizeof(decomp.Box{}))); err != nil {
		return nil, err
	}
	lists, err := ranks.AllgatherBytes(communicator.Bytes(own))
	if err != nil {
		return nil, err
	}
	b := &Bricks{layout: g.Layout(), pencil: pencil, toPencil: toPencil}
	for _, list := range lists {
		b.boxes = append(b.boxes, communicator.Elements[decomp.Box](list))
	}
	if err = cmp.Or(b.checkInside(ranks.Rank()), b.checkCover(ranks.Rank())); err != nil {
		err = fmt.Errorf("%s: %w", pkg, err)
	}
	if err := ranks.Agree(pkg, err); err != nil {
		return nil, err
	}
	return b, nil
}

// checkInside returns an error if one of a rank's bricks reaches beyond the grid.
func (b *Bricks) checkInside(rank int) error {
	all := decomp.Box{Hi: b.layout.Size}
	for i, box := range b.boxes[rank] {
		if box.Empty() {
			continue
		}
		for _, corner := range [...][3]int{box.Lo, {box.Hi[0] - 1, box.Hi[1] - 1, box.Hi[2] - 1}} {
			if !all.Contains(corner[0], corner[1], corner[2]) {
				return fmt.Errorf("%s holds the point %s, which is outside the grid of %v", b.name(rank, i), pointText(corner), decomp.Size(all.Hi))
			}
		}
	}
	return nil
}

// checkCover returns an error unless the bricks hold each point of a rank's pencil once.
//
// The number of boxes that hold a point is a sum of 1 or -1 for each of their corners that is at or before it
// on all axes. With the pencil's own box counted against them, bricks that fit leave no corner with a weight.
// Otherwise the first that has one is a point at fault. So the time does not grow with the number of points.
func (b *Bricks) checkCover(rank int) error {
	weights := map[[3]int]int{}
	add := func(box decomp.Box, weight int) {
		for which := 0; which < 8 && !box.Empty(); which++ {
			corner, w := box.Lo, weight
			for axis := range corner {
				if which>>axis&1 == 1 {
					corner[axis], w = box.Hi[axis], -w
				}
			}
			if weights[corner] += w; weights[corner] == 0 {
				delete(weights, corner)
			}
		}
	}
	add(b.layout.Box(b.pencil, rank), -1)
	blocks := b.ofPencil(rank)
	for _, block := range blocks {
		add(block.Box, 1)
	}
	if len(weights) == 0 {
		return nil
	}
	first := b.layout.Size
	for corner := range weights {
		if slices.Compare(corner[:], first[:]) < 0 {
			first = corner
		}
	}
	var holders []string
	for owner, boxes := range b.boxes {
		for i, box := range boxes {
			if len(holders) < 2 && box.Contains(first[0], first[1], first[2]) {
				holders = append(holders, b.name(owner, i))
			}
		}
	}
	if holders == nil {
		return fmt.Errorf("the bricks leave a gap: none holds the point %s of the grid of %v", pointText(first), decomp.Size(b.layout.Size))
	}
	return fmt.Errorf("the bricks overlap: %s and %s both hold the point %s; a brick's box does not include its ghosts", holders[0], holders[1], pointText(first))
}

func (b *Bricks) name(rank, brick int) string {
	return fmt.Sprintf("rank %d's brick %d %v", rank, brick, b.boxes[rank][brick])
}

func pointText(p [3]int) string { return fmt.Sprintf("(%d, %d, %d)", p[0], p[1], p[2]) }

// Count returns the number of bricks on all ranks.
func (b *Bricks) Count() (count int) {
	for _, boxes := range b.boxes {
		count += len(boxes)
	}
	return count
}

// Sends cuts rank's source boxes with the destination boxes.
func (b *Bricks) Sends(rank int) []Block {
	if b.toPencil {
		return b.ofBricks(rank)
	}
	return b.ofPencil(rank)
}

// Recvs cuts rank's destination boxes with the source boxes.
func (b *Bricks) Recvs(rank int) []Block {
	if b.toPencil {
		return b.ofPencil(rank)
	}
	return b.ofBricks(rank)
}

// Circle returns 0, since a brick may meet any rank's pencil.
func (*Bricks) Circle(int) int { return 0 }

// ofBricks returns the blocks that lie in rank's bricks.
func (b *Bricks) ofBricks(rank int) (blocks []Block) {
	for i, box := range b.boxes[rank] {
		for peer, part := range b.layout.Owners(b.pencil, box) {
			blocks = append(blocks, b.block(rank, i, peer, part))
		}
	}
	return inMemoryOrder(blocks)
}

// ofPencil returns the blocks that lie in rank's pencil.
func (b *Bricks) ofPencil(rank int) (blocks []Block) {
	own := b.layout.Box(b.pencil, rank)
	for peer, boxes := range b.boxes {
		for i := range boxes {
			if part := own.Intersect(boxes[i]); !part.Empty() {
				blocks = append(blocks, b.block(peer, i, rank, part))
			}
		}
	}
	return inMemoryOrder(blocks)
}

// inMemoryOrder sorts blocks that do not overlap by their first points, which puts those that share rows side by side.
func inMemoryOrder(blocks []Block) []Block {
	slices.SortFunc(blocks, func(a, b Block) int {
		return cmp.Or(a.Box.Lo[2]-b.Box.Lo[2], a.Box.Lo[1]-b.Box.Lo[1], a.Box.Lo[0]-b.Box.Lo[0])
	})
	return blocks
}

// splitsRows reports whether a pattern cuts each row of its source among many blocks, which are best copied together.
func splitsRows(pattern Pattern) bool {
	b, ok := pattern.(*Bricks)
	return ok && !b.toPencil
}

func (b *Bricks) block(brickRank, brick, pencilRank int, box decomp.Box) Block {
	if b.toPencil {
		return Block{Src: brickRank, SrcBrick: brick, Dst: pencilRank, Box: box}
	}
	return Block{Src: pencilRank, Dst: brickRank, DstBrick: brick, Box: box}
}
