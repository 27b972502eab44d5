package hdf5

import (
	"sync"
	"unsafe"

	"github.com/pencilfft/pencil/internal/dl"
)

// lzfFilter is h5py's compression="lzf". It is built into h5py, and libhdf5 lacks it.
const lzfFilter = 32000

// filterClass is H5Z_class2_t.
type filterClass struct {
	version, filter uint32
	_, canDecode    uint32     // the first says whether it can encode
	_               [3]uintptr // a name, and two functions for writing
	apply           uintptr
}

func (s *session) registerLZF() {
	s.call("H5Zregister", pin(s, []filterClass{{version: 1, filter: lzfFilter, canDecode: 1, apply: applyLZF()}}))
}

// applyLZF replaces a chunk's buffer by one with the unpacked bytes, and returns their number, or 0.
var applyLZF = sync.OnceValue(func() uintptr {
	return dl.Callback(func(flags uint32, count int, settings *uint32, length int, capacity *int, buffer *uintptr) int {
		const reading = 0x100 // H5Z_FLAG_REVERSE
		library, _ := Load()
		packed := unsafe.Slice(dl.Pointer[byte](*buffer), length)
		size := unpackLZF(nil, packed)
		if flags&reading == 0 || size == 0 {
			return 0
		}
		room := size
		if count >= 3 { // the library takes a whole chunk from the buffer, however little a damaged one yields
			room = max(room, int(unsafe.Slice(settings, count)[2]))
		}
		unpacked := dl.Call(library.handle.Symbol("H5allocate_memory"), uintptr(room), 1)
		if unpacked == 0 {
			return 0
		}
		unpackLZF(unsafe.Slice(dl.Pointer[byte](unpacked), size), packed)
		dl.Call(library.handle.Symbol("H5free_memory"), *buffer)
		*buffer, *capacity = unpacked, room
		return size
	})
})

// unpackLZF returns the length of what src holds, or 0 if it is damaged, and puts that in dst unless dst is nil.
//
// LZF is a list of items. A first byte below 32 is followed by one more than that many literal bytes.
// Any other repeats earlier output. Its top 3 bits are the length less 2, to which a further
// byte is added if they are all set. Its low 5 bits and the next byte are the distance less 1.
func unpackLZF(dst, src []byte) int {
	size := 0
	for len(src) > 0 {
		length, low := int(src[0]>>5), int(src[0]&31)
		if src = src[1:]; length == 0 {
			if low >= len(src) {
				return 0
			} else if dst != nil {
				copy(dst[size:], src[:low+1])
			}
			size, src = size+low+1, src[low+1:]
			continue
		}
		if length == 7 && len(src) > 0 {
			length, src = length+int(src[0]), src[1:]
		}
		if len(src) == 0 {
			return 0
		}
		distance := low<<8 + int(src[0]) + 1
		if distance > size {
			return 0
		}
		for n := size; dst != nil && n < size+length+2; n++ { // the two ranges may overlap
			dst[n] = dst[n-distance]
		}
		size, src = size+length+2, src[1:]
	}
	return size
}
