package proxy

import (
	"fmt"
	"slices"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/number"
)

// burst is the most chunks that one pull asks for, or one step copies, before
// another message has its turn.
const burst = 16

// A pipeline is a ring of slots. Each chunk makes two moves: from the host and on
// to the network, or from the network and on to the host. Chunks keep their order.
type pipeline struct {
	slots                   []slot
	begun, forwarded, ended int // chunks whose first move has started, whose second has, and that are through
}

func newPipeline(memory []byte) pipeline {
	slots := make([]slot, len(memory)/chunkBytes)
	for i := range slots {
		slots[i].room = memory[i*chunkBytes:][:chunkBytes]
	}
	return pipeline{slots: slots}
}

func (p *pipeline) free() int { return len(p.slots) - (p.begun - p.ended) }

func (p *pipeline) next(c *channel) *slot {
	s := &p.slots[p.begun%len(p.slots)]
	p.begun++
	s.take(c)
	return s
}

// A pull is a peer's call for a channel's bytes up to end.
type pull struct {
	*channel
	end int
}

// An outgoing is a small message on its way.
type outgoing struct {
	note    note
	request communicator.Request
}

// hear acts on another proxy's note.
func (s *server) hear(n note, source int) error {
	c := s.channels[n.address]
	switch {
	case !s.isHost(n.Host) || !s.isHost(n.Peer) || source != s.proxyOf[n.Peer]:
		return errMalformed
	case c == nil:
		return s.neverStarted(n.address)
	case n.Op == opOffer:
		if n.Shape != c.Shape {
			return fmt.Errorf("rank %d sends a block of %v where rank %d expects %v", s.computeRank(n.Peer), n.Shape, s.computeRank(n.Host), c.Shape)
		}
		c.offered = true
		s.accept(c)
	case c.state != sending || n.Bytes < 1 || n.Bytes > int64(c.bytes-c.agreed):
		return errMalformed
	default:
		c.agreed += int(n.Bytes)
		s.pulls.push(pull{c, c.agreed})
	}
	return nil
}

func (s *server) neverStarted(a address) error {
	return fmt.Errorf("rank %d has closed a plan while rank %d still waits for its part in an exchange; all ranks must start the same exchanges",
		s.computeRank(a.Host), s.computeRank(a.Peer))
}

// accept queues a message to be received, once both its ends have started.
func (s *server) accept(c *channel) {
	if c.state != awaiting || !c.offered {
		return
	}
	c.state, c.offered = receiving, false
	if !s.remote && s.proxyOf[c.Peer] == s.group.Rank() {
		s.local.push(c)
	} else {
		s.accepted.push(c)
	}
}

// tell sends a note to the proxy at the other end of c.
func (s *server) tell(c *channel, op op, bytes int) {
	o := s.newOutgoing()
	o.note = note{op, c.address.otherEnd(), c.Shape, int64(bytes)}
	s.group.Isend(&o.request, bytesOf(&o.note), s.proxyOf[c.Peer], commandTag)
}

func (s *server) newOutgoing() (o *outgoing) {
	if s.spare.empty() {
		o = new(outgoing)
	} else {
		o = s.spare.pop()
	}
	s.outbox.push(o)
	return o
}

// transfer takes every exchange a step further.
func (s *server) transfer() {
	s.pull()
	for i := 0; i < burst && !s.pulls.empty() && s.out.free() > 0; i++ {
		p := s.pulls.front()
		s.out.next(p.channel).fetch()
		if p.begun >= p.end {
			s.pulls.pop()
		}
		s.advance(&s.out, s.send)
		s.moved = true
	}
	s.advance(&s.out, s.send)
	s.advance(&s.in, (*slot).deliver)
	for !s.outbox.empty() && s.ended(&s.outbox.front().request) {
		s.spare.push(s.outbox.pop())
	}
	s.copyLocally()
}

func (s *server) send(chunk *slot) {
	for piece := range slices.Chunk(chunk.data, s.pieceBytes) {
		s.group.Isend(&chunk.request, piece, s.proxyOf[chunk.channel.Peer], chunkTag)
	}
}

// pull shares the free slots out among the accepted messages, a burst at a time.
func (s *server) pull() {
	for !s.accepted.empty() {
		c := s.accepted.front()
		chunks := min(burst, (len(s.in.slots)+1)/2, number.CeilDiv(c.bytes-c.begun, chunkBytes))
		if s.in.free() < chunks {
			return
		}
		for range chunks {
			chunk := s.in.next(c)
			for piece := range slices.Chunk(chunk.data, s.pieceBytes) {
				s.group.Irecv(&chunk.request, piece, s.proxyOf[c.Peer], chunkTag)
			}
		}
		s.tell(c, opPull, c.begun-c.agreed)
		c.agreed, s.moved = c.begun, true
		if s.accepted.pop(); c.begun < c.bytes {
			s.accepted.push(c)
		}
	}
}

// advance starts the second move of chunks that have made their first, and frees
// the slots of those that have made both.
func (s *server) advance(p *pipeline, second func(*slot)) {
	for i := 0; i < burst && p.forwarded < p.begun && s.ended(&p.slots[p.forwarded%len(p.slots)].request); i++ {
		second(&p.slots[p.forwarded%len(p.slots)])
		p.forwarded++
	}
	for ; p.ended < p.forwarded && s.ended(&p.slots[p.ended%len(p.slots)].request); p.ended++ {
		chunk := &p.slots[p.ended%len(p.slots)]
		s.credit(chunk.channel.pattern, len(chunk.data))
		chunk.channel, chunk.data = nil, nil
	}
}

// copyLocally copies a burst of a message between two of this proxy's own hosts.
func (s *server) copyLocally() {
	if s.local.empty() {
		return
	}
	to := s.local.front()
	from := s.channels[to.address.otherEnd()]
	n := min(burst*chunkBytes, to.bytes-to.begun)
	to.copyPart(to.place(), from.place(), to.begun, n, array.StoresFor(to.bytes))
	from.agreed += n
	if to.begun += n; to.begun == to.bytes {
		s.local.pop()
	}
	s.credit(from.pattern, n)
	s.credit(to.pattern, n)
	s.moved = true
}

// ended tests a request. An error fails the job.
func (s *server) ended(r *communicator.Request) bool {
	done, err := r.Test()
	s.check(err)
	s.moved = s.moved || done
	return done && err == nil
}

// credit counts bytes that are through, and tells the host when those are its last.
func (s *server) credit(p *pattern, bytes int) {
	if p.unfinished -= bytes; p.unfinished > 0 {
		return
	}
	s.running--
	p.end()
	if p.window == nil {
		s.mailbox.inbox(s.hosts[p.host].index).finish(p.Flag)
	} else if s.check(p.window.Flush(hostInPair)) {
		s.group.Isend(&s.newOutgoing().request, nil, p.host, doneTag+int(p.Flag))
	}
}
