package gpu

import (
	_ "embed"
	"fmt"
	"math"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/number"
)

//go:embed rows.cu
var rowsSource string

// mapOnChip returns the task that takes modes back along x, through a function and forward by t, in
// one trip through memory. It returns nothing unless a block can hold a row of every field.
func (r *Runner) mapOnChip(f *elementwise.Function, t *lineTransform) []task {
	b := r.builder
	c, ok := newLineCode(t.Transform, b.realBytes, true)
	count := b.along(t.points, decomp.X).count
	if !ok || t.Pencil != decomp.X || !t.repaysCompiling() || count > math.MaxInt32 {
		return nil
	}
	// Each field gets whole warps, if the block then fits.
	rows, perRow := 1, max(f.Inputs, f.Outputs)*t.parts()
	for rows*t.parts()*c.threads < warpThreads || rows*perRow*c.threads < fewestThreads {
		rows *= 2
	}
	for ; rows > 0; rows /= 2 {
		c.lines = rows * perRow
		resident := blocks(b.limits(), c.lines*c.threads, c.registers(), c.sharedBytes())
		if resident == 0 {
			continue
		}
		source := fmt.Sprintf("#define ROWS %d\n#define PARTS %d\n#define BLOCKS %d\n", rows, t.parts(), resident) +
			b.prelude() + transformSource + c.define("Along") + rowsSource
		m := r.newMapping(f, t.points.Box, func() (*elementwise.Kernel, error) { return elementwise.Within(r.Stream, f, source, "throughRows") })
		shape := cuda.Shape{
			Grid:  [3]int{number.CeilDiv(count, rows), 1, 1},
			Block: [3]int{c.lines * c.threads, 1, 1}, SharedBytes: c.sharedBytes(),
		}
		b.generated = true
		m.launch = func() { m.kernel.Launch(r.Stream, m.box, shape) }
		return []task{{Needs: Needs{Dst: pitched(t.modes), Src: pitched(t.modes)}, name: "x-fused", mapping: m}}
	}
	return nil
}
