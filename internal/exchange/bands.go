package exchange

import (
	"cmp"
	"slices"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
)

// bandBytes is the length of the stretches of x in which the blocks of one band start. It keeps their number within what the caches can follow.
const bandBytes = 2048

// A bandList is blocks between bricks and a pencil, which it copies band by band; see [array.Band].
// Which band a block is in follows from its box alone, so the two ends of a ring agree on the order of its rows.
type bandList struct {
	blocks []linkedBlock // sorted by band, and then along x
	ends   []int         // in blocks, of each band

	// The current band, and the field of the batch. The parts are those that this rank copies, once they are located.
	index, field int
	band         array.Band
	rows         int
	rowBytes     int
	ringed       []ringedPart
	links        []*link // those with a ring
}

// A linkedBlock is a block and the way to its other end.
type linkedBlock struct {
	box   array.Box
	brick int
	link  *link
}

// A ringedPart is a part that has one end in a ring, so many bytes into each row there.
type ringedPart struct {
	end  *array.Rows
	link *link
	skip int
}

func compareBands(a, b *array.Box, elemSize int) int {
	return cmp.Or(a.Lo[2]-b.Lo[2], a.Lo[1]-b.Lo[1], a.Hi[2]-b.Hi[2], a.Hi[1]-b.Hi[1], a.Lo[0]*elemSize/bandBytes-b.Lo[0]*elemSize/bandBytes)
}

// sort finds the bands, and makes room for the largest.
func (l *bandList) sort(elemSize int) {
	slices.SortFunc(l.blocks, func(a, b linkedBlock) int {
		return cmp.Or(compareBands(&a.box, &b.box, elemSize), a.box.Lo[0]-b.box.Lo[0])
	})
	first, most := 0, 0
	for end := 1; end <= len(l.blocks); end++ {
		if end == len(l.blocks) || compareBands(&l.blocks[first].box, &l.blocks[end].box, elemSize) != 0 {
			l.ends, most, first = append(l.ends, end), max(most, end-first), end
		}
	}
	l.band.Parts, l.ringed, l.links = make([]array.Part, 0, most), make([]ringedPart, 0, most), make([]*link, 0, most)
}

func (l *bandList) blocksOf(band int) []linkedBlock {
	if band == 0 {
		return l.blocks[:l.ends[0]]
	}
	return l.blocks[l.ends[band-1]:l.ends[band]]
}

func (l *bandList) finished() bool { return l.index == len(l.ends) }

// locate finds the parts of the current band.
func (l *bandList) locate(n *nearBricks) {
	blocks := l.blocksOf(l.index)
	box := &blocks[0].box
	l.band.PlaneRows, l.band.First, l.band.End, l.rowBytes = box.Hi[1]-box.Lo[1], 0, 0, 0
	l.rows = l.band.PlaneRows * (box.Hi[2] - box.Lo[2])
	for i := range blocks {
		b := &blocks[i]
		to := b.link
		if to.way != staged && !to.direct {
			continue
		}
		l.band.Parts = append(l.band.Parts, array.Part{Bytes: (b.box.Hi[0] - b.box.Lo[0]) * n.elemSize, Stores: n.copier.stores})
		part := &l.band.Parts[len(l.band.Parts)-1]
		l.rowBytes += part.Bytes
		inBrick, inPencil := &part.Dst, &part.Src
		if n.toPencil {
			inBrick, inPencil = inPencil, inBrick
		}
		l.place(inBrick, b, part.Bytes, to.bricks, b.brick*n.batch+l.field)
		l.place(inPencil, b, part.Bytes, to.pencil, l.field)
		if to.way == staged && to.ring.sends {
			part.Stores = n.stores.current()
		}
	}
}

// place sets one end of a part to a block's rows in one of the arrays or, if there are none, in its ring.
func (l *bandList) place(end *array.Rows, b *linkedBlock, rowBytes int, arrays []access.Field, index int) {
	if arrays != nil {
		*end = arrays[index].Rows(&b.box)
		return
	}
	if b.link.rowBytes == 0 {
		l.links = append(l.links, b.link)
	}
	l.ringed = append(l.ringed, ringedPart{end, b.link, b.link.rowBytes})
	b.link.rowBytes += rowBytes
}

// take sets the band's range to the next rows that can be copied now, up to about so many bytes, and returns their size.
func (l *bandList) take(n *nearBricks, bytes int) int {
	for len(l.band.Parts) == 0 {
		if l.finished() {
			return 0
		}
		if l.locate(n); len(l.band.Parts) == 0 {
			l.index++
		}
	}
	rows := min(l.rows-l.band.First, (bytes-1)/l.rowBytes+1)
	for _, link := range l.links {
		rows = min(rows, link.ring.ready(link.rowBytes, n.segment, link.peer))
	}
	if l.band.End += rows; rows > 0 {
		for _, p := range l.ringed {
			*p.end = p.link.ring.rows(&l.band, p.link.rowBytes, p.skip)
		}
	}
	return rows * l.rowBytes
}

// copied moves past the rows that were taken.
func (l *bandList) copied(batch int) {
	if l.band.First == l.band.End {
		return
	}
	for _, link := range l.links {
		link.ring.pass((l.band.End - l.band.First) * link.rowBytes)
	}
	if l.band.First = l.band.End; l.band.End < l.rows {
		return
	}
	for _, link := range l.links {
		link.rowBytes = 0
	}
	clear(l.band.Parts) // for the collector
	l.band.Parts, l.ringed, l.links = l.band.Parts[:0], l.ringed[:0], l.links[:0]
	if l.field++; l.field == batch {
		l.index, l.field = l.index+1, 0
	}
}
