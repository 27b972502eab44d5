package pass

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/team"
)

// A contiguousWorker runs lines along x that are in one piece on both sides, a few at a time.
type contiguousWorker struct{ tile *kernel.Contiguous }

// newContiguousWorker returns nil unless the program and the pieces allow one.
func newContiguousWorker(p *Pass, like *Job) *contiguousWorker {
	if !like.Whole {
		return nil
	}
	if tile := p.program.Contiguous(); tile != nil {
		return &contiguousWorker{tile}
	}
	return nil
}

func (w *contiguousWorker) scratchBytes() int { return w.tile.ScratchBytes() }

func (w *contiguousWorker) run(c *cell, job *Job, lines decomp.Box) {
	size, most := lines.Size(), w.tile.Lines()
	next, end := team.Share(size[1]*size[2], job.Share, job.Shares)
	for next < end {
		corner := lines.Lo
		corner[1] += next % size[1]
		corner[2] += next / size[1]
		count := min(end-next, lines.Hi[1]-corner[1])
		next += count
		var first [2]kernel.Strided
		for side := range first {
			piece := &job.Arrays[side][c.pieces[side][0]]
			first[side] = kernel.Strided{First: piece.At(corner, job.Field), Stride: piece.Stride[1]}
		}
		src, dst := first[kernel.Source], first[kernel.Destination]
		w.tile.SetStrides([2]int{src.Stride, dst.Stride})
		stream := job.Stream && w.tile.Streams() && (int(uintptr(dst.First))|dst.Stride)%cacheLine == 0
		fetchDst := job.Distant[kernel.Destination] && !stream
		for done := 0; done < count; done += most {
			if fetchDst || job.Distant[kernel.Source] { // memory takes longer to read from than the last cache does to write to
				next := [2]uintptr{kernel.Source: uintptr(src.First) + uintptr((done+2*most)*src.Stride)}
				if fetchDst {
					next[kernel.Destination] = uintptr(dst.First) + uintptr((done+most)*dst.Stride)
				}
				w.tile.Prefetch(next, job.Distant[kernel.Source])
			}
			w.tile.Run(dst.From(done), src.From(done), min(most, count-done), stream)
		}
	}
}
