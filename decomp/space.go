package decomp

import (
	"github.com/pencilfft/pencil/internal/enum"
)

// A Space is the kind of memory that holds a field. The zero Space means the
// default: the grid's space for a field, and Heap for a grid.
type Space int

// The memory spaces.
const (
	// Heap is ordinary Go memory.
	Heap Space = iota + 1
	// Shared is memory that the other ranks of the node can reach, which saves
	// a copy in each exchange between processes.
	Shared
	// Device is a GPU's memory. A grid in this space has its plans run there; see package gpu.
	Device
)

var spaceNames = enum.Names[Space]{
	Package: "decomp", Noun: "a memory space",
	Words: []string{"default", Heap: "heap", Shared: "shared", Device: "device"},
}

// String returns "heap", "shared", "device" or "default".
func (s Space) String() string { return spaceNames.String(s) }

// MarshalText returns the same text as String.
func (s Space) MarshalText() ([]byte, error) { return spaceNames.Marshal(s) }

// UnmarshalText accepts what String returns, in either case.
func (s *Space) UnmarshalText(text []byte) error { return spaceNames.Unmarshal(s, text) }

func (s Space) check() error {
	_, err := s.MarshalText()
	return err
}
