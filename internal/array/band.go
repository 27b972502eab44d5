package array

import (
	"unsafe"

	"github.com/pencilfft/pencil/internal/team"
)

// A Band is copies whose boxes differ only along x, such as the bricks that share a pencil's rows. Memory gives
// parts of rows at little more than half the speed of whole ones, so a band is copied a row of each part in turn.
type Band struct {
	Parts     []Part
	PlaneRows int // rows in a plane
	// First and End are the range of rows to copy, counted through the planes.
	First, End int
}

// A Part is one of a band's copies. Its stores are Cached or Streaming.
type Part struct {
	Dst, Src Rows
	Bytes    int // in a row
	Stores   Stores
}

// Rows locates one end of a Part: row j of plane k is Offset + j·Row + k·Plane bytes from Data.
// The offset lets a buffer hold only some of the rows.
type Rows struct {
	Data               unsafe.Pointer
	Offset, Row, Plane int
}

// Rows returns the rows of a box that is not empty.
func (v *View) Rows(box *Box) Rows {
	return Rows{Data: v.At(box.Lo, 0), Row: v.Stride[1], Plane: v.Stride[2]}
}

func (r *Rows) offset(j, k int) int { return r.Offset + j*r.Row + k*r.Plane }

func (r *Rows) at(j, k int) cursor { return cursor{unsafe.Add(r.Data, r.offset(j, k)), r.Row, r.Plane} }

// CopyBands does one worker's share of two bands, of which either may have no rows. It alternates between
// their rows, so that memory stays busy with one while the other is copied inside the caches.
func CopyBands(a, b Band, worker, workers int) {
	alone := a.First == a.End || b.First == b.End
	for _, band := range [...]*Band{&a, &b} {
		lo, hi := team.Share(band.End-band.First, worker, workers)
		band.First, band.End = band.First+lo, band.First+hi
		switch {
		case alone && band.streamSquares():
		case band.suitsRows():
			continue
		default:
			band.copyParts()
		}
		band.End = band.First
	}
	copyRows(&a, &b)
}

// copyParts copies one part after another, each as the rest of a plane, whole planes, and the start of one.
func (b *Band) copyParts() {
	for i := range b.Parts {
		p := &b.Parts[i]
		for row := b.First; row < b.End; {
			j, k := row%b.PlaneRows, row/b.PlaneRows
			size := extent{p.Bytes, min(b.PlaneRows-j, b.End-row), 1}
			if size.Rows == b.PlaneRows {
				size.Planes = (b.End - row) / b.PlaneRows
			}
			row += size.Rows * size.Planes
			piece := block{p.Dst.at(j, k), p.Src.at(j, k), size}
			piece.merge()
			piece.store(p.Stores)
		}
	}
}

// rowBytes returns the size of a row of all parts.
func (b *Band) rowBytes() (bytes int) {
	for i := range b.Parts {
		bytes += b.Parts[i].Bytes
	}
	return bytes
}
