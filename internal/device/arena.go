package device

import "unsafe"

// An Arena holds device memory that is all freed together, such as a plan's tables and scratch.
// After a failure its calls do nothing and return nil, so a sequence of them needs one check.
// One goroutine at a time may use it.
type Arena struct {
	// Err is the first failure. The owner may put its own here, to stop the arena too.
	Err error

	stream   *Stream
	memories []*Memory
	bytes    int
}

// NewArena returns an empty arena that uploads on s.
func NewArena(s *Stream) *Arena { return &Arena{stream: s} }

// Alloc returns uninitialized memory.
func (a *Arena) Alloc(bytes int) []byte { return a.add((*Rank).Alloc, bytes) }

// AllocZeroed returns memory that any stream finds zeroed.
func (a *Arena) AllocZeroed(bytes int) []byte { return a.add((*Rank).AllocZeroed, bytes) }

func (a *Arena) add(alloc func(*Rank, int) (*Memory, error), bytes int) []byte {
	if a.Err != nil {
		return nil
	}
	m, err := alloc(a.stream.Rank(), bytes)
	if a.Err = err; err != nil {
		return nil
	}
	a.memories, a.bytes = append(a.memories, m), a.bytes+bytes
	return m.Bytes()
}

// Upload returns the address of a copy of a table.
func (a *Arena) Upload(table []byte) unsafe.Pointer {
	memory := a.Alloc(len(table))
	if a.Err == nil {
		a.Err = a.stream.CopyNow(memory, table)
	}
	return Address(memory)
}

// Bytes returns the size of all that has been allocated. Release leaves it alone, so the two may overlap.
func (a *Arena) Bytes() int { return a.bytes }

// Release frees it all, after the card's queued work. It may be repeated, and does nothing to a nil *Arena.
func (a *Arena) Release() {
	if a == nil {
		return
	}
	for _, m := range a.memories {
		m.Release()
	}
	a.memories = nil
}
