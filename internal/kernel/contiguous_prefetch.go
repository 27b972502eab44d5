package kernel

import "github.com/pencilfft/pencil/internal/number"

// linesAhead holds the tables by which [Contiguous] fetches the lines of a later Run.
type linesAhead struct {
	runs runTable // empty on a machine whose routines take none; the prefetchers then work
	// By side: the bytes of a line, the stride that the tables are for, where the pieces of the lines start, and their rows.
	bytes, strides [2]int
	starts         [2][]int
	spans          [2]int
}

// pieceBytes of a line are fetched together by a prefetcher.
const pieceBytes = 512

func (c *Contiguous) newLinesAhead(a Axis) linesAhead {
	l := linesAhead{runs: newRunTable(c.lines * (entriesOf(c.steps) + entriesOf(c.ranges)))}
	elem := 2 * c.machine.RealBytes
	if l.bytes = [2]int{c.length * elem, a.Len() * elem}; c.backward {
		l.bytes[Source], l.bytes[Destination] = l.bytes[Destination], l.bytes[Source]
	}
	for s, bytes := range l.bytes {
		pieces := 1
		if len(l.runs) == 0 {
			pieces = max(1, bytes/pieceBytes)
		}
		l.starts[s], l.spans[s] = make([]int, pieces*c.lines), number.CeilDiv(bytes/c.RowBytes(), pieces)
	}
	return l
}

// SetStrides tells Prefetch how far apart the lines of each side start.
func (c *Contiguous) SetStrides(strides [2]int) {
	l := &c.ahead
	for s, stride := range strides {
		if stride == l.strides[s] {
			continue
		}
		starts, bytes := l.starts[s], l.bytes[s]
		pieces := len(starts) / c.lines
		for i := range starts {
			starts[i] = i/pieces*stride + i%pieces*l.spans[s]*c.RowBytes()
		}
		if stride-bytes < runBytes/2 { // runs may as well cross the gaps
			starts, bytes = starts[:1], (c.lines-1)*stride+bytes
		}
		l.runs.lay(Side(s), starts, bytes)
		l.strides[s] = stride
	}
}

// Prefetch has the next Run fetch as many Lines on each side, from these addresses. The destination's may be zero.
// Unless the source is distant, its lines are fetched only where that costs nothing more.
func (c *Contiguous) Prefetch(next [2]uintptr, distant bool) {
	l := &c.ahead
	if len(l.runs) > 0 {
		c.call.fetchRuns(l.runs, next)
		return
	}
	for s, wanted := range [...]bool{distant, next[Destination] != 0} {
		if wanted {
			c.prefetch(Side(s), next[s], l.starts[s], l.spans[s], c.lines*c.vectors)
		}
	}
}
