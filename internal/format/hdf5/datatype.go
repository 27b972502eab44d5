package hdf5

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pencilfft/pencil/internal/dl"
)

// The classes of datatypes, from H5T_class_t.
const (
	integerClass  = 0
	floatClass    = 1
	stringClass   = 3
	compoundClass = 6
	enumClass     = 8 // h5py's bool
	complexClass  = 11
)

// A Number is a type in which values are delivered or stored: IEEE floating point.
type Number struct {
	Bits  int // in each real number: 32 or 64
	Parts int // real numbers in each value: 2 if complex, and 0 if the values are not numbers
}

func (n Number) bytes() int { return n.Bits / 8 * n.Parts }

// partNames are what programs call the members of a complex number. The first pair is h5py's.
var partNames = [][2]string{{"r", "i"}, {"re", "im"}, {"real", "imag"}, {"real", "imaginary"}}

// A datatype is what a stored type means as a number.
type datatype struct {
	Number
	name    string
	members [2]string // of a compound: the real and the imaginary part
}

func (s *session) datatype(t id) datatype {
	class, bits := s.call("H5Tget_class", t), 8*int(s.word("H5Tget_size", t))
	// Older libraries do not check a size, and hang while they convert numbers of a damaged one.
	if (class == integerClass || class == floatClass) && bits > 128 {
		return datatype{name: fmt.Sprintf("numbers of %d bits", bits)}
	}
	switch class {
	case integerClass, enumClass:
		return datatype{Number: Number{64, 1}, name: fmt.Sprintf("%d-bit integers", bits)}
	case floatClass:
		d := datatype{Number: Number{64, 1}, name: fmt.Sprint("float", bits)}
		if bits <= 32 {
			d.Bits = 32
		}
		return d
	case complexClass:
		return datatype{Number: Number{s.datatype(s.open("H5Tget_super", t)).Bits, 2}, name: fmt.Sprint("complex", bits)}
	case compoundClass:
		return s.compound(t, bits)
	case stringClass:
		return datatype{name: "strings"}
	}
	return datatype{name: "values that are not numbers"}
}

func (s *session) compound(t id, bits int) datatype {
	other := datatype{name: "compound values"}
	if s.call("H5Tget_nmembers", t) != 2 {
		return other
	}
	d := datatype{Number: Number{Parts: 2}, name: fmt.Sprint("complex", bits)}
	for n := range uintptr(2) {
		part := s.datatype(s.open("H5Tget_member_type", t, n))
		if part.Parts != 1 {
			return other
		}
		name := uintptr(s.word("H5Tget_member_name", t, n))
		d.Bits, d.members[n] = max(d.Bits, part.Bits), dl.String(dl.Pointer[byte](name))
		s.call("H5free_memory", name)
	}
	for range 2 {
		if slices.Contains(partNames, [2]string{strings.ToLower(d.members[0]), strings.ToLower(d.members[1])}) {
			return d
		}
		slices.Reverse(d.members[:])
	}
	return other
}

// ieee returns the library's type for d's numbers, in the byte order "LE" or "BE".
// The library converts a compound's members by their names.
func (s *session) ieee(d datatype, order string) id {
	part := s.predefined(fmt.Sprintf("H5T_IEEE_F%d%s", d.Bits, order))
	if d.Parts == 1 {
		return part
	} else if d.members[0] == "" {
		return s.open("H5Tcomplex_create", part)
	}
	t := s.open("H5Tcreate", compoundClass, uintptr(d.bytes()))
	for n, name := range d.members {
		s.call("H5Tinsert", t, s.text(name), uintptr(n*d.Bits/8), part)
	}
	return t
}
