package sweep

import (
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/team"
)

// An acrossWorker sweeps lines along y or z, whose tiles are runs of x.
type acrossWorker struct {
	*Pass
	tile     *kernel.Across
	footings [2]footing
}

func (w *acrossWorker) sweep(c *cell, job *Job, lines decomp.Box) {
	size := lines.Size()
	width, runs := size[0], size[w.outer]
	if w.gapless(c, job, width) {
		width, runs = width*runs, 1
	}
	perTile := w.program.Lines()
	tiles := (width + perTile - 1) / perTile
	next, end := team.Share(tiles*runs, job.Share, job.Shares)
	for next < end {
		corner := lines.Lo
		corner[w.outer] += next / tiles
		var step, wrap [2]int // bytes to the next tile, and to the next run
		for side := range w.footings {
			w.bind(kernel.Side(side), c, job, corner)
			stride := job.Arrays[side][c.pieces[side][0]].Stride
			step[side], wrap[side] = perTile*stride[0], stride[w.outer]
		}
		stream := job.Stream && w.footings[kernel.Destination].aligned()
		fetch := [2]bool{job.Distant[kernel.Source], job.Distant[kernel.Destination] && !stream}

		for tile := next % tiles; tile < tiles && next < end; tile, next = tile+1, next+1 {
			var at [2]unsafe.Pointer
			for side := range at {
				base := w.footings[side].base
				at[side] = unsafe.Add(base, tile*step[side])
				switch {
				case !fetch[side]:
				case tile+1 < tiles:
					w.tile.PrefetchTile(kernel.Side(side), uintptr(at[side])+uintptr(step[side]))
				default:
					w.tile.PrefetchTile(kernel.Side(side), uintptr(base)+uintptr(wrap[side]))
				}
			}
			first := tile * perTile
			count := min(perTile, width-first)
			for line := 0; line < count && w.parameters != nil; line++ {
				w.setParameters(w.tile, line, corner[0]+(first+line)%size[0], corner[w.outer]+(first+line)/size[0])
			}
			w.tile.Run(at[kernel.Destination], at[kernel.Source], count, stream)
		}
	}
}

// gapless reports whether each run of x continues into the next on both sides,
// so that tiles can straddle them and only the very last is partial.
func (w *acrossWorker) gapless(c *cell, job *Job, width int) bool {
	for side, indices := range c.pieces {
		for _, i := range indices {
			if stride := &job.Arrays[side][i].Stride; stride[w.outer] != width*stride[0] {
				return false
			}
		}
	}
	return width%w.program.Grain(true) == 0
}

func (w *acrossWorker) bind(side kernel.Side, c *cell, job *Job, corner [3]int) {
	f := &w.footings[side]
	if !f.locate(job.Arrays[side], c.pieces[side], job.Field, corner, w.axis, int(w.axis)) {
		return
	}
	offsets := w.tile.Offsets(side)
	for _, hold := range f.pieces {
		for j := hold.lo; j < hold.hi; j++ {
			offsets[j] = hold.offset + (j-hold.lo)*hold.stride
		}
	}
	w.tile.Commit(side)
}
