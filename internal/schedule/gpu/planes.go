package gpu

import (
	_ "embed"
	"fmt"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/memory"
)

//go:embed planes.cu
var planesSource string

// A planePass is one launch of the kernel that transforms along both x and y.
type planePass struct {
	*passBuilder
	steps  [2]*lineTransform // in the order in which they run
	codes  [2]lineCode
	tables [3]int     // where shared memory has each code's table, and their end
	blocks int        // on each multiprocessor
	middle array.View // the ring of planes between the steps
	kernel cuda.Kernel
	shape  cuda.Shape
	args   struct {
		dst, ringOut, ringIn, src lines
		counters                  unsafe.Pointer
		planes, lag, ring         int
		lines, tiles              [2]int
		scale                     float64
	}
}

// shapePlanes returns a pass to build for two neighbouring transforms that codeFor accepts, or nil if they are better apart.
func (b *passBuilder) shapePlanes(nearPoints, nearModes *lineTransform) *planePass {
	p := &planePass{passBuilder: b, steps: [2]*lineTransform{nearPoints, nearModes}, middle: nearPoints.modes}
	if nearPoints.Pencil+nearModes.Pencil != decomp.X+decomp.Y {
		return nil
	} else if nearPoints.Backward {
		p.steps = [2]*lineTransform{nearModes, nearPoints}
	}
	limits, size := b.stream.Rank().Card.Limits(), p.middle.Size()
	threads, each := 0, 0
	for i, t := range p.steps {
		if p.codes[i], _ = b.codeFor(t); t.Pencil == decomp.Y {
			threads = p.codes[i].lines * p.codes[i].threads
		}
	}
	for i, t := range p.steps {
		c := &p.codes[i]
		if c.threads > threads {
			return nil
		}
		c.lines = ceilDiv(threads, c.threads)
		p.args.lines[i] = size[decomp.Y-t.Pencil] * t.parts()
		p.args.tiles[i] = ceilDiv(p.args.lines[i], threads/c.threads)
		p.tables[0], each = max(p.tables[0], memory.RoundUp(c.sharedBytes(), 16)), max(each, c.registers())
	}
	for i, c := range p.codes {
		table, _, _ := c.table()
		p.tables[i+1] = p.tables[i] + len(table)*2*b.realBytes
	}
	const noticeBytes = 64
	p.shape = cuda.Shape{Block: [3]int{threads, 1, 1}, SharedBytes: p.tables[2] + noticeBytes}
	p.blocks = blocks(limits, threads, b.knobs.get("regs", each), p.shape.SharedBytes)
	running, tiles := b.knobs.get("blocks", p.blocks)*limits.Multiprocessors, p.args.tiles[0]+p.args.tiles[1]
	p.shape.Grid = [3]int{min(running, tiles*size[2]), 1, 1}

	// A tile seldom waits if all that it needs was drawn before the tiles that are running.
	p.args.planes, p.args.lag = size[2], min(b.knobs.get("lag", ceilDiv(running*b.knobs.get("lag%", 100)/100, tiles)), size[2])
	p.args.ring = min(p.args.lag+1+p.args.lag*b.knobs.get("ring%", 100)/100, size[2])
	p.middle.Stride[1] = memory.RoundUp(p.middle.Stride[1], bankBytes)
	p.middle.Stride[2] = p.middle.Stride[1] * size[1]
	if p.blocks == 0 || p.args.ring*p.middle.Stride[2] > limits.CacheBytes && b.knobs == nil || tiles*size[2] >= 1<<31 {
		return nil
	}
	if b.knobs["indst"] == 1 {
		p.args.ring = size[2]
	}
	return p
}

// build returns the pass, which also multiplies by scale.
func (p *planePass) build(scale float64) Pass {
	const firstPlane = 32 // as in the kernel
	p.args.scale, p.args.counters = scale, p.upload(make([]byte, 4*(firstPlane+2*p.args.planes)))
	if p.knobs["indst"] == 0 {
		p.ring.bytes = max(p.ring.bytes, p.args.ring*p.middle.Stride[2])
	}
	defines := fmt.Sprintf("using First = %s;\nusing Second = %s;\n#define THREADS %d\n#define BLOCKS %d\n#define TABLE0 %d\n#define TABLE1 %d\n#define NOTICE %d\n",
		p.steps[0].step("Earlier", false, "PIN", "ordinary"), p.steps[1].step("Later", scale != 1, "RIN", "POUT"),
		p.shape.Block[0], p.blocks, p.tables[0], p.tables[1], p.tables[2])
	p.kernel = p.compileLines(p.codes[0].define("Earlier")+p.codes[1].define("Later")+defines+planesSource, "alongPlanes")
	return p
}

func (p *planePass) Needs() Needs {
	dst, _ := p.steps[1].ends()
	_, src := p.steps[0].ends()
	return pitchedNeeds(dst, src)
}

func (p *planePass) Run(dst, src array.View) {
	first, second := p.steps[0].Pencil, p.steps[1].Pencil
	p.middle.Data = p.ring.data
	if p.knobs["indst"] == 1 {
		p.middle = dst
	}
	p.args.src, p.args.ringIn = p.along(src, first), p.along(p.middle, first)
	p.args.ringOut, p.args.dst = p.along(p.middle, second), p.along(dst, second)
	device.Launch(p.stream, p.kernel, p.shape, &p.args)
}
