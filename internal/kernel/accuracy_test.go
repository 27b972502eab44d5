package kernel

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

var kindNames = []string{"fourier", "dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4", "none"}

// compensated sums products as if in twice the precision.
type compensated struct{ sum, lost float64 }

func (c *compensated) add(x, y float64) {
	product := float64(x * y)
	sum := c.sum + product
	taken := sum - c.sum
	c.lost += (c.sum - (sum - taken)) + (product - taken) + math.FMA(x, y, -product)
	c.sum = sum
}

// cosines returns cos(2πi/period), for a period that 8 divides, from the first octant.
func cosines(period int) []float64 {
	table := make([]float64, period)
	for i := range period/8 + 1 {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(period))
		for _, sign := range []int{1, -1} {
			at := func(quarter int) int { return (quarter*period/4 + sign*i + period) % period }
			table[at(0)], table[at(2)] = cos, -cos
			table[at(1)], table[at(3)] = -float64(sign)*sin, float64(sign)*sin
		}
	}
	return table
}

// directSum transforms a line by FFTW's definitions. Only Fourier looks at sign.
func directSum(kind Kind, x []complex128, sign int) []complex128 {
	n := len(x)
	if kind == None {
		return x
	}
	// The angle of term (j, k) is 2π(2j+a)(2k+b)/(4·size).
	size := kind.RoundTrip(n)
	shift := map[Kind][2]int{DCT2: {1, 0}, DCT3: {0, 1}, DCT4: {1, 1}, DST1: {2, 2}, DST2: {1, 2}, DST3: {2, 1}, DST4: {1, 1}}[kind]
	period := 8 * size
	table := cosines(period)
	out := make([]complex128, n)
	for k := range out {
		var re, im compensated
		for j, z := range x {
			angle := 2 * (2*j + shift[0]) * (2*k + shift[1])
			cos, sin := table[angle%period], table[(angle+3*period/4)%period]
			weight := 2 * cos
			switch {
			case kind == Fourier:
				weight = cos
				re.add(imag(z), -float64(sign)*sin)
				im.add(real(z), float64(sign)*sin)
			case j == 0 && (kind == DCT1 || kind == DCT3), j == n-1 && kind == DCT1:
				weight = cos
			case j == n-1 && kind == DST3:
				weight = sin
			case kind >= DST1:
				weight = 2 * sin
			}
			re.add(real(z), weight)
			im.add(imag(z), weight)
		}
		out[k] = complex(re.sum+re.lost, im.sum+im.lost)
	}
	return out
}

// A problem is one line and its transform. Tests run multiples of it by powers
// of two and signs, which are exact, so one direct sum serves every lane.
type problem struct {
	axis       Axis
	backward   bool
	sideBySide bool
	in, right  []complex128
}

func newProblem(rng *rand.Rand, axis Axis, backward bool) problem {
	n := axis.Points
	x := make([]complex128, n)
	for j := range x {
		x[j] = complex(float64(float32(rng.NormFloat64())), float64(float32(rng.NormFloat64())))
		if axis.Real && (!backward || !axis.Halved()) {
			x[j] = complex(real(x[j]), 0)
		}
	}
	p := problem{axis: axis, backward: backward, in: x}
	switch {
	case !backward:
		p.right = directSum(axis.Kind, x, -1)[:axis.Len()]
	case axis.Halved():
		// The input keeps imaginary parts that a real line cannot have: they must be ignored.
		p.in = slices.Clone(x[:axis.Len()])
		for k := range x[:axis.Len()] {
			x[(n-k)%n] = complex(real(x[k]), -imag(x[k]))
		}
		for _, z := range directSum(Fourier, x, 1) {
			p.right = append(p.right, complex(real(z), 0))
		}
	default:
		p.right = directSum(axis.Kind.Inverse(), x, 1)
	}
	return p
}

func (p problem) program(m Machine, gonum bool, scale float64) *Program {
	b := NewBuilder(m)
	b.Gonum, b.SideBySide = gonum, p.sideBySide
	if p.backward {
		in := b.Modes(p.axis)
		return b.Program(in, b.Backward(p.axis, in, scale))
	}
	in := b.Points(p.axis)
	return b.Program(in, b.Forward(p.axis, in, scale))
}

const guard = 12345

// A guarded array holds lines amid guard values: round them, and between them.
type guarded[T float] struct {
	data                             []T
	first, parts, element, line, len int
}

func newGuarded[T float](n, lines int, real, sideBySide bool) guarded[T] {
	g := guarded[T]{parts: 2, len: n}
	if real {
		g.parts = 1
	}
	pitch := func(numbers int) int { return (numbers*g.parts + 16) &^ 15 }
	g.element, g.line = g.parts, pitch(n)
	if sideBySide {
		g.element, g.line = pitch(lines), g.parts
	}
	g.data = slices.Repeat([]T{guard}, n*g.element+lines*g.line+128)
	g.first = 32 + int(-uintptr(unsafe.Pointer(&g.data[0]))%64/unsafe.Sizeof(g.data[0]))
	return g
}

