package hdf5

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/internal/dl"
)

// cacheBytes is how much of a compressed dataset stays unpacked, unless one chunk is more.
const cacheBytes = 32 << 20

// A Reader reads one dataset of numbers. One goroutine uses it at a time.
type Reader struct {
	Dataset
	dataset, inMemory id
	opened            []id
}

// Open opens a dataset that [Datasets] has described.
func Open(file string, d Dataset) (*Reader, error) {
	r := &Reader{Dataset: d}
	err := inSession(func(s *session) {
		root := s.openToRead(file)
		before := len(s.opened)
		dataset := s.open("H5Dopen2", root, s.text(d.Name), 0)
		if !reflect.DeepEqual(s.describe(root, dataset, d.Name), d) {
			s.fail("it changed while it was being read")
		}
		filtered, chunkBytes := s.checkFilters(dataset), int(s.word("H5Tget_size", s.open("H5Dget_type", dataset)))*points(d.Chunk)
		s.closeFrom(before) // a cache's size is set when its dataset is opened

		access := s.properties("DATASET_ACCESS")
		if set := s.address("H5Pset_chunk_cache"); filtered && s.err == nil {
			const slots, readChunksFirst = 4099, 1
			dl.Func[func(id, int, int, float64) int32](set)(access, slots, max(chunkBytes, cacheBytes), readChunksFirst)
		}
		r.dataset = s.open("H5Dopen2", root, s.text(d.Name), access)
		r.inMemory = s.ieee(s.datatype(s.open("H5Dget_type", r.dataset)), "LE")
		if s.err == nil {
			r.opened, s.opened = s.opened, nil
		}
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Close lets go of the file.
func (r *Reader) Close() {
	_ = inSession(func(s *session) { s.opened, r.opened = r.opened, nil }) // it was only read
}

// A Slab is Count points along each axis of a dataset, from Start on.
type Slab struct{ Start, Count []int }

// Read gives use the values of a slab, in pieces of at most limit bytes. A piece's values are
// little-endian Numbers with no gaps, and last until use returns. No chunk is unpacked twice.
func (r *Reader) Read(whole Slab, limit int, use func(piece Slab, values unsafe.Pointer) error) error {
	if points(whole.Count) == 0 {
		return nil
	}
	most, ones := max(limit/r.bytes(), 1), slices.Repeat([]int{1}, len(r.Shape))
	buffer := make([]complex128, (min(most, points(whole.Count))*r.bytes()+15)/16)
	chunk := r.Chunk
	if chunk == nil {
		chunk = r.Shape
	}
	return whole.cut(make([]int, len(chunk)), grow(chunk, r.Shape, most), func(chunks Slab) error {
		return chunks.cut(chunks.Start, grow(ones, chunks.Count, most), func(piece Slab) error {
			clear(buffer) // the library leaves out points that were never written, if the dataset has no fill value
			err := inSession(func(s *session) {
				inFile := s.open("H5Dget_space", r.dataset)
				if len(piece.Count) > 0 {
					s.call("H5Sselect_hyperslab", inFile, 0, pin(s, piece.Start), 0, pin(s, piece.Count), 0)
				}
				s.call("H5Dread", r.dataset, r.inMemory, s.dataspace(piece.Count), inFile, 0, pin(s, buffer))
			})
			if err != nil {
				return err
			}
			return use(piece, unsafe.Pointer(&buffer[0]))
		})
	})
}

func (s *session) dataspace(shape []int) id {
	return s.open("H5Screate_simple", uintptr(len(shape)), pin(s, shape), 0)
}

func points(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// grow returns a shape of whole units that has at most so many points, or else one unit.
// It covers bounds along the fastest axes first.
func grow(unit, bounds []int, most int) []int {
	shape := slices.Clone(unit)
	for axis := range slices.Backward(shape) {
		shape[axis] *= max(min(most/points(shape), (bounds[axis]-1)/unit[axis]+1), 1)
	}
	return shape
}

// cut calls use for each part of the slab in a tiling that has a corner at origin.
func (b Slab) cut(origin, tile []int, use func(Slab) error) error {
	part := Slab{slices.Clone(b.Start), slices.Clone(b.Count)}
	var along func(axis int) error
	along = func(axis int) (err error) {
		if axis == len(tile) {
			return use(part)
		}
		for at, end := b.Start[axis], b.Start[axis]+b.Count[axis]; at < end && err == nil; at += part.Count[axis] {
			part.Start[axis], part.Count[axis] = at, min(tile[axis]-(at-origin[axis])%tile[axis], end-at)
			err = along(axis + 1)
		}
		return err
	}
	return along(0)
}

// checkFilters fails if the library cannot undo one of a dataset's filters. It reports whether there are any.
func (s *session) checkFilters(dataset id) bool {
	creation := s.open("H5Dget_create_plist", dataset)
	count := s.call("H5Pget_nfilters", creation)
	for n := range uintptr(count) {
		name := make([]byte, 64)
		filter := s.call("H5Pget_filter2", creation, n, 0, 0, 0, uintptr(len(name)-1), pin(s, name), 0)
		switch name, _, _ = bytes.Cut(name, []byte{0}); {
		case s.err != nil || int32(s.word("H5Zfilter_avail", uintptr(filter))) > 0:
		case filter == lzfFilter:
			s.registerLZF()
		default:
			s.fail("it needs HDF5's filter %d, %q; set HDF5_PLUGIN_PATH to that plugin's folder, or compress it with gzip", filter, name)
		}
	}
	return count > 0
}
