package kernel

import (
	"fmt"
	"slices"
	"unsafe"
)

// Contiguous does a Fourier transform of lines whose own elements are neighbours, with those
// elements in the lanes. Where [Along] transposes several lines into a tile and back, it
// transposes once, in registers, and works in the memory of one line. One goroutine may use it.
//
// It takes a line as a matrix whose rows are a butterfly long. It transforms the columns, which lie
// side by side, and its last step transposes, multiplies by twiddles and transforms the rows.
// A real line is a complex one of half the length, whose spectrum one more step untangles.
type Contiguous struct {
	*tile
	lines  int      // that run at once, in a tile each
	fields [2][]int // by side: where the first step reads a line, and the last writes it
	// buffer holds packed spectra, or results that wait to be streamed, a line in as much as a tile takes.
	buffer   unsafe.Pointer
	length   int // complex elements
	real     bool
	backward bool
	scale    float64
	untangling
	ahead linesAhead
	cut   *cutSpectrum // nil unless modes must be copied to cut or pad the spectrum
}

// A plainFourier describes a program that is a Fourier transform, and nothing else.
type plainFourier struct {
	axis     Axis
	backward bool
	scale    float64
	steps    int
	in, out  Lines
}

const (
	longestContiguous = 4096    // bounds tables that no Footprint counts
	contiguousBytes   = 4 << 10 // of the lines that run at once, to share the cost of a call
)

// Contiguous returns the program in that form, or nil if it has none. The matrix must
// be whole vectors both ways, for which AVX2's shorter ones may serve where AVX-512's do not.
func (p *Program) Contiguous() *Contiguous {
	f := p.plain
	if f == nil || f.axis.Points > longestContiguous || f.axis.Real && f.axis.Points%2 == 1 {
		return nil
	}
	c := &Contiguous{length: f.axis.Points, real: f.axis.Real, backward: f.backward, scale: f.scale}
	if c.real {
		c.length /= 2
	}
	m := p.machine
	factors := m.contiguousStages(c.length)
	if factors == nil && m.ISA == AVX512 {
		m.ISA = AVX2
		factors = m.contiguousStages(c.length)
	}
	if factors == nil {
		return nil
	}
	program := c.write(m, factors)
	c.lines = max(1, contiguousBytes/(c.length*2*m.RealBytes))
	c.tile = program.newTiles(c.lines)
	c.buffer = alignedBytes(c.lines * program.bytes)
	for side := range c.fields {
		for _, j := range program.port(Side(side)).fused {
			c.fields[side] = append(c.fields[side], j*m.RowBytes())
		}
	}
	if c.real {
		c.writeUntangling(f.axis)
	}
	if f.axis.Modes < f.axis.Points && !c.cuts {
		c.cut = newCutSpectrum(f.axis, m.RealBytes, c.lines)
	}
	c.ahead = c.newLinesAhead(f.axis)
	return c
}

// contiguousStages returns the radices of a line of n complex elements, in order, or nil if there are none.
func (m Machine) contiguousStages(n int) (best []int) {
	if primes, _ := largePrimes(n); len(primes) > 0 {
		return nil
	}
	for _, radix := range radices {
		if allRoutines()[m].operations[fmt.Sprint("transposed", radix)].store == nil || n%(radix*m.lanes()) != 0 {
			continue
		}
		factors := stages(n / radix)
		slices.Reverse(factors) // the step that can load from a field comes first
		loads := allRoutines()[m].operations[fmt.Sprint("radix", factors[0])].load != nil
		if factors = append(factors, radix); loads && (best == nil || cost(factors) <= cost(best)) {
			best = factors
		}
	}
	return best
}

// inLaneOrder returns f of each complex number of a row, in the order of their lanes.
func inLaneOrder[E any](m Machine, f func(i int) E) []E {
	out := make([]E, m.lanes())
	for i := range out {
		out[m.laneOf(i)] = f(i)
	}
	return out
}

// laneCoefficients returns a vector of real parts and then one of imaginary parts.
func (m Machine) laneCoefficients(f func(i int) complex128) []float64 {
	return append(inLaneOrder(m, func(i int) float64 { return real(f(i)) }), inLaneOrder(m, func(i int) float64 { return imag(f(i)) })...)
}

