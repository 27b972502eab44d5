package model

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/transpose"
)

// A node is the ranks from first up to end.
type node struct {
	Machine
	Job
	first, end int
}

func (n node) holds(rank int) bool { return rank >= n.first && rank < n.end }

// nodeWide reports whether the node's ranks copy straight into each other's memory.
func (n node) nodeWide() bool { return n.Method == transpose.Shm || n.DPUs }

// near reports whether a block of one of the node's ranks needs no buffer.
func (n node) near(b exchange.Block) bool {
	return b.Src == b.Dst || n.nodeWide() && n.holds(b.Src) && n.holds(b.Dst)
}

// boxes returns the points in all of the node's boxes, and how many of the largest would hold as many.
func (n node) boxes(size [3]int, p decomp.Pencil) (points int, busy float64) {
	largest := 1
	for rank := n.first; rank < n.end; rank++ {
		length := decomp.Layout{Size: size, Procs: n.Procs}.Box(p, rank).Len()
		points, largest = points+length, max(largest, length)
	}
	return points, max(1, float64(points)/float64(largest))
}

// A flow is what a node's ranks send, or receive, in one exchange. Sizes are in bytes.
type flow struct {
	own, neighbours, remote int // by where the other end is
	buffers                 int
	scattered               int // far blocks that do not lie in one piece in their field
	largest                 int // far block
	messages                int // the most that a rank has with other nodes
	nodes                   int // at the other end
}

// A traffic is a node's part in one exchange.
type traffic struct {
	node
	out, in flow
	busy    float64 // ranks that share the copying
}

func (n node) traffic(size [3]int, from, to decomp.Pencil, elemSize int) traffic {
	pattern := exchange.Transposition{Layout: decomp.Layout{Size: size, Procs: n.Procs}, From: from, To: to}
	t := traffic{node: n, out: n.flow(pattern, elemSize)}
	_, t.busy = n.boxes(size, to)
	pattern.From, pattern.To = to, from // what a rank receives, it sends on the way back
	t.in = n.flow(pattern, elemSize)
	return t
}

func (n node) flow(pattern exchange.Transposition, elemSize int) (f flow) {
	nodes := map[int]bool{}
	for rank := n.first; rank < n.end; rank++ {
		field, messages, far, inOnePiece := pattern.Layout.Box(pattern.From, rank), 0, 0, true
		for _, b := range pattern.Sends(rank) {
			bytes := b.Box.Len() * elemSize
			switch {
			case b.Dst == rank:
				f.own += bytes
			case n.holds(b.Dst):
				f.neighbours += bytes
			default:
				f.remote, messages, nodes[b.Dst/n.RanksPerNode] = f.remote+bytes, messages+1, true
			}
			if n.near(b) {
				continue
			}
			f.buffers += memory.RoundUp(bytes, memory.Alignment)
			far, f.largest, inOnePiece = far+bytes, max(f.largest, bytes), inOnePiece && contiguous(b.Box, field)
		}
		if !inOnePiece {
			f.scattered += far
		}
		f.messages = max(f.messages, messages)
	}
	f.nodes = len(nodes)
	return f
}

// reversed returns the way back.
func (t traffic) reversed() traffic {
	t.out, t.in = t.in, t.out
	return t
}

// chunks returns the parts in which blocks travel.
func (t traffic) chunks() float64 {
	if t.Method != transpose.Pipelined {
		return 1
	}
	return float64(exchange.DefaultChunks(max(t.out.largest, t.in.largest)))
}

// wireTime returns the seconds on the node's link.
func (t traffic) wireTime() float64 {
	bytes := max(t.out.remote, t.in.remote)
	if bytes == 0 {
		return 0
	}
	messages := float64(max(t.out.messages, t.in.messages)) * t.chunks()
	switch ranks := t.end - t.first; t.Method {
	case transpose.Shm: // one for each pair of nodes, which the ranks take turns to send
		messages = float64(number.CeilDiv(max(t.out.nodes, t.in.nodes), ranks))
	case transpose.RMA: // an offer, a get and a receipt
		messages *= 3
	case transpose.Offload: // the proxies send those of all the ranks
		messages *= float64(ranks) / t.proxies()
	}
	return messages*t.Latency + float64(bytes)/t.LinkBandwidth
}

// transferTime returns the seconds of processor time that the link takes from each rank, or each proxy on the node.
func (t traffic) transferTime() float64 {
	cores := t.busy
	if t.TransferRate == 0 || t.DPUs {
		return 0
	} else if t.Method == transpose.Offload {
		cores = t.proxies()
	}
	return float64(t.out.remote+t.in.remote) / 2 / (cores * t.TransferRate)
}

// localTime returns the seconds that the messages inside the node take to copy.
func (t traffic) localTime() float64 {
	switch {
	case t.nodeWide():
		return 0
	case t.Method == transpose.Offload:
		return t.copyTime(float64(t.in.neighbours), t.proxies())
	}
	return t.copyTime(float64(t.in.neighbours), t.busy)
}

func (n node) proxies() float64 { return float64(max(n.Proxies, 1)) }

// contiguous reports whether a part of a field's box is one run of its memory.
func contiguous(part, field decomp.Box) bool {
	size, whole, cut := part.Size(), field.Size(), false
	for axis := range size {
		if cut && size[axis] > 1 {
			return false
		}
		cut = cut || size[axis] < whole[axis]
	}
	return true
}
