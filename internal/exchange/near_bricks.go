package exchange

import (
	"slices"
	"time"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
)

const (
	// ringBytes is what a rank's rings hold together for each of its threads, unless they would be under leastRing each.
	ringBytes = 1 << 20
	leastRing = 256 << 10
)

// These signals hold the last round in which a rank finished the list of its pencil, and the lists of its bricks.
const (
	pencilSignal = postedSignal + 1 + iota
	bricksSignal
)

// nearBricks is [neighbours] for [Bricks], and copies the rank's own blocks too. Bricks of several
// owners share the pencil's rows, which are best read and written whole. So the pencil's owner takes all of its
// blocks as one list. What it cannot reach in place passes through a ring, unless the brick's owner does better alone.
//
// The pencil's list may wait for any of its rings. But a brick's owner has a list for each pencil, and
// so can always serve the ring that is waited for.
//
// A nil *nearBricks has nothing to move.
type nearBricks struct {
	*traffic
	toPencil  bool
	copier    *copier
	segment   *segment // nil if no block in the job passes through shared memory
	directory directory
	stores    ringStores
	copying   time.Duration // in this round

	own                link
	ofPencil           bandList
	toBricks, toOthers []*link // from this rank's pencil to peers' bricks, and from its bricks to their pencils

	round                    uint64
	resolved, acknowledged   int // of toBricks, and of that and toOthers in turn
	turn, unfinished         int // in toOthers, and how many of their lists are
	pencilPiece, bricksPiece array.Band
}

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

// newNearBricks is collective.
func newNearBricks(t *traffic, pattern *Bricks, c *copier) (*nearBricks, error) {
	n := &nearBricks{traffic: t, toPencil: pattern.toPencil, copier: c, own: link{direct: true}}
	inPencil, inBricks := t.nearSends, t.nearRecvs
	if n.toPencil {
		inPencil, inBricks = inBricks, inPencil
	}
	for _, b := range t.own {
		n.ofPencil.blocks = append(n.ofPencil.blocks, linkedBlock{b.Box, b.SrcBrick + b.DstBrick, &n.own})
	}
	n.toBricks, n.toOthers = n.newLinks(inPencil), n.newLinks(inBricks)
	for _, l := range n.toBricks {
		n.ofPencil.blocks = append(n.ofPencil.blocks, l.list.blocks...)
	}
	n.ofPencil.sort(t.elemSize)
	if !t.anyNear {
		return n, nil
	}
	return n, n.share(pattern)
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

// measure returns the bytes in a link's blocks and in the longest row of a band, and sets splitsRows.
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
	headers, bytes := postingBytes(n.batch), postingBytes(n.batch)+len(node)*int(unsafe.Sizeof(ringHeader{}))
	places := map[*link][2]int{} // the offsets and sizes of this rank's rings
	for side, links := range [...][]*link{n.toBricks, n.toOthers} {
		for _, l := range links {
			all, longest := n.measure(l, pattern.layout.Box(pattern.pencil, [...]int{me, l.peer.rank}[side]))
			if l.ring.sends = n.toPencil == (side == 1); l.ring.sends {
				size := max(min(max(ringBytes*n.team.Threads()/len(links), leastRing), all), longest)
				places[l], bytes = [2]int{bytes, aligned(size)}, bytes+aligned(size)
			}
		}
	}
	if n.group.InProcess() {
		bytes = 0
	}
	if n.segment, err = n.newSegment(bytes); err != nil {
		return err
	}
	for _, l := range slices.Concat(n.toBricks, n.toOthers) {
		if l.peer = n.segment.peer(l.peer.rank); n.group.InProcess() {
			continue
		}
		sender, receiver := l.peer, me
		if l.ring.sends {
			sender, receiver = n.segment.self, l.peer.rank
		}
		index, _ := slices.BinarySearch(node, receiver)
		l.ring.memory = sender.memory
		l.ring.header = &communicator.Elements[ringHeader](sender.memory[headers:][:len(node)*int(unsafe.Sizeof(ringHeader{}))])[index]
		if place, ok := places[l]; ok {
			l.ring.header.offset, l.ring.header.size = place[0], place[1]
		}
	}
	for _, l := range n.toBricks {
		l.list = bandList{}
	}
	byPencil := pushed
	if n.toPencil {
		byPencil = pulled
	}
	n.directory, err = newDirectory(n.segment, n.batch, byPencil)
	return err
}

