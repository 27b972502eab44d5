package array

import (
	"unsafe"

	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/team"
)

// Stores says whether a copy leaves its result in the cache.
type Stores int

const (
	// Auto is StoresFor the block's own size.
	Auto Stores = iota
	// Cached suits a result that is read again before the cache has turned over.
	Cached
	// Streaming writes past the cache where the processor can, which saves
	// reading the destination first. The stores are fenced before the copy returns.
	Streaming
)

// streamingBytes is roughly a core's share of the last cache.
const streamingBytes = 4 << 20

// StoresFor picks the stores for an operation that writes so many bytes, in one block or many.
func StoresFor(bytes int) Stores {
	if bytes >= streamingBytes {
		return Streaming
	}
	return Cached
}

// Copy copies the first field of src to that of dst, whose box has the same size. They must not overlap.
func Copy(dst, src View, stores Stores) { CopyShare(dst, src, stores, 0, 1) }

// CopyShare does one worker's even share of a Copy.
func CopyShare(dst, src View, stores Stores, worker, workers int) {
	if src.Bytes() == 0 {
		return
	}
	if stores == Auto {
		stores = StoresFor(src.Bytes())
	}
	n := src.Size()
	b := block{
		cursor{dst.Data, dst.Stride[1], dst.Stride[2]}, cursor{src.Data, src.Stride[1], src.Stride[2]},
		extent{n[0] * src.Stride[0], n[1], n[2]},
	}
	b.merge()
	if workers > 1 && !b.narrow(worker, workers) {
		return
	}
	b.store(stores)
}

// MostSplit is the most copies that SplitShare takes.
const MostSplit = 64

// SplitShare does one worker's share of copies, each a destination and its source, whose boxes continue
// each other along x, and whose sources as a rule are one array. Streamed copies go as a [Band].
func SplitShare(copies [][2]View, stores Stores, worker, workers int) {
	if len(copies) == 1 || stores != Streaming {
		for i := range copies {
			CopyShare(copies[i][0], copies[i][1], stores, worker, workers)
		}
		return
	}
	var parts [MostSplit]Part
	for i := range copies {
		dst, src := &copies[i][0], &copies[i][1]
		parts[i] = Part{dst.Rows(&dst.Box), src.Rows(&src.Box), src.Size()[0] * src.Stride[0], stores}
	}
	size := copies[0][1].Size()
	CopyBands(Band{Parts: parts[:len(copies)], PlaneRows: size[1], End: size[1] * size[2]}, Band{}, worker, workers)
}

// A block is one copy as its loops see it: rows of bytes, whatever values they hold.
type block struct {
	dst, src cursor
	extent
}

type extent struct{ Bytes, Rows, Planes int }

// A cursor steps through one side of a block.
type cursor struct {
	Ptr        unsafe.Pointer
	Row, Plane int // in bytes
}

// At returns the cursor so many bytes, rows and planes further on.
func (c cursor) At(bytes, rows, planes int) cursor {
	c.Ptr = unsafe.Add(c.Ptr, bytes+rows*c.Row+planes*c.Plane)
	return c
}

func (b *block) store(stores Stores) {
	if stores == Streaming {
		b.stream()
	} else {
		b.copy()
	}
}

// merge joins planes, then rows, that are adjacent in both arrays.
func (b *block) merge() {
	if b.Rows == 1 {
		b.dst.Row, b.src.Row = b.dst.Plane, b.src.Plane
	}
	if b.dst.Plane == b.Rows*b.dst.Row && b.src.Plane == b.Rows*b.src.Row {
		b.Rows, b.Planes = b.Rows*b.Planes, 1
	}
	if b.dst.Row == b.Bytes && b.src.Row == b.Bytes {
		b.extent = extent{b.Bytes * b.Rows, b.Planes, 1}
		b.dst.Row, b.src.Row = b.dst.Plane, b.src.Plane
	}
}

const cacheLine = 64

// narrow cuts the block down to a worker's share, and reports whether there is one.
// It splits the slowest axis that is long enough to divide evenly.
func (b *block) narrow(worker, workers int) bool {
	var skip extent
	var end int
	lines := number.CeilDiv(b.Bytes, cacheLine)
	switch enough := min(8*workers, max(b.Planes, b.Rows, lines)); {
	case b.Planes >= enough:
		skip.Planes, end = team.Share(b.Planes, worker, workers)
		b.Planes = end - skip.Planes
	case b.Rows >= enough:
		skip.Rows, end = team.Share(b.Rows, worker, workers)
		b.Rows = end - skip.Rows
	default:
		first, end := team.Share(lines, worker, workers)
		skip.Bytes = first * cacheLine
		b.Bytes = min(end*cacheLine, b.Bytes) - skip.Bytes
	}
	if min(b.Bytes, b.Rows, b.Planes) <= 0 {
		return false
	}
	b.dst = b.dst.At(skip.Bytes, skip.Rows, skip.Planes)
	b.src = b.src.At(skip.Bytes, skip.Rows, skip.Planes)
	return true
}
