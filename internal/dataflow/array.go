// Package dataflow plans a computation on several distributed real fields as a
// fixed list of passes and transposes, and runs it without allocating.
//
// Each task waits only for the transposes that touch its own arrays, so the order
// of the list alone decides what overlaps. Passes along x and y that follow each
// other make one trip through memory, a plane at a time. A move between pencils
// that have the same boxes costs nothing, and arrays that are not needed at the
// same time share storage.
package dataflow

import (
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/transpose"
)

// An Array is one rank's part of a field, or a plane that poses as all of it.
type Array[T decomp.Real] struct {
	Size   [3]int
	Pencil decomp.Pencil
	Box    decomp.Box

	store  *store[T]
	planes [][]T // one for each thread, if there is no store
	pitch  int   // from one row to the next
}

// A store is the memory of an array, and later of others.
type store[T decomp.Real] struct {
	field *decomp.Field[T]
	data  unsafe.Pointer
	users int // while a sequence is being written

	request transpose.Request // the last transpose to touch it
	filling bool              // that transpose writes to it
}

// settle waits until the store can be read, or written.
func (s *store[T]) settle(write bool) error {
	if !write && !s.filling {
		return nil
	}
	request := s.request
	s.request, s.filling = transpose.Request{}, false
	return request.Wait()
}

func (a *Array[T]) piece(worker int) exchange.Piece {
	elem := int(unsafe.Sizeof(T(0)))
	if a.store == nil {
		return exchange.Piece{Box: a.Box, Data: unsafe.Pointer(unsafe.SliceData(a.planes[worker])), Stride: [3]int{elem, a.pitch * elem, 0}}
	}
	return exchange.Piece{Box: a.Box, Data: a.store.data, Stride: [3]int{elem, a.pitch * elem, a.pitch * elem * a.Box.Size()[1]}}
}

// Row returns the box's values along x at the global (j, k), for a function that
// was given to [Flow.EachPlane].
func (a *Array[T]) Row(worker, j, k int) []T {
	n := a.Box.Hi[0] - a.Box.Lo[0]
	if j -= a.Box.Lo[1]; a.store == nil {
		return a.planes[worker][j*a.pitch:][:n]
	}
	row := j + (k-a.Box.Lo[2])*(a.Box.Hi[1]-a.Box.Lo[1])
	return unsafe.Slice((*T)(unsafe.Add(a.store.data, row*n*int(unsafe.Sizeof(T(0))))), n)
}
