package exchange

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/device"
)

// checkOnDevice returns an error if g is in device memory and the options cannot be honoured there.
func (o Options) checkOnDevice(g *decomp.Grid) error {
	switch {
	case g.Space() != decomp.Device:
	case o.Method == RMA || o.Method == Offload:
		return fmt.Errorf("method %v cannot move device memory; use auto, shm, pipelined or alltoallv", o.Method)
	case o.EqualBlocks:
		return errors.New("device memory is not sent in equal blocks; turn that option off")
	}
	return nil
}

// A blockList is one rank's blocks of a pattern, for a [device.Exchanger] to move between GPUs.
type blockList struct {
	format
	sends, recvs []farBlock
	out, in      []device.Block // of the latest round
}

func newBlockList(pattern Pattern, f format, rank int) *blockList {
	l := &blockList{format: f}
	for _, b := range pattern.Sends(rank) {
		l.sends = append(l.sends, sendingEnd(b))
	}
	for _, b := range pattern.Recvs(rank) {
		l.recvs = append(l.recvs, receivingEnd(b))
	}
	return l
}

// blocks locates the blocks in a round's fields, whose batch may be smaller than the plan's.
func (l *blockList) blocks(dst, src []access.Field, batch int) (sends, recvs []device.Block) {
	l.out, l.in = l.locate(l.out[:0], l.sends, src, batch), l.locate(l.in[:0], l.recvs, dst, batch)
	return l.out, l.in
}

func (l *blockList) locate(blocks []device.Block, list []farBlock, fields []access.Field, batch int) []device.Block {
	for _, b := range list {
		for _, f := range (format{l.elemSize, batch}).brick(fields, b.brick) {
			blocks = append(blocks, device.Block{Peer: b.peer, View: f.Part(b.box, 0)})
		}
	}
	return blocks
}

// rooms returns the most bytes that any of the lists sends to each other rank, and receives from it.
func rooms(rank int, lists ...*blockList) map[int]device.Room {
	largest := map[int]device.Room{}
	for _, l := range lists {
		out, in := map[int]int{}, map[int]int{}
		for _, b := range l.sends {
			out[b.peer] += l.bytes(b.box)
			largest[b.peer] = device.Room{Out: max(largest[b.peer].Out, out[b.peer]), In: largest[b.peer].In}
		}
		for _, b := range l.recvs {
			in[b.peer] += l.bytes(b.box)
			largest[b.peer] = device.Room{Out: largest[b.peer].Out, In: max(largest[b.peer].In, in[b.peer])}
		}
	}
	delete(largest, rank)
	return largest
}

// newExchanger is collective. On a device, Shm lets a node's ranks read each other's
// memory, and the other methods send a message to every peer, in chunks or whole.
func (p *plan) newExchanger(s *device.Stream, lists ...*blockList) (*device.Exchanger, error) {
	transport := s.Rank().Transport()
	if p.asked.implied() == Auto && (p.chosen.Method != Shm || transport == device.Staged) {
		p.chosen.Method = Pipelined
	}
	cfg := device.ExchangerConfig{
		Package: p.pkg, Near: p.chosen.Method == Shm, Chunks: p.asked.Chunks,
		Rooms: rooms(p.group.Rank(), lists...), Sent: p.tally.sent,
	}
	if p.chosen.Method == Alltoallv {
		cfg.Chunks = 1
	}
	exchanger, err := device.NewExchanger(p.group, s, cfg)
	if err == nil {
		p.onFree(exchanger.Close)
		p.scratch += exchanger.ScratchBytes()
	}
	return exchanger, err
}

// A deviceTransport packs, sends and unpacks a slot's blocks on a GPU stream of the slot's own.
type deviceTransport struct {
	*blockList
	branch    *device.Branch
	exchanger *device.Exchanger
}

