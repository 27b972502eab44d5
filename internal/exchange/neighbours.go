package exchange

import "slices"

// neighbours moves a lane's blocks between the ranks of one node. Where the fields
// lie is known only when an exchange starts, so each rank then posts that, and both
// ends of a block derive the same way from the two postings.
//
// A nil *neighbours has nothing to move.
type neighbours struct {
	*traffic
	board     *board
	directory directory
	copier    *copier

	sends, recvs       []nearBlock
	round              uint64
	fields             *operands
	produced, consumed cursor
	acknowledged       int // leading sends whose source no peer still reads
}

// The signals of neighbours, which count rounds.
const (
	postedSignal signal = iota
	producedSignal
	consumedSignal
)

type nearBlock struct {
	Block
	peer    *mate
	staging Piece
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
	board, err := t.newBoard(bytes)
	if err != nil {
		return nil, err
	}
	n := &neighbours{traffic: t, board: board, copier: c}
	n.list()
	n.directory, err = newDirectory(board, t.batch)
	return n, err
}

// list finds the blocks, starting with the next rank so that not all wait for the same one.
func (n *neighbours) list() {
	me, ranks := n.group.Rank(), n.group.Size()
	for _, b := range n.sentBy(n.board.self) {
		b.peer = n.board.mate(b.Dst)
		n.sends = append(n.sends, b)
	}
	for _, m := range n.board.mates {
		if slices.ContainsFunc(n.nearRecvs, func(b Block) bool { return b.Src == m.rank }) {
			n.recvs = append(n.recvs, slices.DeleteFunc(n.sentBy(m), func(b nearBlock) bool { return b.Dst != me })...)
		}
	}
	slices.SortStableFunc(n.sends, func(a, b nearBlock) int { return (a.Dst-me+ranks)%ranks - (b.Dst-me+ranks)%ranks })
	slices.SortStableFunc(n.recvs, func(a, b nearBlock) int { return (me-a.Src+ranks)%ranks - (me-b.Src+ranks)%ranks })
}

// sentBy lists a mate's blocks for the node's other ranks, with their places in its part of the board.
func (n *neighbours) sentBy(m *mate) []nearBlock {
	var blocks []nearBlock
	offset := postingBytes(n.batch)
	for _, b := range n.pattern.Sends(m.rank) {
		if b.Src == b.Dst || !n.near(b) {
			continue
		}
		block := nearBlock{Block: b, peer: m}
		if !n.group.InProcess() {
			block.staging = n.packed(b.Box, m.memory[offset:])
			offset += aligned(n.bytes(b.Box))
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func (n *neighbours) begin(fields *operands) {
	if n == nil {
		return
	}
	n.round++
	n.fields, n.produced, n.consumed, n.acknowledged = fields, cursor{}, cursor{}, 0
	n.directory.post(n.round, fields)
	n.board.raise(postedSignal, n.round)
}

// produce pushes or stages a slice. A peer that has posted has also emptied its staging.
func (n *neighbours) produce() bool {
	if n == nil {
		return false
	}
	moved := n.copier.advance(&n.produced, len(n.sends), func(i int) (dst, src place, ready bool) {
		b := &n.sends[i]
		if !n.board.reached(postedSignal, n.round, b.peer) {
			return dst, src, false
		}
		switch n.directory.way(n.round, b.peer) {
		case pushed:
			return inFields(n.directory.fields(n.round, b.peer, pushed), b.Target()), inFields(n.fields.src, b.Box), true
		case staged:
			return inBuffer(b.staging, b.Box), inFields(n.fields.src, b.Box), true
		}
		return dst, src, true
	})
	if moved && n.produced.block == len(n.sends) {
		n.board.raise(producedSignal, n.round)
	}
	return moved
}

// consume pulls or unpacks a slice.
func (n *neighbours) consume() bool {
	if n == nil {
		return false
	}
	moved := n.copier.advance(&n.consumed, len(n.recvs), func(i int) (dst, src place, ready bool) {
		b := &n.recvs[i]
		if !n.board.reached(postedSignal, n.round, b.peer) {
			return dst, src, false
		}
		switch n.directory.way(n.round, b.peer) {
		case pulled:
			return inFields(n.fields.dst, b.Target()), inFields(n.directory.fields(n.round, b.peer, pulled), b.Box), true
		case staged:
			dst, src = inFields(n.fields.dst, b.Target()), inBuffer(b.staging, b.Box)
		}
		return dst, src, n.board.reached(producedSignal, n.round, b.peer)
	})
	if moved && n.consumed.block == len(n.recvs) {
		n.board.raise(consumedSignal, n.round)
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
		if n.directory.way(n.round, peer) == pulled && !n.board.reached(consumedSignal, n.round, peer) {
			return false
		}
	}
	return true
}
