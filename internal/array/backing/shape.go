package backing

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/memory"
)

// The most ghosts and the longest pitch, which are decomp's MaxExtent and MaxPoints.
const maxGhosts, maxPitch = 1 << 30, 1 << 48

// A Pitch is the values from one row of an array to the next, and from one plane to the next.
// It and decomp.Pitch can be assigned to each other.
type Pitch = struct{ Row, Plane int }

// A Shape says where a box lies in its array, which also holds the ghosts and any padding.
type Shape struct {
	array.View     // without its address
	First      int // bytes before the box's first point
	Len        int // values from the array's first ghost or point to its last
	Pencil     int // of a field
	Ghosts     [3]int
	Pitch      Pitch // as it was given
}

// NewShape returns the shape of an array of a box and its ghosts. A pitch of zero leaves no gap.
func NewShape(box array.Box, elemSize int, ghosts [3]int, pitch Pitch) (Shape, error) {
	if min(ghosts[0], ghosts[1], ghosts[2]) < 0 || max(ghosts[0], ghosts[1], ghosts[2]) > maxGhosts {
		return Shape{}, fmt.Errorf("ghosts %v: each must be from 0 to %d", ghosts, maxGhosts)
	}
	if min(pitch.Row, pitch.Plane) < 0 || max(pitch.Row, pitch.Plane) > maxPitch {
		return Shape{}, fmt.Errorf("pitch %+v: each must be from 1 to %d values, or 0 for no gap", pitch, maxPitch)
	}
	s := Shape{View: array.View{Box: box}, Ghosts: ghosts, Pitch: pitch}
	n := s.Whole(nil).Size()
	row, plane := Steps(n, pitch)
	s.Stride = [3]int{elemSize, memory.Product(row, elemSize), memory.Product(plane, elemSize)}
	s.First = ghosts[0]*s.Stride[0] + ghosts[1]*s.Stride[1] + ghosts[2]*s.Stride[2]
	if min(n[0], n[1], n[2]) == 0 {
		return s, nil
	}
	alongY, alongZ := memory.Sum(memory.Product(n[1]-1, row), n[0]), memory.Sum(memory.Product(n[2]-1, plane), n[0])
	switch {
	case row < n[0]:
		return Shape{}, fmt.Errorf("a row pitch of %d is less than a row's %d values, ghosts included", row, n[0])
	case plane < alongY && (plane < n[0] || row < alongZ):
		return Shape{}, fmt.Errorf("a plane pitch of %d is less than the %d values that %d rows take at a row pitch of %d, ghosts included",
			plane, alongY, n[1], row)
	}
	s.Len = memory.Sum(alongY, alongZ-n[0])
	return s, nil
}

// Steps returns a pitch with its zeros filled in, for an array of that size with its ghosts.
func Steps(size [3]int, pitch Pitch) (row, plane int) {
	row = cmp.Or(pitch.Row, size[0])
	return row, cmp.Or(pitch.Plane, memory.Product(row, size[1]))
}

// Whole returns the view of the box and its ghosts, in an array that starts at data.
func (s *Shape) Whole(data unsafe.Pointer) array.View {
	v := s.Grown(s.Ghosts)
	v.Data = data
	return v
}

// CheckLen returns an error, which has no subject, unless an array of so many values has the shape.
// With a pitch it may be longer, since it may be part of another.
func (s *Shape) CheckLen(values int, owner func() string) error {
	switch pitched := s.Pitch != (Pitch{}); {
	case values == s.Len || pitched && values > s.Len:
		return nil
	case pitched:
		return fmt.Errorf("has %d values, but %s with ghosts %v and pitch %+v needs at least %d", values, owner(), s.Ghosts, s.Pitch, s.Len)
	}
	return fmt.Errorf("has %d values, but %s with ghosts %v needs %d", values, owner(), s.Ghosts, s.Len)
}
