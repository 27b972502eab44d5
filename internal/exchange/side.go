package exchange

import (
	"iter"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/memory"
)

// A side is the far blocks that one rank sends, or those that it receives.
type side struct {
	format
	legs    []leg    // those of one peer are adjacent
	parcels []parcel // in the order in which they travel
}

// A leg is one rank's end of a far block.
type leg struct {
	peer   int
	box    decomp.Box // in this rank's indices
	buffer []byte     // its place, which the wire assigns
	data   []byte     // where it lies in this round: the buffer, or a field
}

// A parcel is a range of a leg's z planes.
type parcel struct {
	*leg
	chunk int
	slab  decomp.Box
}

// cut lists the parcels: the first chunk of every leg, then the second, and so on.
func (s *side) cut(chunks int) {
	for chunk := range chunks {
		for i := range s.legs {
			l := &s.legs[i]
			slab := l.box
			slab.Lo[2], slab.Hi[2] = SlabEnd(l.box, chunk-1, chunks), SlabEnd(l.box, chunk, chunks)
			if !slab.Empty() {
				s.parcels = append(s.parcels, parcel{l, chunk, slab})
			}
		}
	}
}

// SlabEnd returns the z at which one of a box's chunks, numbered from 0, ends.
func SlabEnd(box decomp.Box, chunk, chunks int) int {
	return box.Lo[2] + (box.Hi[2]-box.Lo[2])*(chunk+1)/chunks
}

// payload returns a parcel's bytes.
func (s *side) payload(p parcel) []byte {
	before := p.box
	before.Hi[2] = p.slab.Lo[2]
	return p.data[s.bytes(before):][:s.bytes(p.slab)]
}

// piece returns a leg's place in the buffer.
func (s *side) piece(l *leg) Piece { return s.packed(l.box, l.buffer) }

// byPeer yields the legs of one peer at a time.
func (s *side) byPeer() iter.Seq[[]leg] {
	return func(yield func([]leg) bool) {
		for first, end := 0, 0; first < len(s.legs); first = end {
			for end < len(s.legs) && s.legs[end].peer == s.legs[first].peer {
				end++
			}
			if !yield(s.legs[first:end]) {
				return
			}
		}
	}
}

// length returns the bytes in some legs.
func (s *side) length(legs []leg) int {
	total := 0
	for _, l := range legs {
		total += s.bytes(l.box)
	}
	return total
}

// lay places legs back to back at the start of buffer.
func (s *side) lay(legs []leg, buffer []byte) {
	for i := range legs {
		n := s.bytes(legs[i].box)
		legs[i].buffer, legs[i].data, buffer = buffer[:n], buffer[:n], buffer[n:]
	}
}

// bufferBytes returns the size of the buffer that place needs.
func (s *side) bufferBytes() int {
	total := 0
	for legs := range s.byPeer() {
		total += aligned(s.length(legs))
	}
	return total
}

// place lays all legs out in buffer, each peer's from the start of a cache line.
func (s *side) place(buffer []byte) {
	for legs := range s.byPeer() {
		s.lay(legs, buffer)
		buffer = buffer[aligned(s.length(legs)):]
	}
}

// borrow points the legs at the field itself if each is contiguous there and is
// its peer's only one, and otherwise at their buffers. It reports which.
func (s *side) borrow(fields []Array) bool {
	usable := len(fields) == 1
	for i := 0; usable && i < len(s.legs); i++ {
		l := &s.legs[i]
		usable = fields[0].view(l.box.Lo, 0).Contiguous(s.shape(l.box)) && (i == 0 || l.peer != s.legs[i-1].peer)
	}
	for i := range s.legs {
		l := &s.legs[i]
		if l.data = l.buffer; usable {
			l.data = unsafe.Slice((*byte)(fields[0].At(l.box.Lo, 0)), len(l.buffer))
		}
	}
	return usable
}

// giveBack forgets a borrowed field.
func (s *side) giveBack() { s.borrow(nil) }

func aligned(bytes int) int { return memory.RoundUp(bytes, memory.Alignment) }

// offsetIn returns how far into whole its part starts.
func offsetIn(whole, part []byte) int {
	return int(uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(whole))))
}
