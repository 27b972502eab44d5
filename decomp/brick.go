package decomp

import (
	"fmt"

	"github.com/pencilfft/pencil/gpu"
	"github.com/pencilfft/pencil/internal/array/backing"
)

// A Pitch says how far apart an array's rows along x are, in values. What lies between them is padding,
// which the library neither reads nor writes. Either may be the larger, as long as no two rows overlap.
type Pitch struct {
	// Row is from a point to the next along y. Zero means a row's length, ghosts included.
	Row int
	// Plane is from a point to the next along z. Zero means Row times the rows in a plane, ghosts included.
	Plane int
}

// Len returns how many values an array with this pitch needs for a box and its ghosts, from
// the first to the last. It is an error if rows would overlap.
func (p Pitch) Len(box Box, ghosts [3]int) (int, error) {
	shape, err := backing.NewShape(box, 1, ghosts, p)
	if err != nil {
		return 0, fmt.Errorf("decomp: %w", err)
	}
	return shape.Len, nil
}

// A Brick describes an array of the caller's that holds any box of a grid, for package transpose to move
// to and from pencils. It is a plain value, and the array may be another in each call.
type Brick[T Elem] struct {
	Box Box
	// Data holds the box and its ghosts as a wrapped field's slice does; see [WrapPitched].
	Data []T
	// Buffer takes the place of Data on a grid in device memory.
	Buffer gpu.Buffer[T]
	// Ghosts is the number of extra cells at each end of x, y and z, which are left alone.
	Ghosts [3]int
	Pitch  Pitch
}

// Index returns the position in Data of the global point (i, j, k). It does not check that the brick holds the point.
func (b *Brick[T]) Index(i, j, k int) int {
	whole := b.Box.grow(b.Ghosts)
	row, plane := backing.Steps(whole.Size(), b.Pitch)
	return i - whole.Lo[0] + (j-whole.Lo[1])*row + (k-whole.Lo[2])*plane
}
