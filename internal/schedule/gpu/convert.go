package gpu

import (
	_ "embed"
	"unsafe"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
)

//go:embed convert.cu
var convertSource string

// A conversion takes an array to the other precision.
type conversion struct {
	*passBuilder
	kernel cuda.Kernel
	needs  Needs
	args   struct {
		dst, src unsafe.Pointer
		count    int
	}
}

// convert returns the pass between two dense arrays, one of each precision.
func (b *passBuilder) convert(dst, src array.View) Pass {
	types := "#define FROM float\n#define TO double\n"
	if dst.Stride[0] < src.Stride[0] {
		types = "#define FROM double\n#define TO float\n"
	}
	p := &conversion{passBuilder: b, kernel: b.compile(types+convertSource, "convert"), needs: Needs{Dst: dst, Src: src, Rigid: true}}
	p.args.count = min(dst.Bytes(), src.Bytes()) / 4
	return p
}

func (p *conversion) Needs() Needs { return p.needs }

func (p *conversion) Run(dst, src array.View) {
	p.args.dst, p.args.src = dst.Data, src.Data
	device.Launch(p.stream, p.kernel, device.Cover(p.args.count), &p.args)
}
