package exchange

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/device"
)

// A slot is the buffers for one exchange of a Move, and the task that runs exchanges in them
// one after another. A Move has one for each exchange that it can have in flight.
type slot struct {
	*traffic
	call         string // see MoveConfig
	index, slots int    // among those of its Move, which take turns
	finished     atomic.Uint64
	waiters      atomic.Int32
	branch       *device.Branch // nil unless the fields are on a GPU

	mu      sync.Mutex
	queue   []*queued // the first is under way
	spare   []*queued
	started uint64

	// The rest belongs to the progress engine, or to start while the queue is empty.
	current                   *queued
	delegated                 delegation
	progress                  progress
	neighbours                *neighbours // nil for bricks, and if no block in the job passes through shared memory
	bricks                    *nearBricks // nil for other patterns
	copier                    copier
	packed, unpacked, ownDone cursor
	mark                      time.Time
}

// queued is an exchange that has been started.
type queued struct {
	access.Held
	blocking bool // its call waits for it
}

// newSlot is collective.
func newSlot(p *plan, pattern Pattern, f format) (*slot, error) {
	t, err := newTraffic(p, pattern, f)
	if err != nil {
		return nil, err
	}
	written := t.in.length(t.in.blocks)
	for _, b := range slices.Concat(t.own, t.nearRecvs) {
		written += f.bytes(b.Box)
	}
	s := &slot{traffic: t, copier: newCopier(f, written, splitsRows(pattern))}
	if bricks, ok := pattern.(*Bricks); ok && p.chosen.Method != Offload { // whose proxies may copy a rank's own blocks
		s.bricks, err = newNearBricks(t, bricks, &s.copier)
	} else if t.anyNear {
		s.neighbours, err = newNeighbours(t, &s.copier)
	}
	if err != nil {
		return nil, err
	}
	s.progress.transport, err = t.connect()
	return s, err
}

// start queues an exchange and returns its number.
func (s *slot) start(dst, src []access.Field, blocking bool) uint64 {
	number, first := s.enqueue(dst, src, blocking)
	if !first {
		return number
	}
	s.begin()
	background := !blocking && s.wantsBackground()
	if !blocking && (s.chosen.NoBackground || s.group.Funneled()) {
		// Nothing else will put the data on its way before Wait.
		for moved := true; moved && !s.dispatched(); {
			moved = s.step()
		}
	}
	s.group.Start(s, background)
	return number
}

func (s *slot) enqueue(dst, src []access.Field, blocking bool) (number uint64, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spare) == 0 {
		s.spare = append(s.spare, new(queued))
	}
	q := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	q.blocking = blocking
	q.Hold(dst, src)
	s.hold()
	s.queue = append(s.queue, q)
	s.started++
	if first = len(s.queue) == 1; first {
		s.current = q
	}
	return s.started, first
}

// dequeue retires the current exchange, and reports whether another follows.
func (s *slot) dequeue() (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.Release()
	s.spare = append(s.spare, s.current)
	s.queue = slices.Delete(s.queue, 0, 1)
	if more = len(s.queue) > 0; more {
		s.current = s.queue[0]
	}
	return more
}

func (s *slot) wantsBackground() bool {
	unaided := s.delegated == delegation{true, true, true, true} && s.neighbours == nil
	return !s.chosen.NoBackground && !unaided
}

func (s *slot) begin() {
	s.mark = time.Now()
	s.packed, s.unpacked, s.ownDone = cursor{}, cursor{}, cursor{}
	var err error
	if s.delegated, err = s.progress.begin(round{dst: s.current.Dst, src: s.current.Src, waits: s.current.blocking}); err != nil {
		s.group.Fail(err)
	}
	if s.delegated.pack {
		s.packed.block = len(s.out.chunks)
	}
	if s.delegated.unpack {
		s.unpacked.block = len(s.in.chunks)
	}
	if s.delegated.own || s.bricks != nil {
		s.ownDone.block = len(s.own)
	}
	s.neighbours.begin(&s.current.Held)
	s.bricks.begin(&s.current.Held)
}

// Poll takes one step, and starts the next exchange when this one ends.
func (s *slot) Poll() (moved, done bool) {
	moved = s.step()
	if !s.progress.done || s.unpacked.block < len(s.in.chunks) || s.ownDone.block < len(s.own) || !s.neighbours.done() || !s.bricks.done() {
		return moved, false
	}
	s.tally.wire.lap(&s.mark)
	s.tally.exchanges.Add(1)
	more := s.dequeue()
	s.release()
	s.finished.Add(1)
	if more {
		s.begin()
	}
	return true, !more
}

// dispatched reports whether the transport has been given all that it will carry.
func (s *slot) dispatched() bool { return s.progress.done || s.progress.given == len(s.out.chunks) }

// step polls the transport, then copies one slice. What other ranks wait for goes first.
func (s *slot) step() (moved bool) {
	moved, err := s.progress.poll(s.packed.block)
	if err != nil {
		s.group.Fail(err)
	}
	if s.group.Err() != nil {
		return false
	}
	// Unless the caller is waiting, it needs the other threads for its computation.
	if s.copier.team = nil; s.waiters.Load() > 0 {
		s.copier.team = s.team
	}
	s.tally.wire.lap(&s.mark)
	switch {
	case s.pack(), s.neighbours.produce():
		s.group.Copied(s.tally.pack.lap(&s.mark))
	case s.bricks.advance():
		s.group.Copied(s.bricks.lap(&s.mark))
	case s.neighbours.consume(), s.copyOwn(), s.unpack():
		s.group.Copied(s.tally.unpack.lap(&s.mark))
	default:
		return moved
	}
	return true
}

func (s *slot) pack() bool {
	return s.copier.advance(&s.packed, len(s.out.chunks), func(i int) (dst, src place, ready bool) {
		c := s.out.chunks[i]
		return inBuffer(s.out.view(c.farBlock), c.slab), s.inFields(s.current.Src, c.brick, c.slab), true
	})
}

func (s *slot) unpack() bool {
	return s.copier.advance(&s.unpacked, s.progress.arrived, func(i int) (dst, src place, ready bool) {
		c := s.in.chunks[i]
		return s.inFields(s.current.Dst, c.brick, c.slab), inBuffer(s.in.view(c.farBlock), c.slab), true
	})
}

func (s *slot) copyOwn() bool {
	return s.copier.advance(&s.ownDone, len(s.own), func(i int) (dst, src place, ready bool) {
		b := &s.own[i]
		return s.inFields(s.current.Dst, b.DstBrick, b.Target()), s.inFields(s.current.Src, b.SrcBrick, b.Box), true
	})
}
