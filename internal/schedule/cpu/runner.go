// Package cpu runs a plan on a rank's threads, with the tile programs of package kernel.
//
// A pass loads from and stores to whatever pieces of memory it is given. So a chain packs
// nothing, and inside a node its transposes are only the addresses that its passes use.
package cpu

import (
	"fmt"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/communicator/request"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/team"
)

// A Runner owns one rank's scratch, tile programs and exchanges for a plan. One goroutine at
// a time may run it, but any may read its counters.
type Runner struct {
	plan  *schedule.Plan
	ranks *communicator.Group
	team  *team.Team

	fused    []*exchange.FusedPlan // one for each set of a chain's transposes
	moves    []*exchange.Move      // or else one for each transpose
	buffers  []access.Field
	closers  []func()
	planes   [][][]byte       // by thread, and then by plane
	tiles    []kernel.Scratch // by thread
	scratch  int
	shortage error // the first that a pass met as it was made
	// polls says that passes keep started transposes moving, since no core is spare to do that.
	polls bool

	programs []*kernel.Program
	steps    [][]func() error // by schedule
	fields   [][]access.Field // of the current run
}

// New is collective over g, which must be open. All ranks give the same plan, which what names
// in errors. They must also have room for the arrays, of so many bytes, that the caller makes next.
func New(g *decomp.Grid, p *schedule.Plan, what string, arrays int) (*Runner, error) {
	r := &Runner{plan: p, ranks: access.Group(g), team: access.Team(g)}
	need := r.need().Plus(memory.Need{Arrays: arrays})
	room, err := r.ranks.Reserve(p.Package, fmt.Sprint(what, " for ", g.Layout()), need)
	if err != nil {
		return nil, err
	}
	defer room.Release()
	if err = r.allocate(g); err == nil {
		err = r.connect(g)
	}
	if err == nil {
		for _, s := range p.Schedules {
			r.steps = append(r.steps, r.prepare(s))
		}
		err = r.ranks.Agree(p.Package, r.shortage) // the reservation lasts until all ranks have their tables
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// allocate is collective. It makes the buffers and the planes.
func (r *Runner) allocate(g *decomp.Grid) (err error) {
	buffers, planes := r.plan.ScratchSizes(r.ranks.Rank())
	for _, bytes := range buffers {
		// A field is in the grid's kind of memory, where node peers may be able to read it.
		f, err := decomp.NewFieldWith[float32](g, decomp.X, decomp.FieldConfig{MinBytes: bytes})
		if err != nil {
			return err
		}
		buffer := access.Of(f)
		buffer.Hold() // in case another goroutine closes the grid during a run
		r.buffers, r.closers = append(r.buffers, buffer), append(r.closers, func() { _ = f.Close() }, buffer.Release)
		r.scratch += bytes
	}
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

// connect is collective. It makes the exchanges.
func (r *Runner) connect(g *decomp.Grid) (err error) {
	p := r.plan
	if p.Chain {
		return r.connectChain(g)
	}
	// Ranks may differ in their cores, and must not in their options.
	options, crowded := p.Options, []int{1}
	if access.SpareCore(g) {
		crowded[0] = 0
	}
	if err := comm.Allreduce((*comm.Comm)(r.ranks), crowded, crowded, comm.Max); err != nil {
		return err
	}
	options.NoBackground = options.NoBackground || crowded[0] == 1
	r.polls = p.Overlap && options.NoBackground
	for _, t := range p.Transposes {
		// Each moves one array at a time: those that shared a link would all arrive last.
		move, err := exchange.NewMove(g, t.Pattern(p.Procs), exchange.MoveConfig{
			Package: p.Package, Call: fmt.Sprint("a transpose from ", t.From, " to ", t.To), ElemSize: t.ElemSize, Options: options,
		})
		if err != nil {
			return err
		}
		r.moves, r.closers = append(r.moves, move), append(r.closers, move.Close)
	}
	return nil
}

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

// prepare returns a function for each of a schedule's steps.
func (r *Runner) prepare(s *schedule.Schedule) (steps []func() error) {
	requests := map[*schedule.Op]*request.Request{}
	for _, step := range s.Steps {
		switch step.Kind {
		case schedule.Compute:
			steps = append(steps, r.newFusedPass(s, step.Passes).run)
		case schedule.Start:
			requests[step.Op] = new(request.Request)
			steps = append(steps, r.transpose(s, step, requests[step.Op]))
		case schedule.Wait:
			started := requests[step.Op]
			steps = append(steps, func() error { return started.Wait() })
		case schedule.Invoke:
			steps = append(steps, step.Op.Call)
		}
	}
	return steps
}

// transpose returns the function that starts a transpose or, if nothing overlaps, does all of it.
func (r *Runner) transpose(s *schedule.Schedule, step schedule.Step, started *request.Request) func() error {
	move, ends := r.moves[step.Transpose], make([]access.Field, 2)
	return func() (err error) {
		defer clear(ends)
		ends[0], ends[1] = r.whole(&s.Arrays[step.Op.Out], 0), r.whole(&s.Arrays[step.Op.In[0]], 0)
		if !r.plan.Overlap {
			return move.Do(ends[:1], ends[1:])
		}
		*started, err = move.Start(ends[:1], ends[1:])
		return err
	}
}

// whole returns an array that lies in a buffer, or in the current run's field at a position of the batch.
func (r *Runner) whole(a *schedule.Array, position int) access.Field {
	if a.Home.Kind == schedule.InField {
		return r.fields[a.Home.Index][position]
	}
	f := r.buffers[a.Home.Index]
	dense := r.plan.Dense(*a, r.ranks.Rank())
	f.Box, f.Stride = dense.Box, dense.Stride
	return f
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
	bytes := r.scratch
	for i := range r.tiles {
		bytes += r.tiles[i].Bytes()
	}
	for _, fused := range r.fused {
		bytes += fused.ScratchBytes()
	}
	for _, move := range r.moves {
		bytes += move.ScratchBytes()
	}
	return bytes
}

// Counters returns this rank's totals for the exchanges.
func (r *Runner) Counters() (sum exchange.Counters) {
	for _, fused := range r.fused {
		sum = sum.Plus(fused.Counters())
	}
	for _, move := range r.moves {
		sum = sum.Plus(move.Counters())
	}
	return sum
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
	r.closers, r.programs, r.steps, r.buffers, r.planes = nil, nil, nil, nil, nil
}
