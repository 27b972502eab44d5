package decomp

import "fmt"

// A Box is the points (i, j, k) from Lo up to, but not including, Hi.
// It may be empty. It is a plain value, which goroutines may share.
type Box struct{ Lo, Hi [3]int }

// Size returns the number of points along each axis.
func (b Box) Size() [3]int {
	return [3]int{max(b.Hi[0]-b.Lo[0], 0), max(b.Hi[1]-b.Lo[1], 0), max(b.Hi[2]-b.Lo[2], 0)}
}

// Len returns the number of points.
func (b Box) Len() int {
	n := b.Size()
	return n[0] * n[1] * n[2]
}

// Empty reports whether the box holds no point.
func (b Box) Empty() bool {
	return b.Hi[0] <= b.Lo[0] || b.Hi[1] <= b.Lo[1] || b.Hi[2] <= b.Lo[2]
}

// Contains reports whether the box holds the point (i, j, k).
func (b Box) Contains(i, j, k int) bool {
	return b.Lo[0] <= i && i < b.Hi[0] && b.Lo[1] <= j && j < b.Hi[1] && b.Lo[2] <= k && k < b.Hi[2]
}

// Intersect returns the points that are in both boxes, or the zero Box if there are none.
func (b Box) Intersect(other Box) Box {
	for axis := range b.Lo {
		b.Lo[axis] = max(b.Lo[axis], other.Lo[axis])
		b.Hi[axis] = min(b.Hi[axis], other.Hi[axis])
	}
	if b.Empty() {
		return Box{}
	}
	return b
}

// String formats the box like slice bounds: [0:17, 6:13, 3:7].
func (b Box) String() string {
	return fmt.Sprintf("[%d:%d, %d:%d, %d:%d]", b.Lo[0], b.Hi[0], b.Lo[1], b.Hi[1], b.Lo[2], b.Hi[2])
}

func (b Box) grow(by [3]int) Box {
	for axis, n := range by {
		b.Lo[axis] -= n
		b.Hi[axis] += n
	}
	return b
}
