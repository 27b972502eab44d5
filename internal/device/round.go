package device

import (
	"cmp"
	"slices"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device/cuda"
)

// A Block is one end of a box of values that two ranks exchange, or that a rank copies
// for itself. The n-th that a rank sends to a peer is the n-th that the peer
// receives from it, and has the same shape.
type Block struct {
	Peer int
	array.View
}

// traffic is what one round exchanges with one peer.
type traffic struct {
	sources        []array.View // of the blocks sent
	targets        []Block
	origins        []array.View // where the targets are copied from
	sent, expected int          // bytes
}

// A round is the state of the exchange that is under way.
//
// Between goroutines it only queues work, ordered by events. Events do not cross
// to other processes, nor does MPI know streams, so there the host watches for
// the packing and unpacking to end, and says so in messages.
type round struct {
	own                traffic
	senders, receivers []*peer

	notices, receipts, outgoing communicator.Request
	arrivals                    []communicator.Request // by chunk

	chunksOut, chunksIn int // that any message has
	given, arrived      int // chunks
	announced, unpacked bool
	acknowledged        bool
}

// The tags of a round's messages.
const (
	noticeTag  = iota // the data may be read; between goroutines it also says where that lies
	receiptTag        // the data has been read
	dataTag
)

// Begin starts a round. No block may be empty, and the slices are not kept.
func (x *Exchanger) Begin(sends, recvs []Block) {
	x.stream.rank.rounds.Add(1)
	x.announced, x.unpacked, x.acknowledged = false, false, false
	x.chunksOut, x.chunksIn, x.given, x.arrived = 0, 0, 0, 0
	x.expect(recvs)
	x.pack(sends)
	for i, target := range x.own.targets {
		x.copier.Add(target.View, x.own.sources[i])
	}
	x.copier.Flush()
}

func (x *Exchanger) expect(recvs []Block) {
	for _, block := range recvs {
		if block.Peer == x.link.Rank() {
			x.own.targets = append(x.own.targets, block)
			continue
		}
		p := x.peers[block.Peer]
		if len(p.targets) == 0 {
			x.senders = append(x.senders, p)
		}
		var origin array.View
		if p.way != direct {
			origin = array.Dense(block.Box, block.Stride[0], Address(p.in[p.expected:][:block.Bytes()]))
		}
		p.targets, p.origins, p.expected = append(p.targets, block), append(p.origins, origin), p.expected+block.Bytes()
	}
	for _, p := range x.senders {
		switch p.way {
		case direct:
			x.link.Irecv(&x.notices, communicator.Bytes(p.origins), p.rank, noticeTag)
		case mapped:
			x.link.Irecv(&x.notices, nil, p.rank, noticeTag)
		case aware:
			x.link.Irecv(&x.notices, p.in[:p.expected], p.rank, dataTag)
		case staged:
			x.chunksIn = max(x.chunksIn, x.chunks(p.expected))
			for i := range x.chunks(p.expected) {
				x.link.Irecv(&x.arrivals[i], x.chunk(p.pinnedIn, p.expected, i), p.rank, dataTag)
			}
		}
	}
}

// slotOf returns where the next block for a peer must lie in order to be sent.
func (p *peer) slotOf(block Block) array.View {
	if p.way == direct {
		return block.View
	}
	return array.Dense(block.Box, block.Stride[0], Address(p.out[p.sent:][:block.Bytes()]))
}

// Place moves the blocks that a round would pack to their places in the outbox, without their values.
// Work queued between rounds may put those there, and a round that is given the result packs nothing.
func (x *Exchanger) Place(sends []Block) {
	for i, block := range sends {
		if p := x.peers[block.Peer]; p != nil {
			sends[i].View, p.sent = p.slotOf(block), p.sent+block.Bytes()
		}
	}
	for _, block := range sends {
		if p := x.peers[block.Peer]; p != nil {
			p.sent = 0
		}
	}
}

func (x *Exchanger) pack(sends []Block) {
	for _, block := range sends {
		if block.Peer == x.link.Rank() {
			x.own.sources = append(x.own.sources, block.View)
			continue
		}
		p := x.peers[block.Peer]
		if len(p.sources) == 0 {
			x.receivers = append(x.receivers, p)
		}
		if slot := p.slotOf(block); slot.Data != block.Data {
			x.copier.Add(slot, block.View)
		}
		p.sources, p.sent = append(p.sources, block.View), p.sent+block.Bytes()
	}
	if len(x.receivers) == 0 {
		return
	}
	x.copier.Flush()
	x.stream.Record(x.signals.Packed)
	for _, p := range x.receivers {
		if p.way <= mapped {
			x.link.Irecv(&x.receipts, nil, p.rank, receiptTag)
		}
		switch p.way {
		case direct:
			x.link.Isend(&x.outgoing, communicator.Bytes(p.sources), p.rank, noticeTag)
		case staged:
			x.chunksOut = max(x.chunksOut, x.chunks(p.sent))
		}
	}
	for i := range x.chunksOut {
		for _, p := range x.receivers {
			if p.way == staged {
				x.stream.Copy(x.chunk(p.pinnedOut, p.sent, i), x.chunk(p.out, p.sent, i))
			}
		}
		x.stream.Record(x.copied[i])
	}
}

