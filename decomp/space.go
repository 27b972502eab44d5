package decomp

import (
	"errors"
	"fmt"
	"strings"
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
	// Device is a GPU's memory.
	Device
)

var spaceNames = [...]string{"default", Heap: "heap", Shared: "shared", Device: "device"}

// String returns "heap", "shared", "device" or "default".
func (s Space) String() string {
	if s.check() != nil {
		return fmt.Sprintf("Space(%d)", int(s))
	}
	return spaceNames[s]
}

// MarshalText returns the same text as String.
func (s Space) MarshalText() ([]byte, error) { return []byte(s.String()), s.check() }

// UnmarshalText accepts what String returns, in either case.
func (s *Space) UnmarshalText(text []byte) error {
	for space, name := range spaceNames {
		if strings.EqualFold(strings.TrimSpace(string(text)), name) {
			*s = Space(space)
			return nil
		}
	}
	return fmt.Errorf("decomp: %.40q is not a memory space; use heap, shared or device", text)
}

func (s Space) check() error {
	if s < 0 || s > Device {
		return fmt.Errorf("decomp: %d is not a memory space; use decomp.Heap, decomp.Shared or decomp.Device", int(s))
	}
	return nil
}

func (s Space) supported() error {
	if s == Device {
		return errors.New("decomp: fields in device memory are not supported; use decomp.Heap or decomp.Shared")
	}
	return nil
}
