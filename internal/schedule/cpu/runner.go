// Package cpu runs a plan on a rank's threads, with the tile programs of package kernel.
//
// A pass loads from and stores to whatever pieces of memory it is given. So a chain packs
// nothing, and inside a node its transposes are only the addresses that its passes use.
package cpu

import (
	"fmt"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/buffers"
	"github.com/pencilfft/pencil/internal/team"
)

// A Runner owns one rank's scratch, tile programs and exchanges for a plan. One goroutine at
// a time may run it, but any may read its counters.
type Runner struct {
	plan  *schedule.Plan
	ranks *communicator.Group
	team  *team.Team

	fused    []*exchange.FusedPlan // one for each set of a chain's transposes
	buffers  *buffers.Set
	layers   map[*schedule.Layer]*array.View
	closers  []func()
	planes   [][][]byte       // by thread, and then by plane
	tiles    []kernel.Scratch // by thread
	scratch  int
	shortage error // the first that a pass met as it was made

	programs []*kernel.Program
	steps    [][]func() error // by schedule
	fields   [][]access.Field // of the current run
}

// New is collective over g, which must be open. All ranks give the same plan, which what names
// in errors. They must also have room for the arrays, of so many bytes, that the caller makes next.
func New(g *decomp.Grid, p *schedule.Plan, what string, arrays int) (*Runner, error) {
	r := &Runner{plan: p, ranks: access.Group(g), team: access.Team(g), layers: map[*schedule.Layer]*array.View{}}
	need := r.need().Plus(memory.Need{Arrays: arrays})
	room, err := r.ranks.Reserve(p.Package, fmt.Sprint(what, " for ", g.Layout()), need)
	if err != nil {
		return nil, err
	}
	defer room.Release()
	if err = r.allocate(g); err == nil && p.Chain {
		err = r.connectChain(g)
	}
	if err == nil {
		for _, s := range p.Schedules {
			r.steps = append(r.steps, r.buffers.Steps(s, &r.fields, func(passes []schedule.Pass) func() error { return r.newFusedPass(s, passes).run }))
		}
		for i := range r.tiles {
			r.scratch += r.tiles[i].Bytes()
		}
		err = r.ranks.Agree(p.Package, r.shortage) // the reservation lasts until all ranks have their tables
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// allocate is collective. It makes the buffers, with their transposes, and the planes.
func (r *Runner) allocate(g *decomp.Grid) (err error) {
	if r.buffers, err = buffers.New(g, r.plan); err != nil {
		return err
	}
	r.closers = append(r.closers, r.buffers.Close)
	_, planes := r.plan.ScratchSizes(r.ranks.Rank())
	r.planes, r.tiles = make([][][]byte, r.team.Threads()), make([]kernel.Scratch, r.team.Threads())
	for thread := range r.planes {
		for _, bytes := range planes {
			plane, short := memory.Bytes(bytes)
			if short != nil {
				err = fmt.Errorf("%s: %w", r.plan.Package, short)
			}
			r.planes[thread], r.scratch = append(r.planes[thread], plane), r.scratch+len(plane)
		}
	}
	return r.ranks.Agree(r.plan.Package, err)
}

// connectChain is collective. It makes a chain's exchanges.
func (r *Runner) connectChain(g *decomp.Grid) error {
	p := r.plan
	for i, set := range p.Sets {
		specs := p.Transposes[set.First:]
		if i+1 < len(p.Sets) {
			specs = p.Transposes[set.First:p.Sets[i+1].First]
		}
		fused, err := exchange.NewFusedPlan(g, p.Package, specs, set.Batch, p.Schedules[0].Borrowed != 0, p.Options)
		if err != nil {
			return err
		}
		r.fused, r.closers = append(r.fused, fused), append(r.closers, fused.Close)
	}
	if len(p.Schedules) > 1 {
		return r.fused[0].AllowBothDirections()
	}
	return nil
}

// whole returns an array that lies in a buffer, or in the current run's field at a position of the batch.
func (r *Runner) whole(a *schedule.Array, position int) access.Field {
	return r.buffers.Whole(a, r.fields, position)
}

// Run is one rank's part of the plan's n-th schedule. fields holds a batch for each of the list's fields.
// A chain's destination may share memory with its source, which it has read before it writes.
func (r *Runner) Run(n int, fields [][]access.Field) error {
	r.fields = fields
	defer func() { r.fields = nil }()
	run := func() error {
		for _, step := range r.steps[n] {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}
	if r.fused == nil {
		return run()
	}
	s := r.plan.Schedules[n]
	if s.Borrowed != 0 {
		if err := r.fused[0].Borrow(r.whole(&s.Arrays[s.Borrowed], 0)); err != nil {
			return err
		}
	}
	return r.fused[0].Run(s.NameOf(len(fields[0])), run)
}

// Refresh gives the plan's varying sums their present factors. No run may be under way.
func (r *Runner) Refresh() {
	for _, program := range r.programs {
		program.Refresh()
	}
}

// ScratchBytes returns the size of this rank's buffers, planes, tiles and exchanges.
func (r *Runner) ScratchBytes() int {
	bytes := r.scratch + r.buffers.ScratchBytes()
	for _, fused := range r.fused {
		bytes += fused.ScratchBytes()
	}
	return bytes
}

// Counters returns this rank's totals for the exchanges.
func (r *Runner) Counters() (sum exchange.Counters) {
	for _, fused := range r.fused {
		sum = sum.Plus(fused.Counters())
	}
	return sum.Plus(r.buffers.Counters())
}

// Options returns how a chain moves data, with every choice filled in.
func (r *Runner) Options() exchange.Options { return r.fused[0].Options() }

// String describes a chain, as in "passes=xy,z engine=avx2 threads=1".
func (r *Runner) String() string {
	engine := r.plan.Machine().ISA.String()
	if r.plan.Gonum {
		engine = "gonum"
	}
	return fmt.Sprintf("passes=%s engine=%s threads=%d", r.plan.Schedules[0].Axes(), engine, r.team.Threads())
}

// Close frees everything, and does not wait for other ranks. No run may be under way.
func (r *Runner) Close() {
	for _, closer := range r.closers {
		closer()
	}
	r.closers, r.programs, r.steps, r.layers, r.planes, r.tiles = nil, nil, nil, nil, nil, nil
}
