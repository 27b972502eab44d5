package gpu

import (
	_ "embed"
	"fmt"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/schedule"
)

//go:embed band.cu
var bandSource string

// bandTasks returns a banded solve along an axis, between any transforms that belong to it.
func (b *passBuilder) bandTasks(l array.View, axis decomp.Pencil, d schedule.Division, scale [2]float64) []task {
	n, name := l.Size()[axis], axis.String()
	var there, back factors
	switch along := (kernel.Axis{Kind: d.Band.Kind, Points: n, Modes: n, Real: b.isReal(l)}); {
	case d.Band.Series:
		there, back = series(n)
	case along.Kind != kernel.None:
		there, back = factorsOf(along, false), factorsOf(along, true)
	default:
		return []task{passTask("band", b.SolveBand(l, axis, d, scale))}
	}
	within := func(b *passBuilder, l array.View) []task {
		return []task{
			passTask(name, b.newGeneral(l, l, axis, there)), passTask("band", b.SolveBand(l, axis, d, scale)), passTask(name, b.newGeneral(l, l, axis, back)),
		}
	}
	if !d.Double || b.realBytes == 8 {
		return within(b, l)
	}
	b.double = newPassBuilder(b.stream, 8)
	wide := b.double.Dense(l.Box, b.isReal(l))
	return slices.Concat([]task{passTask("widen", b.convert(wide, l))}, within(b.double, wide), []task{passTask("narrow", b.convert(l, wide))})
}

// series returns the transforms of [kernel.Builder.ToSeries] and FromSeries.
func series(n int) (there, back factors) {
	there = factors{identity(n), tabulate(n, func(h int) []term {
		m, w := (h+1)/2, phase((h+1)/2, n)*[2]complex128{1, 1i}[h%2]
		return []term{{m % n, w}, {(n - m) % n, complex(real(w), -imag(w))}}
	})}
	back = factors{make(matrix, n), identity(n)}
	for h, row := range there.after {
		for _, t := range row {
			if m := (h + 1) / 2; m == 0 || 2*m == n {
				t.factor /= 2
			}
			back.before[t.from] = plus(back.before[t.from], 1, term{h, t.factor})
		}
	}
	return there, back
}

// equation is the kernel's Equation.
type equation struct {
	element               int
	p                     float64
	q                     [5]float64
	right                 [3]float64
	factor, mean, zeroSum float64
}

// A bandSolve is one launch of the kernel that solves a banded system on each line.
type bandSolve struct {
	*passBuilder
	kernel cuda.Kernel
	shape  cuda.Shape
	layout array.View
	axis   decomp.Pencil
	args   struct {
		dst, src                                      lines
		equations, terms, scratch                     unsafe.Pointer
		length, parts, rowSums, takesMean, sumsToZero int
		shift                                         float64
		scale                                         [2]float64
	}
}

// mostBandThreads is enough to fill a card. Each thread has scratch for a line, so this bounds that.
const mostBandThreads = 1 << 17

// SolveBand returns the pass that multiplies by both scales, and solves d's banded systems along an axis.
func (b *passBuilder) SolveBand(l array.View, axis decomp.Pencil, d schedule.Division, scale [2]float64) Pass {
	p, band := &bandSolve{passBuilder: b, layout: l, axis: axis}, d.Band
	equations, reach := equationsOf(d), band.Matrix.Reach()
	p.args.equations = b.Upload(communicator.Bytes(equations))
	terms := make([]float64, 3*len(d.S))
	for line := range d.S {
		if terms[3*line], terms[3*line+1] = d.S[line], d.T[line]; band.Indefinite != nil {
			terms[3*line+2] = band.Indefinite[line]
		}
	}
	p.args.terms, p.args.shift, p.args.scale = b.Upload(communicator.Bytes(terms)), d.Shift, scale
	p.args.length, p.args.parts = len(equations), l.Stride[0]/b.realBytes
	p.args.takesMean, p.args.sumsToZero = len(band.Mean), len(band.ZeroSum)
	if band.Matrix.Form() == kernel.RowSums {
		p.args.rowSums = 1
	}

	method, slots := "plain", 1+reach
	if band.Factor != nil {
		method, slots = "product", 6
	} else if band.Indefinite != nil {
		method, slots = "pivoted", 3*reach+4
	}
	p.kernel = b.compile(fmt.Sprintf("#define SOLVE %s\n#define REACH %d\n", method, reach)+bandSource, "solveBand")
	const blockThreads = 64 // small blocks spread few lines over the card
	threads := min(len(d.S)*p.args.parts, mostBandThreads)
	width := min(threads, blockThreads)
	p.shape = cuda.Shape{Grid: [3]int{number.CeilDiv(threads, width), 1, 1}, Block: [3]int{width, 1, 1}}
	b.lines.bytes = max(b.lines.bytes, 8*slots*len(equations)*width*p.shape.Grid[0])
	return p
}

func equationsOf(d schedule.Division) []equation {
	band := d.Band
	all := make([]equation, len(band.Matrix.Order()))
	for place, k := range band.Matrix.Order() {
		e := &all[place]
		e.element, e.p, e.factor = k, d.P[k], 1
		copy(e.q[:], band.Matrix.Row(place))
		if band.Factor != nil {
			copy(e.right[:], band.Factor.Row(place))
		}
		for end, element := range [2]int{0, len(all) - 1} {
			if k == element {
				e.factor *= band.Ends[end]
			}
		}
		if band.Mean != nil {
			e.mean = band.Mean[k]
		}
		if band.ZeroSum != nil {
			e.zeroSum = band.ZeroSum[k]
		}
	}
	return all
}

func (p *bandSolve) Needs() Needs { return Needs{Dst: p.layout, Src: p.layout, InPlace: true} }

func (p *bandSolve) Run(dst, src array.View) {
	p.args.dst, p.args.src, p.args.scratch = p.along(dst, p.axis), p.along(src, p.axis), p.lines.data
	device.Launch(p.stream, p.kernel, p.shape, &p.args)
}
