package exchange

import (
	"unsafe"

	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/sharedmem/region"
)

// A way is how a block passes inside a node, from its sender (the producer) to its receiver (the consumer).
type way int

const (
	pulled way = iota // the consumer reads the producer's source
	pushed            // the producer writes the consumer's destination
	staged            // the producer packs it into the segment, and the consumer unpacks it
)

// A directory tells a node's ranks where each other's fields lie, which may differ in each round (exchange).
type directory interface {
	// post publishes this rank's fields.
	post(round uint64, fields *access.Held)
	// way says how blocks pass between this rank and a peer that has posted, in either direction.
	way(round uint64, peer *nodePeer) way
	// fields returns the peer's sources if they are pulled, and its destinations if
	// they are pushed. The result is valid until the next call.
	fields(round uint64, peer *nodePeer, w way) []access.Field
}

// newDirectory is collective. Between processes it uses the first postingBytes of each part of the segment.
// Between goroutines all blocks go one way, which is pulled or pushed.
func newDirectory(s *segment, batch int, inProcess way) (directory, error) {
	if !s.group.InProcess() {
		return &segmentDirectory{s, make([]access.Field, batch)}, nil
	}
	d := &goroutineDirectory{always: inProcess}
	var err error
	d.peers, err = communicator.Share(s.group, d)
	return d, err
}

// A goroutineDirectory serves ranks of one process, which can use any of each other's fields in place.
type goroutineDirectory struct {
	always way
	posted *access.Held
	peers  []*goroutineDirectory // by rank
}

func (d *goroutineDirectory) post(_ uint64, fields *access.Held) { d.posted = fields }

func (d *goroutineDirectory) way(uint64, *nodePeer) way { return d.always }

func (d *goroutineDirectory) fields(_ uint64, peer *nodePeer, w way) []access.Field {
	if w == pushed {
		return d.peers[peer.rank].posted.Dst
	}
	return d.peers[peer.rank].posted.Src
}

// A segmentDirectory serves processes, each of which posts at the start of its part of a shared segment. Rounds
// alternate between two postings: a rank may finish one before a peer has read
// its posting, but not the next as well.
type segmentDirectory struct {
	segment  *segment
	resolved []access.Field
}

// A posting locates one field of the source, for pulling, and one of the destination, for pushing.
type posting [2]struct {
	ref        region.Ref // zero unless the field is shared
	lo, stride [3]int
}

func postingBytes(batch int) int { return aligned(2 * batch * int(unsafe.Sizeof(posting{}))) }

func (d *segmentDirectory) postings(round uint64, peer *nodePeer) []posting {
	batch := len(d.resolved)
	return communicator.Elements[posting](peer.memory[:postingBytes(batch)])[int(round%2)*batch:][:batch]
}

func (d *segmentDirectory) post(round uint64, fields *access.Held) {
	postings := d.postings(round, d.segment.self)
	clear(postings)
	for w, arrays := range [...][]access.Field{pulled: fields.Src, pushed: fields.Dst} {
		for i := range min(len(arrays), len(postings)) { // bricks may be more, but none is shared
			if a := &arrays[i]; a.Region != nil {
				p := &postings[i][w]
				p.ref, p.lo, p.stride = a.Region.Ref(a.Data), a.Box.Lo, a.Stride
			}
		}
	}
}

// way trusts only fields that lie in the same regions on both ranks, for then each holds the other's mapping.
func (d *segmentDirectory) way(round uint64, peer *nodePeer) way {
	mine, theirs := d.postings(round, d.segment.self), d.postings(round, peer)
	for _, w := range [...]way{pulled, pushed} {
		common := true
		for i := range mine {
			common = common && mine[i][w].ref.ID != 0 && mine[i][w].ref.ID == theirs[i][w].ref.ID
		}
		if common {
			return w
		}
	}
	return staged
}

func (d *segmentDirectory) fields(round uint64, peer *nodePeer, w way) []access.Field {
	for i, p := range d.postings(round, peer) {
		a := &d.resolved[i]
		a.Data, a.Box.Lo, a.Stride = region.Resolve(p[w].ref, 0), p[w].lo, p[w].stride
	}
	return d.resolved
}
