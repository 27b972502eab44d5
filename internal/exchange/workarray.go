package exchange

import (
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
)

// A workArray holds the near blocks of a hop. Even hops keep theirs with the rank
// that loads them, and odd hops with the rank that stores them, so that the pass
// between two such hops can run in place on one array.
type workArray struct {
	format
	box    decomp.Box
	offset int // in its rank's memory
}

// keeper returns the rank in whose work array a near block of the i-th hop lies.
func keeper(i int, b Block) int {
	if i%2 == 0 {
		return b.Dst
	}
	return b.Src
}

// workStrides keeps strides clear of large powers of two, at which a line's points
// would crowd into a few sets of the cache. Other rows stay dense, as a field's are,
// so that a pass along z can take a whole plane as one aligned run of lines.
func workStrides(size [3]int, elemSize int) (stride [3]int, fieldStride int) {
	const page, clearance = 4096, 128
	pad := func(bytes int) int {
		if past := (bytes + clearance) % page; bytes > clearance && past > 0 && past < 2*clearance {
			return bytes + 2*clearance - past
		}
		return bytes
	}
	row := size[0] * elemSize
	if row%(page/4) == 0 {
		row += clearance
	}
	plane := pad(aligned(row * size[1]))
	return [3]int{elemSize, row, plane}, pad(plane * size[2])
}

func (a workArray) length() int {
	_, fieldStride := workStrides(a.box.Size(), a.elemSize)
	return fieldStride * a.batch
}

// WorkBytes returns the size of a work array that holds one field's box.
func WorkBytes(box decomp.Box, elemSize int) int {
	return workArray{format: format{elemSize, 1}, box: box}.length()
}

// piece returns the array, given its rank's memory. It must not be empty.
func (a workArray) piece(memory []byte) Piece {
	stride, fieldStride := workStrides(a.box.Size(), a.elemSize)
	return Piece{a.box, unsafe.Pointer(&memory[a.offset]), stride, fieldStride}
}

// workArrays lays out any rank's work arrays, one for each hop, and returns the bytes that they take.
func workArrays(hops []Hop, traffics []*traffic, rank int) (arrays []workArray, bytes int) {
	for i, t := range traffics {
		a := workArray{format: t.format, offset: bytes}
		blocks := t.pattern.Recvs
		if i%2 == 1 {
			blocks = t.pattern.Sends
		}
		for _, b := range blocks(rank) {
			if t.near(b) {
				a.box = Hull(a.box, b.Box)
			}
		}
		if i%2 == 1 && hops[i-1].sharesLinesWith(hops[i]) {
			before := &arrays[i-1]
			if both := Hull(before.box, a.box); both.Len() <= before.box.Len()+a.box.Len() {
				before.box = both
				a = *before
			}
		}
		arrays = append(arrays, a)
		bytes = a.offset + a.length()
	}
	return arrays, bytes
}

// sharesLinesWith reports whether the pass between two hops stores the very lines that it loads.
func (h Hop) sharesLinesWith(next Hop) bool {
	next.Size[h.To] = h.Size[h.To]
	return h.To == next.From && h.ElemSize == next.ElemSize && h.Size == next.Size
}
