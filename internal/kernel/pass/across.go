package pass

import (
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/team"
)

// An acrossWorker runs lines along y or z, whose tiles are runs of x.
type acrossWorker struct {
	*Pass
	tile  *kernel.TileGroup
	bases [2]baseOffsets
}

func (w *acrossWorker) scratchBytes() int {
	if w.tile.Tiles() > 1 {
		return 0 // it is in the thread's kernel.Scratch
	}
	return w.program.TileBytes()
}

func (w *acrossWorker) run(c *cell, job *Job, lines decomp.Box) {
	w.tile.Claim()
	w.tile.Crowded = crowded(&job.Arrays[kernel.Source][c.pieces[kernel.Source][0]], w.axis)
	size := lines.Size()
	width, runs := size[0], size[w.outer]
	if w.gapless(c, job, width) {
		width, runs = width*runs, 1
	} else if whole := memory.RoundUp(width, w.program.Lines()); job.Padded && reachesPadding(c, job, lines, whole) {
		width = whole // a partial tile is slow, and the slower beside streamed ones
	}
	head := w.linesBeforeAlignment(c, job, lines.Lo, width, runs)
	several, perTile := w.tile.Tiles() > 1, w.program.Lines()*w.tile.Tiles()
	tiles := number.CeilDiv(width-head, perTile)
	next, end := team.Share(tiles*runs, job.Share, job.Shares)
	for next < end {
		corner := lines.Lo
		corner[w.outer] += next / tiles
		var skip, step, wrap [2]int // bytes to the first tile, to the next, and to the next run
		for side := range w.bases {
			w.bind(kernel.Side(side), c, job, corner)
			stride := job.Arrays[side][c.pieces[side][0]].Stride
			skip[side], step[side], wrap[side] = head*stride[0], perTile*stride[0], stride[w.outer]
		}
		traffic := kernel.Traffic{Stream: job.Stream && w.bases[kernel.Destination].alignedAfter(skip[kernel.Destination])}
		fetch := [2]bool{job.Distant[kernel.Source], job.Distant[kernel.Destination] && !traffic.Stream}
		fetch[kernel.Source] = fetch[kernel.Source] || fetch[kernel.Destination] && w.tile.FetchesRuns()
		if head > 0 && next%tiles == 0 {
			w.setLines(corner, size[0], 0, head)
			w.tile.Run(w.bases[kernel.Destination].base, w.bases[kernel.Source].base, head, false)
		}

		for tile := next % tiles; tile < tiles && next < end; tile, next = tile+1, next+1 {
			var at [2]unsafe.Pointer
			for side := range at {
				base := unsafe.Add(w.bases[side].base, skip[side])
				at[side] = unsafe.Add(base, tile*step[side])
				if !fetch[side] {
					continue
				}
				if traffic.Next[side] = uintptr(at[side]) + uintptr(step[side]); tile+1 == tiles {
					traffic.Next[side] = uintptr(base) + uintptr(wrap[side])
				}
				if !several {
					w.tile.PrefetchTile(kernel.Side(side), traffic.Next[side])
				}
			}
			first, lines := head+tile*perTile, w.program.Lines()
			count, done := min(perTile, width-first), 0
			if several && count >= lines {
				done = count - count%lines
				w.setLines(corner, size[0], first, done)
				w.tile.RunAll(at[kernel.Destination], at[kernel.Source], done/lines, traffic)
			}
			if done == count {
				continue
			}
			// Lanes do not affect each other, so a whole tile that repeats some lines gives what a partial one would, and is faster.
			if job.Apart && job.Shares == 1 && first+count >= lines && !traffic.Stream {
				done = count - lines
			}
			for side := 0; side < len(at) && done != 0; side++ {
				at[side] = unsafe.Add(at[side], step[side]/perTile*done)
			}
			w.setLines(corner, size[0], first+done, count-done)
			w.tile.Run(at[kernel.Destination], at[kernel.Source], count-done, traffic.Stream)
		}
	}
}

// linesBeforeAlignment returns how many lines of each run to do by themselves, so that the rest start a cache line
// and can be streamed. The arrays of C and Fortran programs are aligned to only 16 bytes.
func (w *acrossWorker) linesBeforeAlignment(c *cell, job *Job, corner [3]int, width, runs int) int {
	if !job.Stream {
		return 0
	}
	w.bind(kernel.Destination, c, job, corner)
	dst, stride := &w.bases[kernel.Destination], &job.Arrays[kernel.Destination][c.pieces[kernel.Destination][0]].Stride
	bytes := int(-uintptr(dst.base) % cacheLine)
	head := bytes / stride[0]
	if bytes%stride[0] != 0 || !dst.alignedAfter(bytes) || runs > 1 && stride[w.outer]%cacheLine != 0 || head >= min(width, w.program.Lines()) {
		return 0
	}
	return head
}

// reachesPadding reports whether the lines end with every piece's rows, which have room for so many of them.
func reachesPadding(c *cell, job *Job, lines decomp.Box, width int) bool {
	for side, indices := range c.pieces {
		for _, i := range indices {
			piece := &job.Arrays[side][i]
			if lines.Hi[0] != piece.Box.Hi[0] || piece.Stride[1] < (lines.Lo[0]-piece.Box.Lo[0]+width)*piece.Stride[0] {
				return false
			}
		}
	}
	return true
}

// setLines gives the tiles the parameters of some lines, counted from corner in runs of width.
func (w *acrossWorker) setLines(corner [3]int, width, first, count int) {
	for line := 0; line < count && w.parameters != nil; line++ {
		w.setParameters(w.tile, line, corner[0]+(first+line)%width, corner[w.outer]+(first+line)/width)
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
	return true
}

func (w *acrossWorker) bind(side kernel.Side, c *cell, job *Job, corner [3]int) {
	f := &w.bases[side]
	if !f.locate(job.Arrays[side], c.pieces[side], job.Field, corner, w.axis, int(w.axis)) {
		return
	}
	offsets := w.tile.Offsets(side)
	for _, part := range f.pieces {
		for j := part.lo; j < part.hi; j++ {
			offsets[j] = part.offset + (j-part.lo)*part.stride
		}
	}
	w.tile.Commit(side)
}
