package exchange

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pencilfft/pencil/decomp"
)

// A Hop is one exchange of a transform: an array of this global size goes from one pencil to another.
type Hop struct {
	Size     [3]int
	From, To decomp.Pencil
	ElemSize int
}

// A Route is the exchanges between the passes of a transform. Forward[i] carries
// the i-th hop, and Backward[i] its reverse in the same memory: it stores where
// Forward[i] loads.
//
// Every rank runs the same relays in the same order: all of Forward, or all of
// Backward from the last to the first. One pass may load from the last relay of
// one direction and store to the first of the other. One goroutine at a time may
// use a Route, but any may read its counters.
type Route struct {
	*plan
	Forward, Backward []*Relay

	board            *board // nil if no block is near another rank
	stored, released uint64 // relays so far
	latest           *Relay // opened
}

// The signals of a route, which count relays.
const (
	storedSignal signal = iota
	releasedSignal
)

// NewRoute is collective over g, which must be open.
func NewRoute(g *decomp.Grid, hops []Hop, batch int, opts Options) (*Route, error) {
	mistake := checkCount("Batch", batch, MaxBatch)
	for _, h := range hops {
		_, err := decomp.NewLayout(h.Size, g.Procs(), g.Layout().Ranks())
		mistake = cmp.Or(mistake, err, CheckPencils(h.From, h.To))
	}
	var r *Route
	err := build(g, request{"transpose", opts, mistake, fmt.Sprint("batches of ", batch, " through ", hops)}, func(p *plan) error {
		r = &Route{plan: p}
		return r.lay(g.Procs(), hops, batch)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Route) lay(procs [2]int, hops []Hop, batch int) error {
	var traffics []*traffic
	for _, h := range hops {
		pattern := Transposition{decomp.Layout{Size: h.Size, Procs: procs}, h.From, h.To}
		t, err := newTraffic(r.plan, pattern, format{h.ElemSize, batch})
		if err != nil {
			return err
		}
		traffics = append(traffics, t)
	}
	locate, err := r.allocateWorkArrays(hops, traffics)
	if err != nil {
		return err
	}
	for i, t := range traffics {
		w, err := t.connect()
		if err != nil {
			return err
		}
		stores := places(t.out, slices.Concat(t.own, t.nearSends), i, locate)
		loads := places(t.in, slices.Concat(t.own, t.nearRecvs), i, locate)
		stores, loads = alongLines(stores, hops[i].From), alongLines(loads, hops[i].To)

		forward, backward := r.newRelay(t, w, false, stores, loads), r.newRelay(t, w, true, loads, stores)
		forward.mirror, backward.mirror = backward, forward
		r.Forward, r.Backward = append(r.Forward, forward), append(r.Backward, backward)
	}
	return nil
}

// A locator returns a rank's work array for a hop.
type locator func(rank, hop int) Piece

func (r *Route) allocateWorkArrays(hops []Hop, traffics []*traffic) (locator, error) {
	me := r.group.Rank()
	mine, bytes := workArrays(hops, traffics, me)
	if !slices.ContainsFunc(traffics, func(t *traffic) bool { return t.anyNear }) {
		memory, err := r.allocate(bytes)
		return func(_, hop int) Piece { return mine[hop].piece(memory) }, err
	}
	var err error
	r.board, err = r.newBoard(bytes)
	known := map[int][]workArray{me: mine}
	return func(rank, hop int) Piece {
		if known[rank] == nil {
			known[rank], _ = workArrays(hops, traffics, rank)
		}
		return known[rank][hop].piece(r.board.mate(rank).memory)
	}, err
}

// places returns where a hop's far and near blocks lie.
func places(far *side, near []Block, hop int, locate locator) []Piece {
	var pieces []Piece
	for i := range far.legs {
		pieces = append(pieces, far.piece(&far.legs[i]))
	}
	for _, b := range near {
		pieces = append(pieces, locate(keeper(hop, b), hop).part(b.Box))
	}
	return pieces
}