func (g guarded[T]) at(line, j int) []T      { return g.data[g.first+line*g.line+j*g.element:][:g.parts] }
func (g guarded[T]) pointer() unsafe.Pointer { return unsafe.Pointer(&g.data[g.first]) }

func (g guarded[T]) set(line, j int, z complex128) { copy(g.at(line, j), []T{T(real(z)), T(imag(z))}) }

// take returns an element and leaves guards in its place.
func (g guarded[T]) take(line, j int) complex128 {
	var z [2]T
	copy(z[:], g.at(line, j))
	g.set(line, j, complex(guard, guard))
	return complex(float64(z[0]), float64(z[1]))
}

// A way is one of the paths by which lines reach a program.
type way struct{ sideBySide, partial, several, stream, contiguous bool }

var ways = []way{
	{},
	{stream: true},
	{contiguous: true},
	{contiguous: true, stream: true},
	{sideBySide: true},
	{sideBySide: true, stream: true},
	{sideBySide: true, partial: true},
	{sideBySide: true, several: true},
	{sideBySide: true, several: true, stream: true},
}

// tiles returns how many tiles' lines go at once.
func (w way) tiles() int {
	if w.several {
		return 5
	}
	return 1
}

func run[T float](p *Program, w way, dst, src guarded[T], lines int, parameters func(*tile)) {
	size := p.machine.RealBytes
	arrays := [2]guarded[T]{Source: src, Destination: dst}
	if w.sideBySide {
		var scratch Scratch
		a := p.TileGroup(w.tiles(), w.stream, &scratch)
		copy(unsafe.Slice((*byte)(scratch.memory), scratch.bytes), bytes.Repeat([]byte{0xff}, scratch.bytes)) // another group's NaNs
		a.Claim()
		for s, g := range arrays {
			for j := range g.len {
				a.Offsets(Side(s))[j] = j * g.element * size
			}
			a.Commit(Side(s))
			a.PrefetchTile(Side(s), uintptr(g.pointer()))
		}
		parameters(a.tile)
		if w.several {
			a.RunAll(dst.pointer(), src.pointer(), w.tiles(), Traffic{Next: [2]uintptr{64, 64}, Stream: w.stream, Crowded: w.stream})
		} else {
			a.Run(dst.pointer(), src.pointer(), lines, w.stream)
		}
		Fence()
		return
	}
	if c := p.Contiguous(); c != nil && w.contiguous {
		to, from := Strided{dst.pointer(), dst.line * size}, Strided{src.pointer(), src.line * size}
		for done := 0; done < lines; done += c.Lines() {
			c.SetStrides([2]int{from.Stride, to.Stride})
			c.Prefetch([2]uintptr{uintptr(from.First), uintptr(done)}, true)
			c.Run(to.From(done), from.From(done), min(c.Lines(), lines-done), w.stream && c.Streams())
		}
		Fence()
		return
	}
	a := p.Along()
	parameters(a.tile)
	for s, g := range arrays {
		table := make([]int, lines)
		for line := range table {
			table[a.Slot(line)] = line * g.line * size
		}
		segment := p.Segment(Side(s), 0, g.len)
		a.Move(&segment, g.pointer(), table, w.stream && a.Streams())
		if Side(s) == Source {
			a.Compute()
		}
	}
	Fence()
}

// worstError runs p on multiples of the problem, checks the guards, and returns
// the largest relative L2 error of a lane.
func worstError[T float](t *testing.T, rng *rand.Rand, p *Program, pr problem, w way, scale float64) float64 {
	lines := w.tiles() * p.Lines()
	if w.partial {
		lines = 1 + rng.IntN(lines-1)
	}
	src := newGuarded[T](len(pr.in), lines, p.in.real, w.sideBySide)
	dst := newGuarded[T](len(pr.right), lines, p.out.real, w.sideBySide)
	multiples := make([]complex128, lines)
	for line := range multiples {
		multiples[line] = complex(math.Ldexp(float64(1-2*rng.IntN(2)), rng.IntN(121)-60), 0)
		for j, z := range pr.in {
			src.set(line, j, z*multiples[line])
		}
	}
	before := slices.Clone(src.data)
	run(p, w, dst, src, lines, func(*tile) {})
	require.True(t, slices.Equal(before, src.data), "the source changed")

	worst := 0.0
	for line, multiple := range multiples {
		var wrong, norm float64
		for k, right := range pr.right {
			d := dst.take(line, k)/multiple/complex(scale, 0) - right
			wrong += real(d)*real(d) + imag(d)*imag(d)
			norm += real(right)*real(right) + imag(right)*imag(right)
		}
		worst = max(worst, math.Sqrt(wrong/norm))
	}
	require.False(t, slices.ContainsFunc(dst.data, func(x T) bool { return x != guard }), "a guard changed")
	return worst
}