// chunks returns the number of parts of a staged message, none of which is empty.
func (x *Exchanger) chunks(bytes int) int {
	return min(bytes, cmp.Or(x.Chunks, min(max(bytes/smallChunk, 1), mostChunks)))
}

// chunk returns a part of the message at the start of a slot, or nil past the last.
func (x *Exchanger) chunk(slot []byte, bytes, i int) []byte {
	n := x.chunks(bytes)
	if i >= n {
		return nil
	}
	return slot[bytes*i/n : bytes*(i+1)/n]
}

// Poll advances the round without waiting. Once it is done, work that follows on
// the stream finds the targets complete and may overwrite the sources.
func (x *Exchanger) Poll() (moved, done bool) {
	for x.stream.rank.Err() == nil && (x.announce() || x.send() || x.receive() || x.unpack() || x.acknowledge()) {
		moved = true
	}
	// Testing the sends is also what moves them under MPI.
	if !x.ended(&x.outgoing) || !x.announced || x.given < x.chunksOut || !x.acknowledged || !x.ended(&x.receipts) {
		return moved, false
	}
	for _, p := range x.receivers {
		if p.way == direct {
			x.stream.Await(p.signals.Unpacked)
		}
	}
	x.own.reset()
	for _, p := range x.senders {
		p.reset()
	}
	for _, p := range x.receivers {
		p.reset()
	}
	x.senders, x.receivers = x.senders[:0], x.receivers[:0]
	x.stream.rank.rounds.Add(-1)
	return true, true
}

// Run is a whole round. It returns the job's failure, if any.
func (x *Exchanger) Run(sends, recvs []Block) error {
	x.Begin(sends, recvs)
	return cmp.Or(x.link.Wait(func() bool {
		_, done := x.Poll()
		return done
	}), x.link.Err())
}

func (t *traffic) reset() {
	*t = traffic{sources: t.sources[:0], targets: t.targets[:0], origins: t.origins[:0]}
}

func (x *Exchanger) ended(r *communicator.Request) bool {
	done, err := r.Test()
	x.stream.rank.Must(err)
	return done && err == nil
}

func (x *Exchanger) reached(e cuda.Event) bool {
	reached, err := x.stream.rank.Card.Reached(e)
	x.stream.rank.Must(err)
	return reached
}

func (x *Exchanger) sendData(p *peer, data []byte) {
	x.link.Isend(&x.outgoing, data, p.rank, dataTag)
	if x.Sent != nil {
		x.Sent(len(data))
	}
}

// announce, once the outbox is packed, tells the mapped peers so and starts the CUDA-aware sends.
func (x *Exchanger) announce() bool {
	readsOutbox := func(p *peer) bool { return p.way == mapped || p.way == aware }
	if x.announced || slices.ContainsFunc(x.receivers, readsOutbox) && !x.reached(x.signals.Packed) {
		return false
	}
	for _, p := range x.receivers {
		switch p.way {
		case mapped:
			x.link.Isend(&x.outgoing, nil, p.rank, noticeTag)
		case aware:
			x.sendData(p, p.out[:p.sent])
		}
	}
	x.announced = true
	return true
}

// send sends a chunk, while the next is on its way to the host.
func (x *Exchanger) send() bool {
	if x.given == x.chunksOut || !x.reached(x.copied[x.given]) {
		return false
	}
	for _, p := range x.receivers {
		if p.way == staged && x.given < x.chunks(p.sent) {
			x.sendData(p, x.chunk(p.pinnedOut, p.sent, x.given))
		}
	}
	x.given++
	return true
}

// receive puts a chunk on its way to the device, while the next is on the wire.
func (x *Exchanger) receive() bool {
	if x.arrived == x.chunksIn || !x.ended(&x.arrivals[x.arrived]) {
		return false
	}
	for _, p := range x.senders {
		if p.way == staged {
			x.stream.Copy(x.chunk(p.in, p.expected, x.arrived), x.chunk(p.pinnedIn, p.expected, x.arrived))
		}
	}
	x.arrived++
	return true
}

func (x *Exchanger) unpack() bool {
	if x.unpacked || x.arrived < x.chunksIn || !x.ended(&x.notices) {
		return false
	}
	for _, p := range x.senders {
		if p.way == direct {
			x.stream.Await(p.signals.Packed)
		}
		for i, target := range p.targets {
			x.copier.Add(target.View, p.origins[i])
		}
	}
	if len(x.senders) > 0 {
		x.copier.Flush()
		x.stream.Record(x.signals.Unpacked)
	}
	x.unpacked = true
	return true
}

// acknowledge frees the senders' memory, and this rank's inboxes, for the next round.
func (x *Exchanger) acknowledge() bool {
	usesSlot := func(p *peer) bool { return p.way != direct }
	if x.acknowledged || !x.unpacked || slices.ContainsFunc(x.senders, usesSlot) && !x.reached(x.signals.Unpacked) {
		return false
	}
	for _, p := range x.senders {
		if p.way <= mapped {
			x.link.Isend(&x.outgoing, nil, p.rank, receiptTag)
		}
	}
	x.acknowledged = true
	return true
}
