// Package buffers is what the runners on the host and on a GPU share for a plan that is not a
// chain: its buffers, which lie in the grid's kind of memory, and the transposes between them.
package buffers

import (
	"fmt"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator/request"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A Set is one rank's buffers and transposes for a plan. A chain's is empty. One goroutine
// at a time may use it, but any may read its counters.
type Set struct {
	// Polls says that passes must keep started transposes moving, since no core is spare to do that.
	Polls bool

	plan    *schedule.Plan
	rank    int
	buffers []access.Field
	bytes   int
	moves   []*exchange.Move // one for each of the plan's transposes
	closers []func()
}

// New is collective over g, which must be open.
func New(g *decomp.Grid, p *schedule.Plan) (*Set, error) {
	s := &Set{plan: p, rank: access.Group(g).Rank()}
	err := s.allocate(g)
	if err == nil && !p.Chain {
		err = s.connect(g)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Set) allocate(g *decomp.Grid) error {
	sizes, _ := s.plan.ScratchSizes(s.rank)
	for _, bytes := range sizes {
		// A field is in the grid's kind of memory, where node peers may be able to read it.
		f, err := decomp.NewFieldWith[float32](g, decomp.X, decomp.FieldConfig{MinBytes: bytes})
		if err != nil {
			return err
		}
		buffer := access.Of(f)
		buffer.Hold() // in case another goroutine closes the grid during a run
		s.buffers, s.closers = append(s.buffers, buffer), append(s.closers, func() { _ = f.Close() }, buffer.Release)
		s.bytes += bytes
	}
	return nil
}

func (s *Set) connect(g *decomp.Grid) error {
	// Ranks may differ in their cores, and must not in their options.
	p, options, crowded := s.plan, s.plan.Options, []int{1}
	if access.SpareCore(g) {
		crowded[0] = 0
	}
	if err := comm.Allreduce((*comm.Comm)(access.Group(g)), crowded, crowded, comm.Max); err != nil {
		return err
	}
	options.NoBackground = options.NoBackground || crowded[0] == 1
	s.Polls = p.Overlap && options.NoBackground
	for _, t := range p.Transposes {
		// Each moves one array at a time: those that shared a link would all arrive last.
		move, err := exchange.NewMove(g, t.Pattern(p.Procs), exchange.MoveConfig{
			Package: p.Package, Call: fmt.Sprint("a transpose from ", t.From, " to ", t.To), ElemSize: t.ElemSize, Options: options,
		})
		if err != nil {
			return err
		}
		s.moves, s.closers = append(s.moves, move), append(s.closers, move.Close)
	}
	return nil
}

// Whole returns an array that lies in a buffer, or in one of a run's fields at a position of the batch.
func (s *Set) Whole(a *schedule.Array, fields [][]access.Field, position int) access.Field {
	if a.Home.Kind == schedule.InField {
		return fields[a.Home.Index][position]
	}
	f := s.buffers[a.Home.Index]
	dense := s.plan.Dense(*a, s.rank)
	f.Box, f.Stride = dense.Box, dense.Stride
	return f
}

// Steps returns a function for each of a schedule's steps, of which compute makes those that have
// passes. The others find the current run's fields at fields.
func (s *Set) Steps(of *schedule.Schedule, fields *[][]access.Field, compute func([]schedule.Pass) func() error) (steps []func() error) {
	requests := map[*schedule.Op]*request.Request{}
	for _, step := range of.Steps {
		switch step.Kind {
		case schedule.Compute:
			steps = append(steps, compute(step.Passes))
		case schedule.Start:
			requests[step.Op] = new(request.Request)
			steps = append(steps, s.transpose(of, step, fields, requests[step.Op]))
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
func (s *Set) transpose(of *schedule.Schedule, step schedule.Step, fields *[][]access.Field, started *request.Request) func() error {
	move, ends := s.moves[step.Transpose], make([]access.Field, 2)
	return func() (err error) {
		defer clear(ends)
		ends[0], ends[1] = s.Whole(&of.Arrays[step.Op.Out], *fields, 0), s.Whole(&of.Arrays[step.Op.In[0]], *fields, 0)
		if !s.plan.Overlap {
			return move.Do(ends[:1], ends[1:])
		}
		*started, err = move.Start(ends[:1], ends[1:])
		return err
	}
}

// ScratchBytes returns the size of the buffers, and of the transposes' own.
func (s *Set) ScratchBytes() int {
	bytes := s.bytes
	for _, move := range s.moves {
		bytes += move.ScratchBytes()
	}
	return bytes
}

// Counters returns this rank's totals for the transposes.
func (s *Set) Counters() (sum exchange.Counters) {
	for _, move := range s.moves {
		sum = sum.Plus(move.Counters())
	}
	return sum
}

// Close frees everything, and does not wait for other ranks. It may be repeated.
func (s *Set) Close() {
	for _, closer := range s.closers {
		closer()
	}
	s.closers, s.buffers = nil, nil
}
