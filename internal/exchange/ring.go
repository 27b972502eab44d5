package exchange

import (
	"unsafe"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/sharedmem"
)

// A ring is one rank's end of a queue of rows to a node peer, in the sender's part of a segment. It is small
// enough to stay in the caches, so the two copies of a row cost one trip through memory.
//
// Both ends know the length of each row. One that would reach past the buffer's end goes at its start.
type ring struct {
	header *ringHeader
	memory []byte // the sender's part of the segment
	sends  bool
	at     uint64 // bytes that this end has passed, in all rounds
}

// A ringHeader keeps the counters of the two ends on different pairs of cache lines.
type ringHeader struct {
	offset, size int // of the buffer in the sender's part; fixed before the sender first posts
	written      sharedmem.Counter
	_            [112 - sharedmem.CounterBytes]byte
	read         sharedmem.Counter
	_            [128 - sharedmem.CounterBytes]byte
}

// counters returns the one that this end raises, and the other end's.
func (r *ring) counters() (mine, theirs *sharedmem.Counter) {
	if r.sends {
		return &r.header.written, &r.header.read
	}
	return &r.header.read, &r.header.written
}

// ready returns how many rows of that length this end can now copy in one run.
func (r *ring) ready(rowBytes int, s *segment, peer *nodePeer) int {
	size := uint64(r.header.size)
	left := size - r.at%size
	if left < uint64(rowBytes) {
		r.pass(int(left))
		left = size
	}
	_, theirs := r.counters()
	var lead uint64 // how far this end may be ahead of the other
	if r.sends {
		lead = size
	}
	if !s.hasRaised(peer, theirs, max(r.at+uint64(rowBytes), lead)-lead) {
		return 0
	}
	return int(min(theirs.Load()+lead-r.at, left)) / rowBytes
}

// rows returns the place of a part of the band's rows, which starts so many bytes into each.
func (r *ring) rows(band *array.Band, rowBytes, skip int) array.Rows {
	first := &r.memory[r.header.offset+int(r.at%uint64(r.header.size))+skip]
	return array.Rows{Data: unsafe.Pointer(first), Offset: -band.First * rowBytes, Row: rowBytes, Plane: rowBytes * band.PlaneRows}
}

// pass tells the other end that this one is done with so many more bytes.
func (r *ring) pass(bytes int) {
	mine, _ := r.counters()
	r.at += uint64(bytes)
	mine.Add(uint64(bytes))
}
