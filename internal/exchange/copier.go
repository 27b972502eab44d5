package exchange

import (
	"cmp"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/team"
)

const (
	// sliceBytes is what one thread copies between two polls of the transport.
	sliceBytes = 1 << 20
	// sliceCopies bounds the blocks in a slice.
	sliceCopies = 64
	// threadBytes is the least work that repays waking another thread.
	threadBytes = 128 << 10
)

// A place is one end of a copy: a batch of fields, or else a buffer.
type place struct {
	fields []access.Field
	buffer array.View
	box    decomp.Box
}

func (f format) inFields(fields []access.Field, brick int, box decomp.Box) place {
	return place{fields: f.brick(fields, brick), box: box}
}

func inBuffer(buffer array.View, box decomp.Box) place { return place{buffer: buffer, box: box} }

// view returns a range of the z planes of one field's block.
func (p *place) view(field, first, planes int) array.View {
	box := p.box
	box.Lo[2], box.Hi[2] = box.Lo[2]+first, box.Lo[2]+first+planes
	if p.fields != nil {
		return p.fields[field].Part(box, 0)
	}
	return p.buffer.Part(box, field)
}

// continues reports whether p holds the next part along x of another place's rows, in fields.
func (p *place) continues(before *place) bool {
	next := before.box
	next.Lo[0], next.Hi[0] = before.box.Hi[0], p.box.Hi[0]
	return p.fields != nil && p.box == next
}

// A cursor says how far a list of blocks has been copied: up to a plane of some blocks that are copied together.
type cursor struct{ block, blocks, plane int }

// A locator gives a block's ends, or says that it is not ready. Empty ends mean that it needs no copy.
type locator func(block int) (dst, src place, ready bool)

// A copier copies lists of blocks in slices of bounded size, so that the transport is polled often.
type copier struct {
	format
	stores array.Stores
	// together is the most blocks that share rows of their source and are copied as one; see [array.SplitShare].
	together int
	team     *team.Team      // nil while the caller needs the other cores
	copies   [][2]array.View // each a destination and its source
	ends     []int           // in copies, of each set that is copied as one
}

func newCopier(f format, totalBytes int, splitsRows bool) copier {
	c := copier{format: f, stores: array.StoresFor(totalBytes), together: 1}
	if splitsRows {
		c.together = max(array.MostSplit/f.batch, 1)
	}
	most := sliceCopies + c.together*f.batch
	c.copies, c.ends = make([][2]array.View, 0, most), make([]int, 0, most)
	return c
}

// advance copies the next slice of a list of count blocks, and reports whether it got anywhere.
func (c *copier) advance(at *cursor, count int, locate locator) bool {
	start, budget, bytes := *at, sliceBytes*c.team.Threads(), 0
	for at.block < count && bytes < budget && len(c.copies) < sliceCopies {
		dst, src, ready := locate(at.block)
		if !ready {
			break
		}
		var size [3]int
		at.blocks, size = c.span(at, count, locate, src)
		left, planes := size[2]-at.plane, 0
		if left > 0 {
			planeBytes := size[0] * size[1] * c.elemSize * c.batch
			planes = min(left, number.CeilDiv(budget-bytes, planeBytes))
			for field := range c.batch {
				for block := range at.blocks {
					if c.together > 1 { // a place lasts only until the next is located
						dst, src, _ = locate(at.block + block)
					}
					c.copies = append(c.copies, [2]array.View{dst.view(field, at.plane, planes), src.view(field, at.plane, planes)})
				}
				c.ends = append(c.ends, len(c.copies))
			}
			bytes += planes * planeBytes
		}
		if at.plane += planes; planes == left {
			*at = cursor{block: at.block + at.blocks}
		}
	}
	if bytes >= 2*threadBytes {
		c.team.Run(c)
	} else {
		c.Work(0, 1)
	}
	clear(c.copies)
	c.copies, c.ends = c.copies[:0], c.ends[:0]
	return *at != start
}

// span returns how many blocks are copied together from the cursor's on, whose source is given, and their size together.
// Once they have been begun, no other joins them.
func (c *copier) span(at *cursor, count int, locate locator, last place) (blocks int, size [3]int) {
	size = last.box.Size()
	for blocks = 1; blocks < min(cmp.Or(at.blocks, c.together), count-at.block) && last.fields != nil; blocks++ {
		_, next, ready := locate(at.block + blocks)
		if !ready || !next.continues(&last) {
			break
		}
		size[0], last = size[0]+next.box.Size()[0], next
	}
	return blocks, size
}

// Work does one thread's share of the slice.
func (c *copier) Work(worker, workers int) {
	first := 0
	for _, end := range c.ends {
		array.SplitShare(c.copies[first:end], c.stores, worker, workers)
		first = end
	}
}
