package backing

import (
	"runtime"
	"sync/atomic"
	"unsafe"
	"weak"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/team"
)

// Storage is the memory under one or more fields.
type Storage struct {
	Bytes []byte
	Space int // a decomp.Space
	guard.Owner

	id *byte // see guard.Field
}

// A Field is a typed array at the start of some storage.
type Field[T any] struct {
	grid    *Grid
	shape   Shape
	space   int
	storage atomic.Pointer[Storage] // nil once closed
	guard   *guard.Field
	entry   *owned

	// Loop keeps the job of the last loop over the field's rows, so that the next need not allocate one.
	Loop team.Spare
}

// NewField returns a field that holds its storage until it or its grid is closed.
func NewField[T any](g *Grid, shape Shape, storage Storage) *Field[T] {
	if storage.id == nil {
		storage.id = new(byte)
	}
	f := &Field[T]{grid: g, shape: shape, space: storage.Space, guard: &guard.Field{Layout: shape.View, Storage: storage.id}}
	f.storage.Store(&storage)
	storage.Hold()
	if storage.Region != nil || storage.Device != nil {
		f.entry = &owned{grid: g, close: f.Close, atExit: f.outliveRank}
	} else {
		f.entry = weakEntry(f)
	}
	g.own(g.ranks.owned.PushBack, f.entry)
	return f
}

// weakEntry lets the grid close a heap field, and lets the collector have one that is dropped.
func weakEntry[T any](f *Field[T]) *owned {
	field := weak.Make(f)
	entry := &owned{grid: f.grid, close: func() error {
		if f := field.Value(); f != nil {
			return f.Close()
		}
		return nil
	}}
	// The cleanup's pointer is weak too, since the grid may lead back to f through a plan.
	runtime.AddCleanup(f, func(entry weak.Pointer[owned]) {
		if o := entry.Value(); o != nil {
			o.disown()
		}
	}, weak.Make(entry))
	return entry
}

// outliveRank runs as the rank returns, and frees what the collector would not. Shared memory between
// goroutines is Go's, so such a field can still be read, as a heap field can.
func (f *Field[T]) outliveRank() {
	switch s := f.storage.Load(); {
	case s == nil:
	case s.Device != nil:
		_ = f.Close()
	case f.grid.ranks.Private.InProcess() && f.storage.CompareAndSwap(s, &Storage{Bytes: s.Bytes, Space: s.Space, id: s.id}):
		s.Region.Close()
	}
}

// Grid returns the field's grid.
func (f *Field[T]) Grid() *Grid { return f.grid }

// Shape returns the field's shape, which the caller must not change.
func (f *Field[T]) Shape() *Shape { return &f.shape }

// Storage returns the memory under the field, of which a closed field has only the Space.
func (f *Field[T]) Storage() Storage {
	if s := f.storage.Load(); s != nil {
		return *s
	}
	return Storage{Space: f.space}
}

// OnDevice reports whether the field is open and in a GPU's memory.
func (f *Field[T]) OnDevice() bool {
	s := f.storage.Load()
	return s != nil && s.Device != nil
}

// Data returns the array, which is nil once the field has let go of its storage.
func (f *Field[T]) Data() []T {
	s := f.storage.Load()
	if s == nil {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s.Bytes))), f.shape.Len)
}

// Hold returns where the field's box lies, and the owner of that memory, which the caller must
// release. Until then, another goroutine's Close frees nothing. A closed field gives false.
func (f *Field[T]) Hold() (v array.View, owner guard.Owner, open bool) {
	s := f.Storage()
	if v = f.shape.View; f.shape.Len > 0 && s.Bytes != nil {
		v.Data = unsafe.Pointer(&s.Bytes[f.shape.First])
	}
	return v, s.Owner, f.grid.ranks.Table.Hold(f.guard, s.Owner)
}

// Guard returns the field as the rank's table of operations knows it.
func (f *Field[T]) Guard() *guard.Field { return f.guard }

// Closed reports whether the field or its grid has been closed.
func (f *Field[T]) Closed() bool { return f.guard.Closed() || f.grid.Closed() }

// Close lets go of the storage.
func (f *Field[T]) Close() error {
	if f.grid == nil {
		return nil
	}
	f.entry.disown()
	f.grid.ranks.Table.Close(f.guard)
	if s := f.storage.Swap(nil); s != nil {
		s.Release()
	}
	return nil
}

// Check returns an error, which starts with role, if an operation that is under way
// conflicts with reading and writing those parts of an open field.
func (f *Field[T]) Check(role string, reads, writes guard.Parts) error {
	return f.grid.ranks.Table.Check(f.Use(role, reads, writes))
}

// Use describes, for a guard, a call that reads and writes those parts of the field.
func (f *Field[T]) Use(role string, reads, writes guard.Parts) guard.Use {
	bytes := communicator.Bytes(f.Data())
	whole := f.shape.Whole(unsafe.Pointer(unsafe.SliceData(bytes)))
	return guard.Use{Role: role, Bytes: bytes, View: whole, Reads: reads, Writes: writes, Field: f.guard, Owner: f.Storage().Owner}
}
