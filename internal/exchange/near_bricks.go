package exchange

import (
	"slices"
	"time"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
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

	own                 link
	ofPencil, local     bandList // the pencil's bands that have a block of another rank's, and the rest, which fill any wait
	toBricks, toPencils []*link  // from this rank's pencil to peers' bricks, and from its bricks to their pencils

	round                    uint64
	resolved, acknowledged   int // of toBricks, and of that and toPencils in turn
	turn, unfinished         int // in toPencils, and how many of their lists are
	pencilPiece, bricksPiece array.Band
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
	n.toBricks, n.toPencils = n.newLinks(inPencil), n.newLinks(inBricks)
	for _, l := range n.toBricks {
		n.ofPencil.blocks = append(n.ofPencil.blocks, l.list.blocks...)
	}
	n.ofPencil.sort(t.elemSize)
	n.separateLocal()
	if !t.anyNear {
		return n, nil
	}
	return n, n.share(pattern)
}

// separateLocal takes the bands that need no other rank out of the pencil's list.
func (n *nearBricks) separateLocal() {
	all := n.ofPencil
	n.ofPencil = bandList{}
	for band := range all.ends {
		list := &n.local
		if slices.ContainsFunc(all.blocksOf(band), func(b linkedBlock) bool { return b.link != &n.own }) {
			list = &n.ofPencil
		}
		list.blocks = append(list.blocks, all.blocksOf(band)...)
	}
	n.ofPencil.sort(n.elemSize)
	n.local.sort(n.elemSize)
}

func (n *nearBricks) begin(fields *access.Held) {
	if n == nil {
		return
	}
	if n.round > 0 && n.copier.stores == array.Streaming { // a smaller move stays in the caches anyway
		n.stores.after(n.round, n.copying)
	}
	n.round, n.copying = n.round+1, 0
	n.resolved, n.acknowledged, n.unfinished = 0, 0, len(n.toPencils)
	n.ofPencil.index, n.local.index = 0, 0
	if n.own.bricks, n.own.pencil = fields.Dst, fields.Src; n.toPencil {
		n.own.bricks, n.own.pencil = fields.Src, fields.Dst
	}
	for _, l := range n.toPencils {
		l.list.index = 0
	}
	if n.segment != nil {
		n.directory.post(n.round, fields)
		n.segment.raise(postedSignal, n.round)
	}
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
		list, bytes := &n.ofPencil, 0
		if n.resolved == len(n.toBricks) {
			bytes = list.take(n, piece)
		}
		other, otherBytes := n.takeFromBricks(piece)
		if bytes += otherBytes; bytes == 0 {
			list, bytes = &n.local, n.local.take(n, piece)
		}
		if bytes == 0 {
			break
		}
		if n.pencilPiece = list.band; other != nil {
			n.bricksPiece = other.band
		}
		if bytes >= 2*threadBytes {
			n.copier.team.Run(n)
		} else {
			n.Work(0, 1)
		}
		n.pencilPiece, n.bricksPiece = array.Band{}, array.Band{}
		list.copied(n.batch)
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
	for range n.toPencils {
		l := n.toPencils[n.turn]
		if n.turn = (n.turn + 1) % len(n.toPencils); l.list.finished() || !n.resolve(l, false) {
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
	if !n.ofPencil.finished() || !n.local.finished() || n.unfinished > 0 {
		return false
	}
	for ; n.acknowledged < len(n.toBricks)+len(n.toPencils); n.acknowledged++ {
		links, i, sig := n.toBricks, n.acknowledged, bricksSignal
		if i >= len(links) {
			links, i, sig = n.toPencils, i-len(links), pencilSignal
		}
		if l := links[i]; l.way != staged && !l.direct && !n.segment.reached(sig, n.round, l.peer) {
			return false
		}
	}
	return true
}
