//go:build !purego && !race

package array

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"

	"github.com/pencilfft/pencil/internal/number"
)

const (
	// lookAhead is how many bytes of the source are fetched before they are read.
	// The processor's own prefetcher stops at each gap between rows.
	lookAhead = 2048
	// mostRowsAhead bounds that for short rows.
	mostRowsAhead = 16
	// longRow is the length from which the gaps no longer matter.
	longRow = 8192
	// callBytes bounds one call, since the scheduler cannot interrupt assembly.
	callBytes = 1 << 20
)

// A run is rows for the assembly to copy. The ahead fields are the distances
// from a byte being copied to the byte to prefetch.
type run struct {
	dst, src           unsafe.Pointer
	bytes, rows        int
	dstRow, srcRow     int
	dstAhead, srcAhead int
	srcDrift           int // what each row adds to srcAhead
}

// streamRows streams the whole cache lines of each row, and stores the rest normally.
//
//go:noescape
func streamRows(r *run)

// streamPacked streams everything. The destination's rows must be adjacent, so
// that its lines fill up, and made of aligned 4-byte words.
//
//go:noescape
func streamPacked(r *run)

func fence()

func (b *block) stream() {
	packed := b.dst.Row == b.Bytes && (uintptr(b.dst.Ptr)|uintptr(b.Bytes|b.dst.Plane))%4 == 0 &&
		b.Bytes*b.Rows >= lookAhead
	if !cpuid.CPU.Has(cpuid.AVX2) || !packed && b.Bytes < cacheLine {
		b.copy()
		return
	}
	for plane := range b.Planes {
		if b.Bytes >= longRow {
			b.streamLongRows(plane)
		} else {
			b.streamShortRows(plane, packed)
		}
	}
	fence()
}

func (b *block) streamLongRows(plane int) {
	for row := range b.Rows {
		for done := 0; done < b.Bytes; done += callBytes {
			streamRows(&run{
				dst: b.dst.At(done, row, plane).Ptr, src: b.src.At(done, row, plane).Ptr,
				bytes: min(callBytes, b.Bytes-done), rows: 1, srcAhead: lookAhead,
			})
		}
	}
}

func (b *block) streamShortRows(plane int, packed bool) {
	ahead := min(number.CeilDiv(lookAhead, b.Bytes), mostRowsAhead, b.Rows)
	r := run{
		bytes: b.Bytes, dstRow: b.dst.Row, srcRow: b.src.Row,
		dstAhead: ahead * b.dst.Row, srcAhead: ahead * b.src.Row,
	}
	for row := 0; row < b.Rows; row += r.rows {
		r.dst, r.src = b.dst.At(0, row, plane).Ptr, b.src.At(0, row, plane).Ptr
		r.rows = min(callBytes/longRow, b.Rows-ahead-row)
		if r.rows == 0 { // the last rows look ahead into the next plane
			r.rows = ahead
			r.dstAhead += b.dst.Plane - b.Rows*b.dst.Row
			r.srcAhead += b.src.Plane - b.Rows*b.src.Row
		}
		if packed {
			streamPacked(&r)
		} else {
			streamRows(&r)
		}
	}
}
