package gpu

import (
	"cmp"
	"fmt"

	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/group"
)

// A message is the bytes that go to a rank, or come from it.
type message struct {
	peer  int
	bytes []byte
}

// A transfer moves at most one message to and from each rank, in as many rounds as the longest needs.
type transfer struct {
	*Device
	by           *device.Courier
	sends, recvs []message // what is left of them

	lengths           group.Request
	offered           []int // by the sender of each of recvs
	compared, inRound bool
}

// exchange is a whole transfer.
func (d *Device) exchange(sends, recvs []message) error {
	return d.await(d.start(d.courier, sends, recvs))
}

func (d *Device) start(by *device.Courier, sends, recvs []message) *transfer {
	t := &transfer{Device: d, by: by, sends: sends, recvs: recvs, offered: make([]int, len(recvs))}
	for i, m := range recvs {
		d.ranks.Irecv(&t.lengths, group.Bytes(t.offered[i:i+1]), m.peer, 0)
	}
	for _, m := range sends {
		d.ranks.Isend(&t.lengths, group.Bytes([]int{len(m.bytes)}), m.peer, 0)
	}
	return t
}

func (d *Device) await(transfers ...*transfer) error {
	return cmp.Or(d.ranks.Wait(func() bool {
		done := true
		for _, t := range transfers {
			done = t.poll() && done
		}
		return done
	}), d.rank.Err())
}

// poll advances the transfer without waiting, and reports whether it has ended.
func (t *transfer) poll() bool {
	t.compared = t.compared || t.compareLengths()
	for t.compared && t.rank.Err() == nil {
		if t.inRound {
			if _, done := t.by.Poll(); !done {
				return false
			}
		}
		out, in := t.nextParcels(t.sends), t.nextParcels(t.recvs)
		if t.inRound = len(out)+len(in) > 0; !t.inRound {
			return true
		}
		t.by.Begin(out, in)
	}
	return false
}

// compareLengths keeps a kernel from reading past a peer's buffer. It returns false until
// the lengths have arrived. A difference fails the job, since the sender goes ahead.
func (t *transfer) compareLengths() bool {
	done, err := t.lengths.Test()
	if t.rank.Must(err); !done || err != nil {
		return false
	}
	for i, m := range t.recvs {
		if t.offered[i] != len(m.bytes) {
			t.rank.Must(fmt.Errorf("rank %d sends %d bytes where rank %d expects %d; give both ends the same length",
				m.peer, t.offered[i], t.ranks.Rank(), len(m.bytes)))
		}
	}
	return true
}

// nextParcels takes what fits one round from the front of each message.
func (t *transfer) nextParcels(messages []message) (parcels []device.Parcel) {
	for i := range messages {
		m := &messages[i]
		n := len(m.bytes)
		if !t.by.Unbounded(m.peer) {
			n = min(n, t.room)
		}
		if n > 0 {
			parcels, m.bytes = append(parcels, device.Flat(m.peer, m.bytes[:n])), m.bytes[n:]
		}
	}
	return parcels
}
