//go:build !purego && !race

package array

import (
	"github.com/klauspost/cpuid/v2"

	"github.com/pencilfft/pencil/internal/number"
)

const (
	// bandAhead is lookAhead for a band. It is less, since bricks tend to be a power of two apart, and so share the caches' sets.
	bandAhead = 1024
	// leastSquare is the fewest short parts that gain from being copied in squares.
	leastSquare = 8
)

// A bandRow is a place in a band, for the assembly to copy.
type bandRow struct {
	parts          []Part
	j, k           int
	aheadJ, aheadK int // the row to prefetch
	planeRows      int
}

// copyBandRow copies a row of each part as streamRows would, or with normal stores, and steps to the next.
//
//go:noescape
func copyBandRow(r *bandRow)

// suitsRows reports whether the parts are long enough to repay finding each row, and short enough to need it.
func (b *Band) suitsRows() bool {
	bytes := b.rowBytes()
	return cpuid.CPU.Has(cpuid.AVX2) && bytes >= 2*cacheLine*len(b.Parts) && bytes < min(longRow*len(b.Parts), callBytes)
}

func (b *Band) start() bandRow {
	if b.First == b.End {
		return bandRow{}
	}
	bytes := b.rowBytes()
	ahead := b.First + number.CeilDiv(bandAhead, bytes)
	return bandRow{b.Parts, b.First % b.PlaneRows, b.First / b.PlaneRows, ahead % b.PlaneRows, ahead / b.PlaneRows, b.PlaneRows}
}

// copyRows copies bands that suit it. It spreads the rows of the shorter band evenly among those of the longer.
func copyRows(long, short *Band) {
	if long.End-long.First < short.End-short.First {
		long, short = short, long
	}
	many, few := long.End-long.First, short.End-short.First
	inLong, inShort, owed := long.start(), short.start(), 0
	for range many {
		copyBandRow(&inLong)
		if owed += few; owed >= many {
			copyBandRow(&inShort)
			owed -= many
		}
	}
	fence()
}

// streamSquares copies a band of short parts that lie side by side in their source, and reports false for any other.
// Short rows stream slowly to many places at once. So it takes as many rows of each part in turn as there
// are parts, and during each turn prefetches one whole row of the next such square.
func (b *Band) streamSquares() bool {
	side, bytes := len(b.Parts), b.rowBytes()
	if !cpuid.CPU.Has(cpuid.AVX2) || side < leastSquare || bytes < cacheLine*side || bytes >= 4*cacheLine*side {
		return false
	}
	next := b.Parts[0].Src.address(0, 0)
	for i := range b.Parts {
		p := &b.Parts[i]
		if p.Stores != Streaming || p.Src.address(0, 0) != next {
			return false
		}
		next += p.Bytes
	}
	for first := b.First; first < b.End; first += side {
		for i := range b.Parts {
			row := first + side + i
			b.Parts[i].stream(first, min(first+side, b.End), b.PlaneRows, b.Parts[0].Src.address(row%b.PlaneRows, row/b.PlaneRows))
		}
	}
	fence()
	return true
}

// stream copies a range of a part's rows, and prefetches as many bytes from an address on.
func (p *Part) stream(first, end, planeRows, ahead int) {
	r := run{bytes: p.Bytes, dstRow: p.Dst.Row, srcRow: p.Src.Row, dstAhead: p.Dst.Plane, srcDrift: p.Bytes - p.Src.Row}
	for j, k := first%planeRows, first/planeRows; first < end; j, k = 0, k+1 {
		r.dst, r.src = p.Dst.at(j, k).Ptr, p.Src.at(j, k).Ptr
		r.rows, r.srcAhead = min(end-first, planeRows-j), ahead-int(uintptr(r.src))
		streamRows(&r)
		first, ahead = first+r.rows, ahead+r.rows*r.bytes
	}
}

// address is a number, since the row may lie outside the array.
func (r *Rows) address(j, k int) int { return int(uintptr(r.Data)) + r.offset(j, k) }
