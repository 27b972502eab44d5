package exchange

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/sharedmem"
)

// A segment is memory that a node's ranks share. Each rank's part starts with its
// signals: counters that it alone raises, after the writes that they announce.
type segment struct {
	group *communicator.Group
	peers []*nodePeer // the node's ranks, in rising order
	self  *nodePeer
}

// A nodePeer is one of the node's ranks, with its part of a segment.
type nodePeer struct {
	rank    int
	signals *signals
	memory  []byte
}

// A signal is an index into signals, which fill two cache lines because processors fetch them in pairs.
type (
	signal  int
	signals [128 / sharedmem.CounterBytes]sharedmem.Counter
)

// newSegment is collective. Each rank asks for its own amount of memory.
func (p *plan) newSegment(bytes int) (*segment, error) {
	const header = int(unsafe.Sizeof(signals{}))
	shared, err := sharedmem.New(p.group, p.pkg, header+bytes)
	if err != nil {
		return nil, err
	}
	p.onFree(shared.Close)
	p.scratch += header + bytes
	s := &segment{group: p.group}
	for _, rank := range p.group.NodeRanks(p.group.NodeOf(p.group.Rank())) {
		part := shared.Part(rank)
		s.peers = append(s.peers, &nodePeer{rank, (*signals)(unsafe.Pointer(&part[0])), part[header:]})
	}
	s.self = s.peer(p.group.Rank())
	return s, nil
}

func (s *segment) peer(rank int) *nodePeer {
	i, _ := slices.BinarySearchFunc(s.peers, rank, func(peer *nodePeer, rank int) int { return peer.rank - rank })
	return s.peers[i]
}

// raise sets one of this rank's signals to count. It does nothing to a nil segment.
func (s *segment) raise(sig signal, count uint64) {
	if s != nil {
		s.self.signals[sig].Add(count - s.self.signals[sig].Load())
	}
}

// reached reports whether all those node peers have raised a signal to count. It fails
// the job if one of them never will.
func (s *segment) reached(sig signal, count uint64, peers ...*nodePeer) bool {
	for _, peer := range peers {
		if !s.hasRaised(peer, &peer.signals[sig], count) {
			return false
		}
	}
	return true
}

// hasRaised is reached for any counter that the peer raises.
func (s *segment) hasRaised(peer *nodePeer, counter *sharedmem.Counter, count uint64) bool {
	if counter.Reached(count) {
		return true
	}
	if s.group.Departed(peer.rank) && !counter.Reached(count) {
		s.group.Fail(fmt.Errorf("transpose: rank %d has returned while rank %d still waits for its part in an exchange; "+
			"all ranks must start the same exchanges, and wait for them", peer.rank, s.self.rank))
	}
	return false
}
