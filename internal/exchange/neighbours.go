package exchange

import (
	"slices"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
)

// neighbours copies a Move's blocks between the ranks of one node. Where the fields lie is
// known only when an exchange starts, so each rank then posts that in a directory. From the two
// postings, both ends of a block work out alike whether it is pulled, pushed or staged.
//
// A nil *neighbours has nothing to move.
type neighbours struct {
	*traffic
	segment   *segment
	directory directory
	copier    *copier

	sends, recvs       []nearBlock
	round              uint64
	fields             *access.Held
	produced, consumed cursor
	acknowledged       int // sends, counted from the first, whose source no peer still reads
}

// Each of these signals holds the last round in which a rank finished that step.
const (
	postedSignal signal = iota
	producedSignal
	consumedSignal
)

type nearBlock struct {
	Block
	peer    *nodePeer
	staging array.View
}

// newNeighbours is collective.
func newNeighbours(t *traffic, c *copier) (*neighbours, error) {
	bytes := 0
	if !t.group.InProcess() {
		bytes = postingBytes(t.batch)
		for _, b := range t.nearSends {
			bytes += aligned(t.bytes(b.Box))
		}
	}
	segment, err := t.newSegment(bytes)
	if err != nil {
		return nil, err
	}
	n := &neighbours{traffic: t, segment: segment, copier: c}
	n.list()
	n.directory, err = newDirectory(segment, t.batch, pulled)
	return n, err
}

// list finds the blocks, starting with the next rank so that not all wait for the same one.
func (n *neighbours) list() {
	me, ranks := n.group.Rank(), n.group.Size()
	for _, b := range n.sentBy(n.segment.self) {
		b.peer = n.segment.peer(b.Dst)
		n.sends = append(n.sends, b)
	}
	for _, peer := range n.segment.peers {
		if slices.ContainsFunc(n.nearRecvs, func(b Block) bool { return b.Src == peer.rank }) {
			n.recvs = append(n.recvs, slices.DeleteFunc(n.sentBy(peer), func(b nearBlock) bool { return b.Dst != me })...)
		}
	}
	slices.SortStableFunc(n.sends, func(a, b nearBlock) int { return (a.Dst-me+ranks)%ranks - (b.Dst-me+ranks)%ranks })
	slices.SortStableFunc(n.recvs, func(a, b nearBlock) int { return (me-a.Src+ranks)%ranks - (me-b.Src+ranks)%ranks })
}

// sentBy lists a node peer's blocks for the node's other ranks, with their places in its part of the segment.
func (n *neighbours) sentBy(peer *nodePeer) []nearBlock {
	var blocks []nearBlock
	offset := postingBytes(n.batch)
	for _, b := range n.pattern.Sends(peer.rank) {
		if b.Src == b.Dst || !n.near(b) {
			continue
		}
		block := nearBlock{Block: b, peer: peer}
		if !n.group.InProcess() {
			block.staging = n.packed(b.Box, peer.memory[offset:])
			offset += aligned(n.bytes(b.Box))
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func (n *neighbours) begin(fields *access.Held) {
	if n == nil {
		return
	}
	n.round++
	n.fields, n.produced, n.consumed, n.acknowledged = fields, cursor{}, cursor{}, 0
	n.directory.post(n.round, fields)
	n.segment.raise(postedSignal, n.round)
}

// produce pushes or packs a slice of the sends. A peer that has posted has unpacked the last round's.
func (n *neighbours) produce() bool {
	if n == nil {
		return false
	}
	moved := n.copier.advance(&n.produced, len(n.sends), func(i int) (dst, src place, ready bool) {
		b := &n.sends[i]
		if !n.segment.reached(postedSignal, n.round, b.peer) {
			return dst, src, false
		}
		switch n.directory.way(n.round, b.peer) {
		case pushed:
			return n.inFields(n.directory.fields(n.round, b.peer, pushed), b.DstBrick, b.Target()), n.inFields(n.fields.Src, b.SrcBrick, b.Box), true
		case staged:
			return inBuffer(b.staging, b.Box), n.inFields(n.fields.Src, b.SrcBrick, b.Box), true
		}
		return dst, src, true
	})
	if moved && n.produced.block == len(n.sends) {
		n.segment.raise(producedSignal, n.round)
	}
	return moved
}

// consume pulls or unpacks a slice of the receives.
func (n *neighbours) consume() bool {
	if n == nil {
		return false
	}
	moved := n.copier.advance(&n.consumed, len(n.recvs), func(i int) (dst, src place, ready bool) {
		b := &n.recvs[i]
		if !n.segment.reached(postedSignal, n.round, b.peer) {
			return dst, src, false
		}
		switch n.directory.way(n.round, b.peer) {
		case pulled:
			return n.inFields(n.fields.Dst, b.DstBrick, b.Target()), n.inFields(n.directory.fields(n.round, b.peer, pulled), b.SrcBrick, b.Box), true
		case staged:
			dst, src = n.inFields(n.fields.Dst, b.DstBrick, b.Target()), inBuffer(b.staging, b.Box)
		}
		return dst, src, n.segment.reached(producedSignal, n.round, b.peer)
	})
	if moved && n.consumed.block == len(n.recvs) {
		n.segment.raise(consumedSignal, n.round)
	}
	return moved
}

// done reports whether the destination is complete and the source is free.
func (n *neighbours) done() bool {
	if n == nil {
		return true
	}
	if n.produced.block < len(n.sends) || n.consumed.block < len(n.recvs) {
		return false
	}
	for ; n.acknowledged < len(n.sends); n.acknowledged++ {
		peer := n.sends[n.acknowledged].peer
		if n.directory.way(n.round, peer) == pulled && !n.segment.reached(consumedSignal, n.round, peer) {
			return false
		}
	}
	return true
}
