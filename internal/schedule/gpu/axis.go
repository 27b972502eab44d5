package gpu

import (
	_ "embed"
	"fmt"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
)

var (
	//go:embed tile.cu
	tileSource string
	//go:embed axis.cu
	axisSource string
)

const (
	warpThreads   = 32
	fewestThreads = 128     // in a block
	registers     = 1 << 16 // in a multiprocessor
	sectorBytes   = 32      // the least that memory moves
)

// registers returns what each thread needs, for its values and for the work on them.
func (c lineCode) registers() int { return min(c.held()*c.realBytes/2+max(4*c.held(), 32), 255) }

// blocks returns how many blocks fit a multiprocessor, if each has so many threads, registers for each thread and shared bytes.
func blocks(limits cuda.Limits, threads, each, sharedBytes int) int {
	const mostThreads, mostBlocks, reserved = 1024, 16, 1 << 10 // on every card
	threads = memory.RoundUp(threads, warpThreads)
	return min(registers/(threads*each), (limits.SharedBytes+reserved)/(sharedBytes+reserved), mostThreads/threads, mostBlocks)
}

// parts returns 2 if the transform takes the real and the imaginary part of each line as lines of their own, or else 1.
func (t *lineTransform) parts() int {
	if t.Transform.Kind != kernel.Fourier && !t.Transform.Real {
		return 2
	}
	return 1
}

// ends returns the result and the source.
func (t *lineTransform) ends() (dst, src array.View) {
	if t.Backward {
		return t.points, t.modes
	}
	return t.modes, t.points
}

// step returns the kernels' Step for a transform that has been defined under a name.
func (t *lineTransform) step(name string, scales bool, in, out string) string {
	return fmt.Sprintf("Step<%s, %t, %d, %t, %s, %s>", name, t.Backward, t.parts(), scales, in, out)
}

// codeFor returns the code for a block of a transform's lines, unless there is none or cuFFT is faster.
func (b *passBuilder) codeFor(t *lineTransform) (c lineCode, ok bool) {
	if c, ok = newLineCode(t.Transform, b.realBytes, t.Pencil == decomp.X); !ok {
		return c, false
	}
	b.knobs.apply(&c, t.Pencil.String())
	element := t.points.Stride[0] / t.parts()
	if !c.alongX { // neighbouring lines fill a cache line
		c.lines = bankBytes / element
	}
	for c.lines*c.threads < fewestThreads {
		c.lines *= 2
	}
	c.lines = b.knobs.get(t.Pencil.String()+"L", c.lines)
	for ; c.lines > 0; c.lines /= 2 {
		if blocks(b.stream.Rank().Card.Limits(), c.lines*c.threads, c.registers(), c.sharedBytes()) > 0 {
			return c, c.alongX || !t.plain() || c.lines*element >= 2*sectorBytes
		}
	}
	return c, false
}

// Shorter rows would waste too much if they were padded.
const shortestPitchedRow = 4 * bankBytes

// pitched returns a layout whose rows start on cache lines.
func pitched(v array.View) array.View {
	if v.Stride[1] >= shortestPitchedRow {
		v.Stride[1] = memory.RoundUp(v.Stride[1], bankBytes)
		v.Stride[2] = v.Stride[1] * v.Size()[1]
	}
	return v
}

// pitchedNeeds returns the needs of a generated kernel, which takes any layout but is fastest on that one.
func pitchedNeeds(dst, src array.View) Needs {
	return Needs{Dst: pitched(dst), Src: pitched(src), InPlace: dst == src}
}

// compileLines compiles a kernel that is made of tiles.
func (b *passBuilder) compileLines(source, name string) cuda.Kernel {
	return b.compile(b.knobs.defines()+"#define PAIR "+cuda.RealType(b.realBytes)+"2\n"+transformSource+tileSource+source, name)
}

// An axisPass is one launch of the kernel that keeps whole lines on the chip.
type axisPass struct {
	*passBuilder
	kernel       cuda.Kernel
	shape        cuda.Shape
	needs        Needs
	axis         decomp.Pencil
	parts, lines int // of each line, and in a block
	args         struct {
		dst, src      lines
		divisor       divisor
		width, outers int
	}
}

func (b *passBuilder) newAxisPass(t *lineTransform, dst, src array.View, defines string, modeBytes int) *axisPass {
	c, _ := b.codeFor(t)
	p := &axisPass{passBuilder: b, needs: pitchedNeeds(dst, src), axis: t.Pencil, parts: t.parts(), lines: c.lines}
	p.shape = cuda.Shape{Block: [3]int{c.lines * c.threads, 1, 1}, SharedBytes: c.sharedBytes()}
	table, _, _ := c.table()
	keep, at := b.knobs.get("keep", min(modeBytes, 1)), memory.RoundUp(c.sharedBytes(), 16)
	modes := at + memory.RoundUp(len(table)*2*b.realBytes, 16)
	if keep > 0 {
		p.shape.SharedBytes = modes + modeBytes
	}
	defines += fmt.Sprintf("#define KEEP %d\n#define TABLE %d\n#define MODES %d\n", keep, at, modes)
	defines += fmt.Sprintf("#define PARTS %d\n#define BLOCKS %d\n", t.parts(),
		blocks(b.stream.Rank().Card.Limits(), c.lines*c.threads, b.knobs.get("regs", c.registers()), p.shape.SharedBytes))
	p.kernel = b.compileLines(c.define("Along")+defines+axisSource, "alongAxis")
	return p
}

// Along returns a transform that codeFor accepts, times scale, in one trip through memory.
func (b *passBuilder) Along(t *lineTransform, scale float64) Pass {
	dst, src := t.ends()
	p := b.newAxisPass(t, dst, src, defineDivisor(b.realBytes)+"#define STEP "+t.step("Along", scale != 1, "IN", "OUT")+"\n", 0)
	p.args.divisor.scale[0] = scale
	return p
}

// SolveAlong returns the pass that does such a transform, divides, multiplies by both
// scales and transforms back, in one trip through memory.
func (b *passBuilder) SolveAlong(t *lineTransform, d schedule.Division, scale [2]float64) Pass {
	p := b.newAxisPass(t, t.points, t.points, defineDivisor(b.divisorBytes(d)), t.Transform.Len()*2*b.divisorBytes(d))
	p.args.divisor = b.uploadDivision(d, scale, t.Transform.Len())
	return p
}

func (p *axisPass) Needs() Needs { return p.needs }

func (p *axisPass) Run(dst, src array.View) {
	p.args.dst, p.args.src = p.along(dst, p.axis), p.along(src, p.axis)
	l := &p.args.dst
	p.args.width, p.args.outers = l.inner*p.parts, l.count/l.inner
	if p.axis != decomp.X && l.outerStride%bankBytes == 0 && l.inner*l.innerStride >= shortestPitchedRow {
		p.args.width = memory.RoundUp(l.inner*l.innerStride, bankBytes) / l.innerStride * p.parts // blocks then store whole cache lines
	}
	p.shape.Grid = [3]int{ceilDiv(p.args.width*p.args.outers, p.lines*p.knobs.get("REPEAT", 1)), 1, 1}
	device.Launch(p.stream, p.kernel, p.shape, &p.args)
}
