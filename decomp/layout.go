package decomp

import (
	"fmt"
	"iter"
)

// Limits on a layout. Anything larger is refused.
const (
	MaxExtent = 1 << 30 // points along one axis
	MaxPoints = 1 << 48 // points in all
	MaxRanks  = 1 << 24
)

// A Layout says which box each rank owns in each pencil. It needs no running
// ranks. It is a plain value, which goroutines may share.
//
// Its methods expect values that [NewLayout] accepts.
type Layout struct {
	Size  [3]int // global points along x, y and z
	Procs [2]int // rows and columns of the process grid
}

// NewLayout checks a size and a process grid against a number of ranks.
//
// If procs is zero, it picks the grid: one that leaves the fewest ranks empty,
// and of those 1 x ranks unless another is much better balanced. If only one of
// its counts is zero, that one follows from the other.
func NewLayout(size [3]int, procs [2]int, ranks int) (Layout, error) {
	if err := checkSize(size); err != nil {
		return Layout{}, err
	}
	if ranks < 1 || ranks > MaxRanks {
		return Layout{}, fmt.Errorf("decomp: %d ranks: the count must be from 1 to %d", ranks, MaxRanks)
	}
	if procs == [2]int{} {
		return Layout{size, chooseProcs(size, ranks)}, nil
	}
	rows, cols := procs[0], procs[1]
	if rows == 0 {
		rows = ranks / cols
	} else if cols == 0 {
		cols = ranks / rows
	}
	if rows < 1 || ranks%rows != 0 || ranks/rows != cols {
		return Layout{}, fmt.Errorf("decomp: process grid %v does not match %d ranks: "+
			"rows times columns must be %[2]d, as in %v; leave it unset to have it chosen",
			Procs(procs), ranks, Procs(chooseProcs(size, ranks)))
	}
	return Layout{size, [2]int{rows, cols}}, nil
}

func checkSize(size [3]int) error {
	points := 1
	for _, n := range size {
		if n < 1 || n > MaxExtent {
			return fmt.Errorf("decomp: size %v: each axis needs from 1 to %d points", Size(size), MaxExtent)
		}
		if n > MaxPoints/points {
			return fmt.Errorf("decomp: size %v is too large: the limit is %d points", Size(size), MaxPoints)
		}
		points *= n
	}
	return nil
}

// Ranks returns the number of ranks.
func (l Layout) Ranks() int { return l.Procs[0] * l.Procs[1] }

// Coords returns a rank's place in the process grid. The ranks of a row are consecutive.
func (l Layout) Coords(rank int) (row, col int) { return rank / l.Procs[1], rank % l.Procs[1] }

// Box returns the points that a rank owns in a pencil. Where an axis does not
// divide evenly the last ranks get one point more, so where it has fewer
// points than parts the first ranks' boxes are empty.
func (l Layout) Box(p Pencil, rank int) Box {
	row, col := l.Coords(rank)
	a, b := p.splitAxes()
	rows, cols := split{l.Size[a], l.Procs[0]}, split{l.Size[b], l.Procs[1]}
	box := Box{Hi: l.Size}
	box.Lo[a], box.Hi[a] = rows.start(row), rows.start(row+1)
	box.Lo[b], box.Hi[b] = cols.start(col), cols.start(col+1)
	return box
}

// Owners yields, in rising order, each rank that owns some of box in pencil p,
// with the part that it owns. Its cost grows with the number of those ranks alone.
func (l Layout) Owners(p Pencil, box Box) iter.Seq2[int, Box] {
	return func(yield func(int, Box) bool) {
		inside := box.Intersect(Box{Hi: l.Size})
		if inside.Empty() {
			return
		}
		a, b := p.splitAxes()
		rows, cols := split{l.Size[a], l.Procs[0]}, split{l.Size[b], l.Procs[1]}
		firstCol, lastCol := cols.owner(inside.Lo[b]), cols.owner(inside.Hi[b]-1)
		for row := rows.owner(inside.Lo[a]); row <= rows.owner(inside.Hi[a]-1); row++ {
			for col := firstCol; col <= lastCol; col++ {
				rank := row*l.Procs[1] + col
				if !yield(rank, l.Box(p, rank).Intersect(inside)) {
					return
				}
			}
		}
	}
}

// String formats the layout as "17x13x11 on 2x3".
func (l Layout) String() string { return fmt.Sprintf("%v on %v", Size(l.Size), Procs(l.Procs)) }

// A split cuts an axis into parts: first the short ones, then those with one point more.
type split struct{ points, parts int }

func (s split) short() (count, length int) { return s.parts - s.points%s.parts, s.points / s.parts }

func (s split) start(part int) int {
	count, length := s.short()
	return part*length + max(0, part-count)
}

func (s split) owner(point int) int {
	count, length := s.short()
	if point < count*length {
		return point / length
	}
	return count + (point-count*length)/(length+1)
}
