package exchange

import (
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
)

const (
	// ringBytes is what a rank's rings hold together for each of its threads, unless they would be under leastRing each.
	ringBytes = 1 << 20
	leastRing = 256 << 10
)

// A link is this rank's end of the blocks between one rank's bricks and one rank's pencil.
type link struct {
	peer *nodePeer
	ring ring
	list bandList // at the bricks' end
	// splitsRows says that most of the blocks' bytes lie in short parts of the pencil's rows.
	splitsRows bool

	// These hold for the round, once the peer has posted.
	round          uint64
	way            way
	direct         bool           // this end copies in place
	bricks, pencil []access.Field // the arrays that this end can reach
	mapped         []access.Field // room for a peer's pencil
	rowBytes       int            // what the ring holds of each row of the current band
}

// newLinks sorts blocks among their peers, of which it sets only the ranks.
func (n *nearBricks) newLinks(blocks []Block) (links []*link) {
	byPeer := map[int]*link{}
	for _, b := range blocks {
		peer := b.Src + b.Dst - n.group.Rank()
		l := byPeer[peer]
		if l == nil {
			l = &link{peer: &nodePeer{rank: peer}, mapped: make([]access.Field, n.batch)}
			byPeer[peer], links = l, append(links, l)
		}
		l.list.blocks = append(l.list.blocks, linkedBlock{b.Box, b.SrcBrick + b.DstBrick, l})
	}
	for _, l := range links {
		l.list.sort(n.elemSize)
	}
	return links
}

// measure returns the bytes in a link's blocks and in the longest row of a band. It sets splitsRows, given the pencil's box.
func (n *nearBricks) measure(l *link, pencil decomp.Box) (bytes, longest int) {
	whole, split := min(pencil.Size()[0]*n.elemSize, bandBytes), 0
	for band := range l.list.ends {
		row, all := 0, 0
		for _, b := range l.list.blocksOf(band) {
			row, all = row+decomp.Box(b.box).Size()[0]*n.elemSize, all+n.bytes(b.box)
		}
		if bytes, longest = bytes+all, max(longest, row); row < whole {
			split += all
		}
	}
	l.splitsRows = split > bytes/2
	return bytes, longest
}

// share is collective. A rank's part of the segment has its postings, a ring's header for each of the node's ranks, and its rings.
func (n *nearBricks) share(pattern *Bricks) (err error) {
	me, node := n.group.Rank(), n.group.NodeRanks(n.group.NodeOf(n.group.Rank()))
	firstHeader := postingBytes(n.batch)
	firstRing := firstHeader + len(node)*int(unsafe.Sizeof(ringHeader{}))
	header := func(sender *nodePeer, receiver int) *ringHeader {
		index, _ := slices.BinarySearch(node, receiver)
		return &communicator.Elements[ringHeader](sender.memory[firstHeader:firstRing])[index]
	}
	sends, recvs := n.toBricks, n.toPencils
	if n.toPencil {
		sends, recvs = recvs, sends
	}
	sizes, bytes := map[*link]int{}, firstRing
	for _, l := range slices.Concat(sends, recvs) {
		owner := me
		if slices.Contains(n.toPencils, l) {
			owner = l.peer.rank
		}
		if all, longest := n.measure(l, pattern.layout.Box(pattern.pencil, owner)); slices.Contains(sends, l) {
			sizes[l] = aligned(max(min(max(ringBytes*n.team.Threads()/len(sends), leastRing), all), longest))
			bytes += sizes[l]
		}
	}
	if n.group.InProcess() {
		bytes = 0
	}
	if n.segment, err = n.newSegment(bytes); err != nil {
		return err
	}
	self, offset := n.segment.self, firstRing
	for _, l := range slices.Concat(sends, recvs) {
		switch l.peer = n.segment.peer(l.peer.rank); {
		case n.group.InProcess():
		case sizes[l] == 0:
			l.ring = ring{header: header(l.peer, me), memory: l.peer.memory}
		default:
			l.ring = ring{header: header(self, l.peer.rank), memory: self.memory, sends: true}
			l.ring.header.offset, l.ring.header.size = offset, sizes[l]
			offset += sizes[l]
		}
	}
	for _, l := range n.toBricks {
		l.list = bandList{} // the pencil's list has its blocks
	}
	byPencil := pushed
	if n.toPencil {
		byPencil = pulled
	}
	n.directory, err = newDirectory(n.segment, n.batch, byPencil)
	return err
}

// resolve reports whether a link's peer has posted, and then works out the link's way, as its other end does.
func (n *nearBricks) resolve(l *link, atPencil bool) bool {
	if l.round == n.round {
		return true
	}
	if !n.segment.reached(postedSignal, n.round, l.peer) {
		return false
	}
	l.round, l.way = n.round, n.directory.way(n.round, l.peer)
	if l.way == pulled && !n.toPencil && l.splitsRows {
		l.way = staged
	}
	receives := atPencil == n.toPencil
	l.direct = l.way == pulled && receives || l.way == pushed && !receives
	var theirs []access.Field
	if l.direct {
		theirs = n.directory.fields(n.round, l.peer, l.way)
	}
	switch {
	case atPencil:
		l.bricks, l.pencil = theirs, n.own.pencil
	case l.direct:
		l.bricks, l.pencil = n.own.bricks, append(l.mapped[:0], theirs...)
	default:
		l.bricks, l.pencil = n.own.bricks, nil
	}
	return true
}
