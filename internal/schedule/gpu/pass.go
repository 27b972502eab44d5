package gpu

import (
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
)

// Dense returns the layout of a box of real or complex values with no gaps.
func (b *passBuilder) Dense(box array.Box, isReal bool) array.View {
	if isReal {
		return array.Dense(box, b.realBytes, nil)
	}
	return array.Dense(box, 2*b.realBytes, nil)
}

func (b *passBuilder) isReal(v array.View) bool { return v.Stride[0] == b.realBytes }

// A Pass takes one array to another, on its builder's stream.
type Pass interface {
	Run(dst, src array.View)
	Needs() Needs
}

// Needs say what a pass takes and gives.
type Needs struct {
	Dst, Src array.View // without addresses
	// Rigid means exactly those strides, at an address that suits a complex number. Otherwise any serve.
	Rigid bool
	// InPlace allows dst to be src, and Destroys lets the pass overwrite src.
	InPlace, Destroys bool
	// Packs says that the pass is a packer, and must be told its blocks' places before each run.
	Packs bool
}

// A packer is a pass that stores its result straight into the send buffers of the transpose that follows.
type packer interface {
	Pass
	Place(block array.View)
}

// lines is the kernels' Lines.
type lines struct {
	data                                                 unsafe.Pointer
	step, innerStride, outerStride, inner, count, isReal int
}

// across returns the other two axes, the faster first.
func across(axis decomp.Pencil) (inner, outer decomp.Pencil) {
	a, b := (axis+1)%3, (axis+2)%3
	return min(a, b), max(a, b)
}

// along returns a's lines in memory order.
func (b *passBuilder) along(a array.View, axis decomp.Pencil) lines {
	inner, outer := across(axis)
	l := lines{a.Data, a.Stride[axis], a.Stride[inner], a.Stride[outer], a.Size()[inner], a.Size()[inner] * a.Size()[outer], 0}
	if b.isReal(a) {
		l.isReal = 1
	}
	return l
}
