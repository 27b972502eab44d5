package elementwise

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/backing"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/number"
)

// A Variable is a number, a buffer or a field of the caller's, which a function sees under the name that [Bind] gives it.
type Variable variable

// variable is also the inside of decomp.Variable.
type variable = struct {
	name  string
	inC   string        // its type, which is empty if the caller gave nil
	word  func() uint64 // reads a number, or a buffer's address, for a launch
	field *field
	use   guard.Use // of a buffer or a field
}

type field struct {
	grid      *backing.Grid
	pencil    int
	view      array.View
	realBytes int
}

// Number returns the variable that reads *value in each launch.
func Number[T float64 | int](value *T) Variable {
	if value == nil {
		return Variable{}
	}
	if _, whole := any(value).(*int); whole {
		return Variable{inC: "long long", word: func() uint64 { return uint64(*value) }}
	}
	return Variable{inC: "double", word: func() uint64 { return math.Float64bits(float64(*value)) }}
}

// Buffer returns the variable that points to values of T. What a function does with them is unknown, so they count as read.
func Buffer[T number.Elem](values device.Span) Variable {
	return Variable{
		inC: typeInC[T]() + " *", word: func() uint64 { return word(device.Address(values.Bytes())) },
		use: guard.Use{Bytes: values.Bytes(), Reads: guard.Box, Buffer: &values, Owner: guard.Owner{Device: values.Memory()}},
	}
}

// Field returns the variable that is a field's value at each point.
func Field[T number.Elem](f *backing.Field[T]) Variable {
	if f == nil || f.Grid() == nil {
		return Variable{}
	}
	view, owner, open := f.Hold()
	if open {
		owner.Release() // each run claims the field anew
	}
	return Variable{inC: typeInC[T](), field: &field{f.Grid(), f.Shape().Pencil, view, number.RealBytes[T]()}, use: f.Use("", guard.Box, guard.Box)}
}

func typeInC[T number.Elem]() string {
	part := cuda.RealType(number.RealBytes[T]())
	if number.IsReal[T]() {
		return part
	}
	return "caller::ComplexOf<" + part + ">"
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	taken      = []string{"i", "j", "k", "in", "out", "kx", "ky", "kz", "sums", "maxima", "Index", "Real", "Complex", "Value", "Scope"}
)

// Bind names the variables, and returns them in the order of their names. The fields and buffers must be the given rank's.
func Bind[V ~variable](rank *device.Rank, values map[string]V) (all []Variable, err error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		v, role := Variable(values[name]), fmt.Sprintf("the variable %.40q", name)
		switch v.name, v.use.Role = name, role; {
		case !identifier.MatchString(name):
			return nil, fmt.Errorf("%s needs a name of letters, digits and underscores that starts with a letter", role)
		case slices.Contains(taken, name):
			return nil, fmt.Errorf("%s has a name that the function is given anyway; choose another", role)
		case v.inC == "":
			return nil, fmt.Errorf("%s is nil", role)
		case v.field != nil && v.use.Field.Closed() || v.use.Buffer != nil && v.use.Buffer.Closed():
			return nil, fmt.Errorf("%s is closed", role)
		case v.field != nil && v.use.Device == nil || v.use.Device != nil && v.use.Device.Rank() != rank:
			return nil, fmt.Errorf("%s is not in this rank's device memory; host and device fields do not mix", role)
		}
		all = append(all, v)
	}
	return all, nil
}

func countFields(all []Variable) (n int) {
	for _, v := range all {
		if v.field != nil {
			n++
		}
	}
	return n
}

// RealBytes returns the size of a real number in the most precise field, or 8 if there is none.
func RealBytes(all []Variable) (most int) {
	for _, v := range all {
		if v.field != nil {
			most = max(most, v.field.realBytes)
		}
	}
	return cmp.Or(most, 8)
}

// A Place is the points of one size in one pencil.
type Place struct {
	Grid   *backing.Grid
	Pencil int
}

func (p Place) has(f *field) bool {
	return f.grid.Ranks() == p.Grid.Ranks() && f.grid.Size() == p.Grid.Size() && f.grid.Procs() == p.Grid.Procs() && f.pencil == p.Pencil
}

// Select returns the variables that a function sees in a place: all but the fields that lie elsewhere.
func (p Place) Select(all []Variable) []Variable {
	return slices.DeleteFunc(slices.Clone(all), func(v Variable) bool { return v.field != nil && !p.has(v.field) })
}

// Stray names, for an error, a field that lies in none of the places. It returns "" if there is none.
func Stray(all []Variable, places ...Place) string {
	for _, v := range all {
		if v.field != nil && !slices.ContainsFunc(places, func(p Place) bool { return p.has(v.field) }) {
			return v.use.Role
		}
	}
	return ""
}

// Uses returns the fields and the buffers, in the order in which a call must claim them.
func Uses(all []Variable) []guard.Use {
	var fields, buffers []guard.Use
	for _, v := range all {
		if v.field != nil {
			fields = append(fields, v.use)
		} else if v.use.Buffer != nil {
			buffers = append(buffers, v.use)
		}
	}
	slices.SortFunc(buffers, func(a, b guard.Use) int {
		return cmp.Compare(word(device.Address(a.Bytes)), word(device.Address(b.Bytes)))
	})
	return append(fields, buffers...)
}
