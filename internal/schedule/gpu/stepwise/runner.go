// Package stepwise runs a plan that is not a chain on a GPU: a compact operator, or a time step.
//
// Each pass is one launch of a kernel that is written for it. A block holds a few whole lines,
// in segments that lie in its threads' registers, and takes them through all the pass's operations.
// Boundaries and stretching are in tables, and not in the kernel.
package stepwise

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/buffers"
)

// A Runner owns one rank's buffers, tables and transposes for a plan, and queues its passes on a
// stream of its own. One goroutine at a time may run it, but any may read its counters.
type Runner struct {
	plan    *schedule.Plan
	rank    int
	branch  *device.Branch
	buffers *buffers.Set

	tables    *device.Arena              // whose Err is the first in making the passes
	kernels   map[[2]string]*cuda.Kernel // by source and name
	operators map[string]operator
	layers    map[*schedule.Layer]array.View
	weights   map[*float64]unsafe.Pointer // by the first of the host's

	passes  []*pass
	steps   [][]func() error // by schedule
	fields  [][]access.Field // of the current run
	pending []*reduction     // whose results are still on the card
}

// New is collective over g, which must be open. All ranks give the same plan.
func New(g *decomp.Grid, p *schedule.Plan) (*Runner, error) {
	ranks := access.Group(g)
	r := &Runner{
		plan: p, rank: ranks.Rank(), kernels: map[[2]string]*cuda.Kernel{}, operators: map[string]operator{},
		layers: map[*schedule.Layer]array.View{}, weights: map[*float64]unsafe.Pointer{},
	}
	agree := func(err error) error {
		if err != nil {
			err = fmt.Errorf("%s: %w", p.Package, err)
		}
		return ranks.Agree(p.Package, err)
	}
	err := checkLengths(p)
	if err == nil {
		r.branch, err = device.Of(ranks).NewBranch()
	}
	if err = agree(err); err == nil {
		r.tables = device.NewArena(r.branch.Stream)
		r.buffers, err = buffers.New(g, p)
	}
	if err == nil {
		for _, s := range p.Schedules {
			r.steps = append(r.steps, r.prepare(s))
		}
		if err = r.tables.Err; err == nil {
			err = r.compile()
		}
		err = agree(err)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func checkLengths(p *schedule.Plan) error {
	for _, s := range p.Schedules {
		for _, step := range s.Steps {
			for _, pass := range step.Passes {
				for _, op := range pass.Ops {
					if n := op.Operator.Axis.Nodes; n > MaxNodes {
						return fmt.Errorf("%v has %d nodes, but a GPU takes at most %d along a compact scheme's axis; use a grid in host memory", op.Pencil, n, MaxNodes)
					}
				}
			}
		}
	}
	return nil
}

// prepare returns a function for each of a schedule's steps.
func (r *Runner) prepare(s *schedule.Schedule) []func() error {
	steps := r.buffers.Steps(s, &r.fields, func(passes []schedule.Pass) func() error {
		launch := r.newLaunch(s, &passes[0])
		return func() error { launch(); return nil }
	})
	for i, step := range s.Steps {
		if run := steps[i]; step.Kind != schedule.Compute { // it works on the rank's current stream
			steps[i] = func() error {
				if err := r.join(step.Kind == schedule.Invoke); err != nil {
					return err
				}
				defer r.branch.Fork()
				return run()
			}
		}
	}
	return steps
}

// newLaunch returns the function that queues a pass.
func (r *Runner) newLaunch(s *schedule.Schedule, p *schedule.Pass) func() {
	switch op, box := &p.Ops[0], decomp.Box(r.plan.Dense(s.Arrays[p.Src[0]], r.rank).Box); {
	case box.Empty():
		return func() {}
	case op.Kind != schedule.Visit:
		r.passes = append(r.passes, r.newPass(s, p))
		return r.passes[len(r.passes)-1].launch
	case op.Reduction != nil:
		return r.newReduction(s, op, box).launch
	default:
		return r.newAssignments(&s.Arrays[op.In[0]], op.Assignments, box)
	}
}

// kernel asks for a kernel, and returns the handle that compile will fill in.
func (r *Runner) kernel(source, name string) *cuda.Kernel {
	key := [2]string{"#define REAL " + cuda.RealType(r.plan.RealBytes) + "\n" + source, name}
	if r.kernels[key] == nil {
		r.kernels[key] = new(cuda.Kernel)
	}
	return r.kernels[key]
}

// compile uses all cores, since a time step has some twenty kernels.
func (r *Runner) compile() error {
	var all sync.WaitGroup
	errs, cores := make([]error, 0, len(r.kernels)), make(chan struct{}, runtime.GOMAXPROCS(0))
	for key, kernel := range r.kernels {
		errs = append(errs, nil)
		err := &errs[len(errs)-1]
		cores <- struct{}{}
		all.Go(func() {
			*kernel, *err = r.branch.Rank().Card.Compile(key[0], key[1])
			<-cores
		})
	}
	all.Wait()
	return cmp.Or(errs...)
}

// view returns where an array of the current run lies.
func (r *Runner) view(a *schedule.Array) array.View { return r.buffers.Whole(a, r.fields, 0).View }

// Run queues one rank's part of the plan's n-th schedule. fields holds one field for each of the list's.
// It waits for the card only where the results of a reduction are due.
func (r *Runner) Run(n int, fields [][]access.Field) error {
	r.fields = fields
	defer func() { r.fields, r.pending = nil, r.pending[:0] }()
	r.branch.Fork()
	for _, step := range r.steps[n] {
		if err := step(); err != nil {
			return err
		}
	}
	return r.join(true)
}

// join puts the current stream's later work behind the passes so far. With results, it also waits for the pending reductions.
func (r *Runner) join(results bool) error {
	r.branch.End()
	r.branch.Join()
	for results && len(r.pending) > 0 {
		if err := r.pending[0].fetch(); err != nil {
			return err
		}
		r.pending = slices.Delete(r.pending, 0, 1)
	}
	return r.branch.Rank().Err()
}

// Refresh gives the plan's varying sums their present factors. No run may be under way.
func (r *Runner) Refresh() {
	for _, p := range r.passes {
		p.refresh()
	}
}

// ScratchBytes returns the size of this rank's buffers, tables and exchanges.
func (r *Runner) ScratchBytes() int { return r.tables.Bytes() + r.buffers.ScratchBytes() }

// Counters returns this rank's totals for the exchanges.
func (r *Runner) Counters() exchange.Counters { return r.buffers.Counters() }

// Close frees everything, after the queued work. It does not wait for other ranks, and may be repeated.
func (r *Runner) Close() {
	r.branch.Close()
	if r.buffers != nil {
		r.buffers.Close()
	}
	r.tables.Release()
}