func testLengths() []int {
	if testing.Short() {
		return []int{1, 2, 3, 17, 33, 35, 39, 47, 60, 128}
	}
	lengths, upTo := []int{17 * 19, 5 * 17, 2 * 47 * 3, 160, 192, 200, 256, 512, 1009}, 40
	if ranktest.Thorough() {
		lengths, upTo = append(lengths, 240, 400, 1000, 1024, 4093, 4096), 130
	} else {
		lengths = append(lengths, 47, 49, 64, 77, 96, 121, 128, 130)
	}
	for n := range upTo {
		lengths = append(lengths, n+1)
	}
	return lengths
}

// TestAccuracy holds every instruction set to the same direct sums, which is a
// stricter way to agree with the portable routines than to compare with them.
func TestAccuracy(t *testing.T) {
	for kind := Fourier; kind <= None; kind++ {
		t.Run(kindNames[kind], func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, uint64(kind)))
			worst := map[string]float64{}
			for _, n := range testLengths() {
				if kind == DCT1 && n == 1 {
					continue
				}
				problems := []problem{newProblem(rng, Axis{Kind: kind, Points: n, Modes: n, Real: n%2 == 0}, false)}
				if kind == Fourier || n < 40 || n == 128 {
					problems = append(problems,
						newProblem(rng, Axis{Kind: kind, Points: n, Modes: n, Real: n%2 != 0}, false),
						newProblem(rng, Axis{Kind: kind, Points: n, Modes: n}, true),
						newProblem(rng, Axis{Kind: kind, Points: n, Modes: n, Real: true}, true))
				}
				for _, pr := range problems {
					checkProblem(t, rng, pr, worst)
				}
			}
			t.Log("largest relative errors:", worst)
		})
	}
}

func checkProblem(t *testing.T, rng *rand.Rand, pr problem, worst map[string]float64) {
	scale := []float64{1, 1, 0.25}[rng.IntN(3)]
	record := func(name string, w way, err, limit float64) {
		require.LessOrEqual(t, err, limit, "%s %+v backward=%t %+v", name, pr.axis, pr.backward, w)
		worst[name] = max(worst[name], err)
	}
	for _, isa := range Supported() {
		var double, single *Program
		for _, w := range ways {
			if double == nil || pr.axis.Real && pr.sideBySide != w.sideBySide {
				pr.sideBySide = w.sideBySide
				double, single = pr.program(Machine{isa, 8}, false, scale), pr.program(Machine{isa, 4}, false, scale)
			}
			record(fmt.Sprint(isa, "/64"), w, worstError[float64](t, rng, double, pr, w, scale), 1e-15)
			record(fmt.Sprint(isa, "/32"), w, worstError[float32](t, rng, single, pr, w, scale), 5e-7)
		}
	}
	if GonumHas(pr.axis.Kind) {
		limit := 3e-15
		if pr.axis.Kind != Fourier {
			limit = 1e-9 // FFTPACK's real kinds accumulate error along the line
		}
		w := ways[rng.IntN(len(ways))]
		record("gonum", w, worstError[float64](t, rng, pr.program(Machine{Best(), 8}, true, scale), pr, w, scale), limit)
	}
}

// TestDivide gives every line its own divisor, so it also checks that lines
// keep their identity in every layout of a tile.
func TestDivide(t *testing.T) {
	for _, isa := range Supported() {
		for _, w := range ways {
			for _, axis := range []Axis{{Kind: None, Points: 5, Modes: 5}, {Kind: None, Points: 5, Modes: 5, Real: true}, {Points: 1, Modes: 1, Real: true}} {
				checkDivide[float64](t, Machine{isa, 8}, w, axis)
				checkDivide[float32](t, Machine{isa, 4}, w, axis)
			}
		}
	}
}

func checkDivide[T float](t *testing.T, m Machine, w way, axis Axis) {
	p, q := []float64{1, 2, 3, 4, 5}, []float64{0, 1, 0, 3, 4}
	b := NewBuilder(m)
	in := b.Points(axis)
	program := b.Program(in, b.Divide(b.Forward(axis, in, 1), p, q, 0))
	lines := w.tiles() * program.Lines()
	src := newGuarded[T](axis.Points, lines, axis.Real, w.sideBySide)
	dst := newGuarded[T](axis.Points, lines, program.out.real, w.sideBySide)
	for line := range lines {
		for j := range axis.Points {
			src.set(line, j, complex(float64(line+j+1), 0))
		}
	}
	run(program, w, dst, src, lines, func(tile *tile) {
		for line := range lines {
			tile.SetParameter(0, line, float64(line))
			tile.SetParameter(1, line, float64(line+7))
		}
	})
	for line := range lines {
		for k := range axis.Points {
			want := 0.0
			if divisor := float64(line)*p[k] + float64(line+7)*q[k]; divisor != 0 {
				want = float64(line+k+1) / divisor
			}
			require.InDelta(t, want, real(dst.take(line, k)), 1e-6*want, "%v %+v %+v line %d element %d", m, w, axis, line, k)
		}
	}
}
