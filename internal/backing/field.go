package backing

import (
	"unsafe"

	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/region"
)

// Storage is the memory under one or more fields.
type Storage struct {
	Bytes  []byte
	Space  int            // a decomp.Space
	Region *region.Region // nil unless the memory is node-shared
	Device *device.Memory // nil unless the memory is a GPU's, whose Bytes the host must not touch
}

// A Shape places a rank's points in an array. All counts are in elements.
type Shape struct {
	Pencil  int
	Lo, Hi  [3]int
	Ghosts  [3]int
	Strides [3]int
	Len     int // ghosts included
}

// Index returns the position in the array of the global point (i, j, k).
func (s *Shape) Index(i, j, k int) int {
	return i - s.Lo[0] + s.Ghosts[0] + (j-s.Lo[1]+s.Ghosts[1])*s.Strides[1] + (k-s.Lo[2]+s.Ghosts[2])*s.Strides[2]
}

// A Field is a typed array at the start of some storage.
type Field[T any] struct {
	grid    *Grid
	shape   Shape
	storage Storage
	data    []T
	closed  bool
	disown  func()
}

// NewField returns a field that holds its storage until it or its grid is closed.
func NewField[T any](g *Grid, shape Shape, storage Storage) *Field[T] {
	f := &Field[T]{grid: g, shape: shape, storage: storage}
	f.data = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(storage.Bytes))), shape.Len)
	// The grid does not list heap fields, so that one that is dropped is collected.
	if storage.Region != nil {
		storage.Region.Hold()
	}
	storage.Device.Hold()
	if storage.Region != nil || storage.Device != nil {
		f.disown = g.own(g.ranks.owned.PushBack, f.Close)
	}
	return f
}

// Grid returns the field's grid.
func (f *Field[T]) Grid() *Grid { return f.grid }

// Shape returns the field's shape, which the caller must not change.
func (f *Field[T]) Shape() *Shape { return &f.shape }

// Storage returns the memory under the field.
func (f *Field[T]) Storage() Storage { return f.storage }

// Data returns the array, which is nil once the field has let go of its storage.
func (f *Field[T]) Data() []T { return f.data }

// Closed reports whether the field or its grid has been closed.
func (f *Field[T]) Closed() bool { return f.closed || f.grid.Closed() }

// Close lets go of the storage.
func (f *Field[T]) Close() error {
	if f.disown != nil {
		f.disown()
	}
	if f.storage.Region != nil {
		f.storage.Region.Close()
	}
	f.storage.Device.Release()
	f.closed, f.data, f.storage = true, nil, Storage{Space: f.storage.Space}
	return nil
}