// write returns the transform as a program whose elements are a line's successive rows.
func (c *Contiguous) write(m Machine, factors []int) *Program {
	b, lanes, radix := NewBuilder(m), m.lanes(), factors[len(factors)-1]
	height, scale, sign := c.length/radix, complex(c.scale, 0), 1
	ordered := func(rows []row) []row { return rows }
	if c.backward {
		ordered, sign = negated, -1
	}
	if c.real {
		scale = 1
	}
	in, columns := b.Complex(c.length/lanes), make([][]row, radix/lanes)
	for i := range columns {
		columns[i] = pick(in.groups[0], height, func(j int) int { return j*len(columns) + i })
	}
	for i, column := range b.decimate(columns, factors[:len(factors)-1]) {
		columns[i] = ordered(column)
	}
	d, out := b.begin(fmt.Sprint("transposed", radix)), make([]row, in.Len())
	for first := 0; first < height; first += lanes {
		var src []row
		for _, column := range columns {
			src = append(src, inLaneOrder(m, func(i int) row { return column[first+i] })...)
		}
		var twiddles []float64
		for q := 1; q < radix; q++ {
			twiddles = append(twiddles, m.laneCoefficients(func(i int) complex128 { return scale * Root(sign*q*(first+i), c.length) })...)
		}
		twiddles = append(twiddles, slices.Repeat([]float64{real(scale)}, lanes)...)
		for k, r := range ordered(d.add(src, src, twiddles...)) {
			out[(k*height+first)/lanes] = r
		}
	}
	return b.Program(in, Lines{groups: [][]row{out}})
}

// Lines returns how many lines Run takes at most.
func (c *Contiguous) Lines() int { return c.lines }

// ScratchBytes returns the memory of the tiles and the buffer.
func (c *Contiguous) ScratchBytes() int { return 2*c.lines*c.bytes + c.cut.scratchBytes(c.lines) }

// Streams reports whether Run can bypass the cache. The rows of a half spectrum are not aligned for that.
func (c *Contiguous) Streams() bool {
	return !c.real && c.cut == nil || c.backward
}

// Strided lines start so many bytes apart.
type Strided struct {
	First  unsafe.Pointer
	Stride int
}

// From returns the lines from one on.
func (s Strided) From(line int) Strided { return Strided{s.element(line, 0), s.Stride} }

func (s Strided) element(line, bytes int) unsafe.Pointer {
	return unsafe.Add(s.First, line*s.Stride+bytes)
}

// Run transforms some lines. It loads them all before it stores any. With stream, which
// needs Streams, stores bypass the cache, and the lines must start at multiples of 64 bytes.
func (c *Contiguous) Run(dst, src Strided, lines int, stream bool) {
	switch {
	case c.cut == nil:
		c.transform(dst, src, lines, stream)
	case c.backward:
		c.transform(dst, c.cut.pad(src, lines), lines, stream)
	default:
		c.transform(c.cut.whole, src, lines, false)
		c.cut.cut(dst, lines)
	}
	c.call.runs = nil
}

func (c *Contiguous) transform(dst, src Strided, lines int, stream bool) {
	c.call.columns = lines
	tiles, buffer := Strided{c.memory, c.bytes}, Strided{c.buffer, c.bytes}
	if c.real && c.backward {
		c.runUntangle(buffer, src, lines)
		src = buffer
	}
	first, last := &c.steps[0], &c.steps[len(c.steps)-1]
	c.runLines(first, first.load, tiles, first.dst, src, c.fields[Source])
	for line := 0; line < lines && len(c.steps) > 2; line++ {
		c.memory = tiles.element(line, 0)
		c.compute(c.steps[1 : len(c.steps)-1])
	}
	c.memory = tiles.First
	switch {
	case c.real && !c.backward:
		c.runLines(last, last.store, buffer, c.fields[Destination], tiles, last.src)
		c.runUntangle(dst, buffer, lines)
	case !stream:
		c.runLines(last, last.store, dst, c.fields[Destination], tiles, last.src)
	case last.stream != nil:
		c.runLines(last, last.stream, dst, c.fields[Destination], tiles, last.src)
	default:
		c.runLines(last, last.store, buffer, c.fields[Destination], tiles, last.src)
		c.call.columns, c.call.srcStep, c.call.dstStep = c.length/c.machine.lanes(), c.RowBytes(), c.RowBytes()
		for line := range lines {
			c.run(c.routines.streamRuns, dst.element(line, 0), atStart, buffer.element(line, 0), atStart, 1)
		}
	}
}

// atStart is the table of one row with no offset.
var atStart = []int{0}

func (c *Contiguous) runLines(s *step, r routine, dst Strided, dstRows []int, src Strided, srcRows []int) {
	c.call.coefficients, c.call.srcStep, c.call.dstStep = s.coefficients, src.Stride, dst.Stride
	c.run(r, dst.First, dstRows, src.First, srcRows, s.count)
}
