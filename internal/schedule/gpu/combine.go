package gpu

import (
	_ "embed"
	"fmt"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/schedule"
)

//go:embed combine.cu
var combineSource string

// divisorBytes returns the size of the numbers in d's tables.
func (b *passBuilder) divisorBytes(d schedule.Division) int {
	if d.Double {
		return 8
	}
	return b.realBytes
}

// defineDivisor returns the line that a kernel with a Divisor starts with.
func defineDivisor(realBytes int) string { return "#define DIVISOR " + cuda.RealType(realBytes) + "\n" }

// divisor is the kernels' Divisor.
type divisor struct {
	lines, modes unsafe.Pointer
	shift        float64
	scale        [2]float64
}

func (b *passBuilder) uploadDivision(d schedule.Division, scale [2]float64, modes int) divisor {
	return divisor{
		b.uploadPairs(b.divisorBytes(d), len(d.S), func(l int) (float64, float64) { return d.S[l], d.T[l] }),
		b.uploadPairs(b.divisorBytes(d), modes, func(k int) (float64, float64) { return d.P[k], d.Q[k] }),
		d.Shift, scale,
	}
}

// combination is the kernel's Combination.
type combination struct {
	dst, src                  lines
	rows                      unsafe.Pointer
	divisor                   divisor
	lines, length, alongFirst int
}

// A product multiplies lines by a matrix.
type product struct {
	*passBuilder
	kernel cuda.Kernel
	args   combination
}

func (b *passBuilder) newProduct(m matrix, axis decomp.Pencil, divisorBytes int) *product {
	source := fmt.Sprintf("#define TERMS %d\n%s", m.terms(), defineDivisor(divisorBytes)+combineSource)
	p := &product{b, b.compile(source, "combine"), combination{rows: b.uploadMatrix(m), length: len(m)}}
	if axis == decomp.X {
		p.args.alongFirst = 1
	}
	return p
}

func (p *product) run(dst, src lines) {
	p.args.dst, p.args.src, p.args.lines = dst, src, src.count
	device.Launch(p.stream, p.kernel, device.Cover(p.args.lines*p.args.length), &p.args)
}

// A pointwise pass changes each element by itself.
type pointwise struct {
	*product
	layout array.View
	axis   decomp.Pencil
}

// Scale returns the pass that multiplies an array by a number.
func (b *passBuilder) Scale(l array.View, by float64) Pass {
	return &pointwise{b.newProduct(identity(l.Size()[0]).scaled(by), decomp.X, b.realBytes), l, decomp.X}
}

// Divide returns the pass that multiplies by both scales, and divides the lines along an axis.
func (b *passBuilder) Divide(l array.View, axis decomp.Pencil, d schedule.Division, scale [2]float64) Pass {
	p := &pointwise{b.newProduct(identity(l.Size()[axis]), axis, b.divisorBytes(d)), l, axis}
	p.args.divisor = b.uploadDivision(d, scale, l.Size()[axis])
	return p
}

func (p *pointwise) Needs() Needs { return Needs{Dst: p.layout, Src: p.layout, InPlace: true} }

func (p *pointwise) Run(dst, src array.View) {
	p.run(p.along(dst, p.axis), p.along(src, p.axis))
}

// A general pass gathers lines into scratch, transforms them there and scatters them.
type general struct {
	*passBuilder
	needs         Needs
	axis          decomp.Pencil
	inside        lines
	before, after *product
	plan          cuda.Plan
	points        int
}

// Transform returns any transform but None along one axis of the given points, times scale, in three trips through memory.
func (b *passBuilder) Transform(points array.View, axis decomp.Pencil, a kernel.Axis, backward bool, scale float64) Pass {
	dst, src, s := b.modesOf(points, axis, a), points, factorsOf(a, backward)
	if s.after = s.after.scaled(scale); backward {
		dst, src = src, dst
	}
	return b.newGeneral(dst, src, axis, s)
}

func (b *passBuilder) modesOf(points array.View, axis decomp.Pencil, a kernel.Axis) array.View {
	points.Box.Hi[axis] = a.Len()
	return b.Dense(points.Box, a.Real && !a.Halved())
}

// newGeneral returns the transform that s describes.
func (b *passBuilder) newGeneral(dst, src array.View, axis decomp.Pencil, s factors) Pass {
	p := &general{
		passBuilder: b, needs: Needs{Dst: dst, Src: src, InPlace: true}, axis: axis,
		before: b.newProduct(s.before, axis, b.realBytes), after: b.newProduct(s.after, axis, b.realBytes), points: len(s.before),
	}
	count, elem := b.along(src, axis).count, 2*b.realBytes
	p.inside = lines{step: count * elem, innerStride: elem, inner: count, count: count}
	if axis == decomp.X {
		p.inside.step, p.inside.innerStride = elem, p.points*elem
	}
	if p.points > 1 {
		p.plan = b.plan(cuda.FFT{Points: []int{p.points}, Batch: count, Interleaved: axis != decomp.X})
	}
	b.lines.bytes = max(b.lines.bytes, count*p.points*elem)
	return p
}

func (p *general) Needs() Needs { return p.needs }

func (p *general) Run(dst, src array.View) {
	p.inside.data = p.lines.data
	p.before.run(p.inside, p.along(src, p.axis))
	if p.points > 1 {
		p.transform(p.plan, p.inside.data, p.inside.data, false)
	}
	p.after.run(p.along(dst, p.axis), p.inside)
}
