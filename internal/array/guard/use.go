package guard

import (
	"sync/atomic"
	"unsafe"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/sharedmem/region"
)

// Parts is a set of the parts of a field's array. Ghosts on an edge or a corner
// belong to each of their axes.
type Parts uint8

// The parts. GhostsX<<axis is the ghosts along any axis.
const (
	Box Parts = 1 << iota
	GhostsX
	GhostsY
	GhostsZ

	All = Box | GhostsX | GhostsY | GhostsZ
)

// A Field is what a [Table] knows of a field.
type Field struct {
	Layout array.View // without its address
	// Storage is the same for a field and its aliases. It lets a rank whose box is
	// empty, and so has no addresses to compare, find the mistakes that the others find.
	Storage *byte

	closed atomic.Bool
}

// Closed reports whether [Table.Close] has been given the field.
func (f *Field) Closed() bool { return f.closed.Load() }

// An Owner is what keeps memory valid that Go's collector does not manage.
type Owner struct {
	Region *region.Region // holds the array on all the node's ranks; nil unless it is shared
	Device *device.Memory // nil unless it is on a GPU, where the host must not touch its bytes
}

// Hold keeps the memory valid until Release, even if its field is closed meanwhile.
func (o Owner) Hold() {
	o.Device.Hold()
	if o.Region != nil {
		o.Region.Hold()
	}
}

// Release undoes one Hold.
func (o Owner) Release() {
	o.Device.Release()
	if o.Region != nil {
		o.Region.Close()
	}
}

// A Use is what one call does to one array.
type Use struct {
	Role          string // names the array in errors, such as "the source"
	Bytes         []byte
	View          array.View // of the values in Bytes, ghosts included; zero for a GPU buffer
	Reads, Writes Parts

	Field  *Field       // nil for a brick or a GPU buffer
	Buffer *device.Span // if set, a claim fails once it is closed
	Owner
}

// conflicts reports whether u must wait for the end of an earlier use of a field or a brick.
func (u *Use) conflicts(earlier *Use) bool {
	fields := u.Field != nil && earlier.Field != nil
	aliases := fields && u.Field.Storage == earlier.Field.Storage
	if !aliases && (!communicator.Overlap(u.Bytes, earlier.Bytes) || array.Interleaved(&u.View, &earlier.View)) {
		return false
	}
	mine, theirs := u.Reads|u.Writes, earlier.Reads|earlier.Writes
	switch {
	case u.Field == nil && u.View.Data == nil && earlier.fillsGhosts() && (mine != All || len(u.Bytes) < len(earlier.Bytes)):
		return false // a kernel or a slice may well keep to the interior, which is free
	case fields && u.Field.Layout == earlier.Field.Layout && len(u.Bytes) == len(earlier.Bytes) &&
		unsafe.SliceData(u.Bytes) == unsafe.SliceData(earlier.Bytes):
		return u.Writes&theirs != 0 || earlier.Writes&mine != 0
	}
	return u.Writes != 0 && theirs != 0 || earlier.Writes != 0 && mine != 0
}

func (u *Use) start() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(u.Bytes))) }

func (u *Use) fillsGhosts() bool { return u.Writes != 0 && u.Writes&Box == 0 }
