package main

// #include "exports.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fieldio"
	"github.com/pencilfft/pencil/transpose"
)

// A field is a pencil_field that has been checked.
type field struct {
	grid   *grid
	pencil decomp.Pencil
	elem   elemType
	ghosts [3]int
	pitch  decomp.Pitch
	data   unsafe.Pointer
}

// An elemType does the work that depends on a pencil_type.
type elemType interface {
	fmt.Stringer
	size() int
	newTranspose(g *grid, from, to decomp.Pencil) (plan, error)
	transpose(p plan, dst, src field, blocking bool) (transpose.Request, error)
	newHalo(like field, periodic [3]bool) (plan, error)
	halo(p plan, f field, blocking bool) (transpose.Request, error)
	write(path string, f field) error
	read(f field, path string, cfg fieldio.Config) error
	copy(dst, src field) error
	newBricks(g *grid, pencil decomp.Pencil, like []C.const_brick) (*bricksPlan, error)
}

// elem is the elemType for T.
type elem[T decomp.Elem] struct{}

func (elem[T]) String() string { return fmt.Sprintf("%T", T(0)) }

func (elem[T]) size() int { return int(unsafe.Sizeof(T(0))) }

var elemTypes = [...]elemType{
	C.PENCIL_FLOAT: elem[float32]{}, C.PENCIL_FLOAT_COMPLEX: elem[complex64]{},
	C.PENCIL_DOUBLE: elem[float64]{}, C.PENCIL_DOUBLE_COMPLEX: elem[complex128]{},
}

// count returns the number of values in the field's array, from the first ghost or point to the last.
func (f field) count() int {
	n, _ := f.pitch.Len(f.grid.Box(f.pencil), f.ghosts) // shapeOf has checked them
	return min(n, math.MaxInt/32)                       // whose bytes can be counted
}

func (f field) bytes() []byte { return unsafe.Slice((*byte)(f.data), f.count()*f.elem.size()) }

// shapeOf checks all of a pencil_field but its array.
func shapeOf(c *C.const_field) (field, error) {
	g, gridErr := lookUp[*grid]("field's grid", c.grid.id)
	pencil, pencilErr := axisOf(c.pencil)
	switch err := cmp.Or(gridErr, pencilErr); {
	case err != nil:
		return field{}, err
	case c._type < C.PENCIL_FLOAT || c._type > C.PENCIL_DOUBLE_COMPLEX:
		return field{}, fmt.Errorf("pencil: a field's type is %d; use a pencil_type, such as PENCIL_DOUBLE", c._type)
	case min(c.ghosts[0], c.ghosts[1], c.ghosts[2]) < 0:
		return field{}, fmt.Errorf("pencil: a field's ghosts are %v; none may be negative", c.ghosts)
	}
	f := field{grid: g, pencil: pencil, elem: elemTypes[c._type], ghosts: ints(c.ghosts), pitch: pitchOf(c.pitch)}
	_, err := f.pitch.Len(g.Box(pencil), f.ghosts)
	return f, err
}

// pitchOf leaves one that is too long for the library to refuse.
func pitchOf(c [2]C.size_t) decomp.Pitch {
	return decomp.Pitch{Row: int(min(c[0], math.MaxInt)), Plane: int(min(c[1], math.MaxInt))}
}

// maxFields bounds the arrays that a family remembers, for programs whose arrays keep moving.
const maxFields = 4096

// fieldOf checks a pencil_field. The role names it in errors. A call checks all its
// fields before it wraps any, since this may close those wrapped earlier.
func fieldOf(role string, c *C.const_field) (field, error) {
	f, err := shapeOf(c)
	if err != nil {
		return f, err
	}
	switch n, pitched := f.count(), f.pitch != (decomp.Pitch{}); {
	case pitched && c.count < C.size_t(n):
		return f, fmt.Errorf("pencil: %s has %d values, but rank %d's %v pencil of %v with ghosts %v and pitch %v needs at least %d",
			role, c.count, f.grid.Comm().Rank(), f.pencil, decomp.Size(f.grid.Box(f.pencil).Size()), f.ghosts, c.pitch, n)
	case !pitched && c.count != C.size_t(n):
		return f, fmt.Errorf("pencil: %s has %d values, but rank %d's %v pencil of %v with ghosts %v needs %d",
			role, c.count, f.grid.Comm().Rank(), f.pencil, decomp.Size(f.grid.Box(f.pencil).Size()), f.ghosts, n)
	case n > 0 && c.data == nil:
		return f, fmt.Errorf("pencil: the data of %s is null", role)
	case n > 0:
		f.data = c.data
	}
	if len(f.grid.family.fields) > maxFields {
		f.grid.family.forget(func(field) bool { return true })
	}
	return f, nil
}

func fieldsOf(dst, src *C.const_field) (field, field, error) {
	to, dstErr := fieldOf("the destination", dst)
	from, srcErr := fieldOf("the source", src)
	return to, from, cmp.Or(dstErr, srcErr)
}

// runApart calls move with src, or with a copy of it if it overlaps dst. Programs written
// for 2DECOMP&FFT may pass one array as both, since that packs the whole source first.
func runApart(move func(dst, src field) error, dst, src field) error {
	to, from := uintptr(dst.data), uintptr(src.data)
	if to < from+uintptr(len(src.bytes())) && from < to+uintptr(len(dst.bytes())) {
		given := src
		src.pitch = decomp.Pitch{}
		src.data = heapArray(src)
		defer src.grid.family.forget(func(f field) bool { return f == src })
		if err := src.elem.copy(src, given); err != nil {
			return err
		}
	}
	return move(dst, src)
}

func (elem[T]) copy(dst, src field) error { return onFields(decomp.Copy[T])(dst, src) }

func heapArray(like field) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(make([]float64, like.count()*like.elem.size()/8+1)))
}

// wrap returns f as the library's plans take it. That is only an address and a shape,
// so it stays right if the program frees the array and later has another one there.
func wrap[T decomp.Elem](f field) (wrapped *decomp.Field[T], err error) {
	family := f.grid.family
	if known, ok := family.fields[f].(*decomp.Field[T]); ok {
		return known, nil
	}
	if _, ok := f.elem.(elem[T]); !ok {
		return nil, fmt.Errorf("pencil: a field holds %v values where %v ones are needed", f.elem, elem[T]{})
	}
	if shared := family.shared[f.data]; shared != nil && f.pitch == (decomp.Pitch{}) {
		wrapped, err = decomp.Alias[T](f.grid.Grid, f.pencil, shared, f.ghosts)
	} else {
		wrapped, err = decomp.WrapPitched(f.grid.Grid, f.pencil, unsafe.Slice((*T)(f.data), f.count()), f.ghosts, f.pitch)
	}
	if err == nil {
		family.fields[f] = wrapped
	}
	return wrapped, err
}

func wrapBoth[D, S decomp.Elem](dst, src field) (*decomp.Field[D], *decomp.Field[S], error) {
	to, dstErr := wrap[D](dst)
	from, srcErr := wrap[S](src)
	return to, from, cmp.Or(dstErr, srcErr)
}

// forget closes some of the wrapped fields. Operations that have started on them go on.
func (f *family) forget(which func(field) bool) {
	for key, wrapped := range f.fields {
		if which(key) {
			_ = wrapped.Close() // which cannot fail for host memory
			delete(f.fields, key)
		}
	}
}

// withField is call for a body that works on one field.
func withField(c *C.const_field, body func(field) error) C.outcome {
	return call(func() error {
		f, err := fieldOf("the field", c)
		if err != nil {
			return err
		}
		return body(f)
	})
}