// newDeviceSlot is collective.
func newDeviceSlot(p *plan, pattern Pattern, f format) (*slot, error) {
	branch, err := device.Of(p.group).NewBranch()
	p.onFree(branch.Close)
	if err := p.agree(err); err != nil {
		return nil, err
	}
	tr := &deviceTransport{blockList: newBlockList(pattern, f, p.group.Rank()), branch: branch}
	tr.exchanger, err = p.newExchanger(branch.Stream, tr.blockList)
	empty := &traffic{plan: p, format: f, out: new(side), in: new(side)} // the host copies nothing
	return &slot{traffic: empty, branch: branch, progress: progress{transport: tr}}, err
}

func (tr *deviceTransport) begin(r round) (delegation, error) {
	tr.exchanger.Begin(tr.blocks(r.dst, r.src, tr.batch))
	return delegation{pack: true, unpack: true, own: true}, nil
}

func (tr *deviceTransport) poll(int) (arrived int, done bool, err error) {
	if _, done = tr.exchanger.Poll(); done {
		tr.branch.End()
	}
	return 0, done, nil
}

// A DevicePlan is the exchanges between the passes of a transform on a device. Unlike
// a [FusedPlan] it copies, on the passes' stream. One goroutine at a time may use it, but
// any may read its counters.
type DevicePlan struct {
	*plan
	exchanger *device.Exchanger
	lists     []*blockList // each transpose, and then its reverse
}

// NewDevicePlan is collective over g, which must be open.
func NewDevicePlan(g *decomp.Grid, s *device.Stream, specs []Spec, cfg MoveConfig) (*DevicePlan, error) {
	var lists []*blockList
	for _, spec := range specs {
		there, f := spec.Pattern(g.Procs()), format{spec.ElemSize, cmp.Or(cfg.Batch, 1)}
		back := there
		back.From, back.To = there.To, there.From
		lists = append(lists, newBlockList(there, f, g.Comm().Rank()), newBlockList(back, f, g.Comm().Rank()))
	}
	var d *DevicePlan
	err := build(g, buildArguments{pkg: cfg.Package, options: cfg.Options, summary: fmt.Sprint(specs)}, func(p *plan) (err error) {
		d = &DevicePlan{plan: p, lists: lists}
		d.exchanger, err = p.newExchanger(s, lists...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *DevicePlan) list(index int, backward bool) *blockList {
	if backward {
		return d.lists[2*index+1]
	}
	return d.lists[2*index]
}

// Packed returns the boxes that this rank sends in the transpose of that index, or in its reverse,
// if any of them goes through a send buffer.
func (d *DevicePlan) Packed(index int, backward bool) (boxes []array.Box) {
	sends := d.list(index, backward).sends
	if slices.ContainsFunc(sends, func(b farBlock) bool { return !d.exchanger.Unbounded(b.peer) }) {
		for _, b := range sends {
			boxes = append(boxes, b.box)
		}
	}
	return boxes
}

// Places returns where the Packed boxes must lie for Move to pack nothing: in a send buffer, or in src if
// the peer reads them there. It lists the first box of every field, then the second, and so on, and lasts until the plan's next call.
func (d *DevicePlan) Places(index int, backward bool, src []access.Field) []device.Block {
	l := d.list(index, backward)
	l.out = l.locate(l.out[:0], l.sends, src, len(src))
	d.exchanger.Place(l.out)
	return l.out
}

// Move carries out the transpose of that index, or its reverse; placed says that its source lies in its Places.
// It returns once the other ranks have done their part of queueing that, or the job has failed.
func (d *DevicePlan) Move(index int, backward bool, dst, src []access.Field, placed bool) error {
	mark := time.Now()
	if err := d.direction.Await(); err != nil { // a kernel would read past the other direction's blocks
		return err
	}
	sends, recvs := d.list(index, backward).blocks(dst, src, len(dst))
	if placed {
		d.exchanger.Place(sends)
	}
	err := d.exchanger.Run(sends, recvs)
	d.tally.wire.lap(&mark)
	d.tally.exchanges.Add(1)
	return err
}