func (n *nearBricks) begin(fields *access.Held) {
	if n == nil {
		return
	}
	if n.round > 0 && n.copier.stores == array.Streaming { // a smaller move stays in the caches anyway
		n.stores.after(n.round, n.copying)
	}
	n.round, n.copying = n.round+1, 0
	n.resolved, n.acknowledged, n.unfinished, n.ofPencil.index = 0, 0, len(n.toOthers), 0
	if n.own.bricks, n.own.pencil = fields.Dst, fields.Src; n.toPencil {
		n.own.bricks, n.own.pencil = fields.Src, fields.Dst
	}
	for _, l := range n.toOthers {
		l.list.index = 0
	}
	if n.segment != nil {
		n.directory.post(n.round, fields)
		n.segment.raise(postedSignal, n.round)
	}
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

// advance copies a slice, as pieces of the pencil's list and of the others side by side.
func (n *nearBricks) advance() (moved bool) {
	if n == nil {
		return false
	}
	threads := n.copier.team.Threads()
	piece := threads * threadBytes // of a list, before the other ends of its rings are told
	for n.resolved < len(n.toBricks) && n.resolve(n.toBricks[n.resolved], true) {
		n.resolved++
	}
	for left := sliceBytes * threads; left > 0; {
		bytes := 0
		if n.resolved == len(n.toBricks) {
			bytes = n.ofPencil.take(n, piece)
		}
		other, otherBytes := n.takeFromBricks(piece)
		if bytes += otherBytes; bytes == 0 {
			break
		}
		if n.pencilPiece = n.ofPencil.band; other != nil {
			n.bricksPiece = other.band
		}
		if bytes >= 2*threadBytes {
			n.copier.team.Run(n)
		} else {
			n.Work(0, 1)
		}
		n.pencilPiece, n.bricksPiece = array.Band{}, array.Band{}
		n.ofPencil.copied(n.batch)
		if other != nil {
			if other.copied(n.batch); other.finished() {
				n.unfinished--
			}
		}
		left, moved = left-bytes, true
	}
	if n.ofPencil.finished() {
		n.announce(pencilSignal)
	}
	if n.unfinished == 0 {
		n.announce(bricksSignal)
	}
	return moved
}

func (n *nearBricks) announce(sig signal) {
	if n.segment != nil && !n.segment.self.signals[sig].Reached(n.round) {
		n.segment.raise(sig, n.round)
	}
}

// takeFromBricks takes a piece from the next of the bricks' lists that has one.
func (n *nearBricks) takeFromBricks(piece int) (list *bandList, bytes int) {
	for range n.toOthers {
		l := n.toOthers[n.turn]
		if n.turn = (n.turn + 1) % len(n.toOthers); l.list.finished() || !n.resolve(l, false) {
			continue
		}
		if l.way != staged && !l.direct {
			l.list.index = len(l.list.ends)
			n.unfinished--
		} else if bytes = l.list.take(n, piece); bytes > 0 {
			return &l.list, bytes
		}
	}
	return nil, 0
}

// Work does one thread's share of the pieces.
func (n *nearBricks) Work(worker, workers int) {
	array.CopyBands(n.pencilPiece, n.bricksPiece, worker, workers)
}

// lap counts the time since mark, which went into advance, and returns it.
func (n *nearBricks) lap(mark *time.Time) time.Duration {
	counter := &n.tally.pack
	if n.toPencil {
		counter = &n.tally.unpack
	}
	took := counter.lap(mark)
	n.copying += took
	return took
}

// done reports whether the destination is complete and the source is free.
func (n *nearBricks) done() bool {
	if n == nil {
		return true
	}
	if !n.ofPencil.finished() || n.unfinished > 0 {
		return false
	}
	for ; n.acknowledged < len(n.toBricks)+len(n.toOthers); n.acknowledged++ {
		links, i, sig := n.toBricks, n.acknowledged, bricksSignal
		if i >= len(links) {
			links, i, sig = n.toOthers, i-len(links), pencilSignal
		}
		if l := links[i]; l.way != staged && !l.direct && !n.segment.reached(sig, n.round, l.peer) {
			return false
		}
	}
	return true
}
