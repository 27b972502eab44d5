package elementwise

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"

	"github.com/pencilfft/pencil/gpu"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/backing"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/number"
)

// A Variable is a number, a buffer or a field of the caller's, which a function sees under a name.
type Variable struct {
	name, inC string
	word      func() uint64 // reads a number, or a buffer's address, for a launch
	buffer    device.Span
	field     *field
	use       guard.Use // of a buffer or a field
}

type field struct {
	grid      *backing.Grid
	pencil    int
	view      array.View
	realBytes int
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	taken      = []string{"i", "j", "k", "in", "out", "kx", "ky", "kz", "sums", "maxima", "Index", "Real", "Complex", "Value", "Scope"}
)

// Bind returns the variables in the order of their names. The fields and buffers must be the given rank's.
func Bind(rank *device.Rank, values map[string]any) (all []Variable, err error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		v, role := Variable{name: name}, fmt.Sprintf("the variable %.40q", name)
		v.use.Role = role
		switch {
		case !identifier.MatchString(name):
			return nil, fmt.Errorf("%s needs a name of letters, digits and underscores that starts with a letter", role)
		case slices.Contains(taken, name):
			return nil, fmt.Errorf("%s has a name that the function is given anyway; choose another", role)
		case reflect.ValueOf(values[name]).Kind() == reflect.Pointer && reflect.ValueOf(values[name]).IsNil():
			return nil, fmt.Errorf("%s is nil", role)
		case !v.bind(values[name]):
			return nil, fmt.Errorf("%s is a %T; give a float64 or an int, a pointer to one, a field or a gpu.Buffer", role, values[name])
		case v.field != nil && (v.field.grid == nil || v.use.Field.Closed()) || v.buffer.Closed():
			return nil, fmt.Errorf("%s is closed", role)
		case v.field != nil && v.use.Device == nil || v.use.Device != nil && v.use.Device.Rank() != rank:
			return nil, fmt.Errorf("%s is not in this rank's device memory; host and device fields do not mix", role)
		}
		all = append(all, v)
	}
	return all, nil
}

func (v *Variable) bind(value any) bool {
	switch value := value.(type) {
	case float64:
		return v.bind(&value)
	case int:
		return v.bind(&value)
	case *float64:
		v.inC, v.word = "double", func() uint64 { return math.Float64bits(*value) }
		return true
	case *int:
		v.inC, v.word = "long long", func() uint64 { return uint64(*value) }
		return true
	}
	return bindArray[float64](v, value, "double") || bindArray[complex128](v, value, "caller::ComplexOf<double>") ||
		bindArray[float32](v, value, "float") || bindArray[complex64](v, value, "caller::ComplexOf<float>")
}

// bindArray reports whether the value is a buffer or a field of T.
func bindArray[T number.Elem](v *Variable, value any, inC string) bool {
	if b, ok := value.(gpu.Buffer[T]); ok {
		v.inC, v.buffer, v.word = inC+" *", device.Span(b), func() uint64 { return uint64(b.Pointer()) }
		v.use.Bytes, v.use.Reads, v.use.Device = v.buffer.Bytes(), guard.Box, v.buffer.Memory()
		return true
	}
	// A decomp.Field, which this package cannot name, converts to a backing.Field of any type. Its methods tell which.
	pointer, inside := reflect.ValueOf(value), reflect.TypeFor[*backing.Field[T]]()
	if _, ok := value.(interface{ Buffer() gpu.Buffer[T] }); !ok || !pointer.CanConvert(inside) {
		return false
	}
	f, _ := reflect.TypeAssert[*backing.Field[T]](pointer.Convert(inside))
	v.inC, v.field = inC, &field{grid: f.Grid(), pencil: f.Shape().Pencil, realBytes: realBytesOf[T]()}
	if f.Grid() != nil {
		view, owner, open := f.Hold()
		if v.field.view, v.use = view, f.Use(v.use.Role, guard.Box, guard.Box); open {
			owner.Release()
		}
	}
	return true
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

// Stray returns the role of a field that lies in none of the places, or else nothing.
func Stray(all []Variable, places ...Place) string {
	for _, v := range all {
		if v.field != nil && !slices.ContainsFunc(places, func(p Place) bool { return p.has(v.field) }) {
			return v.use.Role
		}
	}
	return ""
}

// Uses returns the fields, for a call to claim.
func Uses(all []Variable) (uses []guard.Use) {
	for _, v := range all {
		if v.field != nil {
			uses = append(uses, v.use)
		}
	}
	return uses
}

// CheckBuffers returns an error if a buffer is closed, or a started operation is writing it.
func CheckBuffers(all []Variable) error {
	for i := range all {
		if v := &all[i]; v.buffer.Closed() {
			return fmt.Errorf("%s is closed", v.use.Role)
		} else if v.buffer.Memory() != nil {
			if err := guard.TableOf(v.use.Device.Rank().Job()).Check(v.use); err != nil {
				return err
			}
		}
	}
	return nil
}
