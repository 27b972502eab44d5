package gpu

import (
	_ "embed"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/schedule"
)

//go:embed green.cu
var greenSource string

// A weighing multiplies a spectrum by a Green's function's.
type weighing struct {
	*passBuilder
	kernel cuda.Kernel
	layout array.View
	axis   decomp.Pencil
	args   struct {
		dst, src               lines
		weights, starts, folds unsafe.Pointer
		length, alongFirst     int
		scale                  [2]float64
	}
}

// Weigh returns the pass that multiplies by both scales, and by d's Green's function.
func (b *passBuilder) Weigh(l array.View, axis decomp.Pencil, d schedule.Division, scale [2]float64) Pass {
	p := &weighing{passBuilder: b, kernel: b.compile(defineDivisor(b.divisorBytes(d))+greenSource, "weigh"), layout: l, axis: axis}
	p.args.weights, p.args.length, p.args.scale = b.Upload(d.Green.Weights), l.Size()[axis], scale
	p.args.starts, p.args.folds = b.Upload(communicator.Bytes(d.Green.Starts)), b.Upload(communicator.Bytes(d.Green.Folds))
	if axis == decomp.X {
		p.args.alongFirst = 1
	}
	return p
}

func (p *weighing) Needs() Needs { return Needs{Dst: p.layout, Src: p.layout, InPlace: true} }

func (p *weighing) Run(dst, src array.View) {
	p.args.dst, p.args.src = p.along(dst, p.axis), p.along(src, p.axis)
	device.Launch(p.stream, p.kernel, device.Cover(p.args.src.count*p.args.length), &p.args)
}
