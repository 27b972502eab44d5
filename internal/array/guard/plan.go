// Package guard turns two mistakes into errors, before anything is sent: a plan
// that two goroutines use at once, and a field that is given to a call while an
// operation still needs it. It also makes Close safe during a call.
//
// A plan's call goes through access.Begin, and passes its result through [Plan.Started]
// or [Plan.Finished]. Any other call that touches a field asks [Table.Check].
package guard

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/communicator/request"
	"github.com/pencilfft/pencil/internal/memory/cleanup"
)

// An Order says how a plan's operations relate to each other and to other ranks'.
type Order int

const (
	// Local operations involve no other rank.
	Local Order = iota
	// Serial operations are collective, and each ends before the next begins, so
	// they may have fields in common.
	Serial
	// Overlapping operations are collective, and may run side by side.
	Overlapping
)

// A Plan records whether a public plan is in a call or closed, and which fields the call uses.
type Plan struct {
	pkg   string // starts its errors
	order Order
	ranks *communicator.Group
	table *Table

	state    atomic.Uint32
	cleanups cleanup.List

	// The goroutine that has entered owns these.
	uses    []Use
	current *operation // claimed, and not yet started or finished

	spare []*operation // under the table's lock
}

// The bits of a plan's state.
const (
	inCall = 1 << iota
	closed
)

// New returns the guard for a plan of package pkg on the given ranks.
func New(pkg string, ranks *communicator.Group, order Order) *Plan {
	return &Plan{pkg: pkg, order: order, ranks: ranks, table: TableOf(ranks)}
}

// Package returns the name that starts the plan's errors.
func (p *Plan) Package() string { return p.pkg }

// Enter begins a call, unless the plan is closed or in another. Leave must follow.
//
// Two collective calls at once also fail the job. Each rank may have let another of
// the two through, and the exchange would then join fields that do not belong together.
func (p *Plan) Enter() error {
	switch {
	case p.state.CompareAndSwap(0, inCall):
		return nil
	case p.Closed():
		return fmt.Errorf("%s: the plan is closed, or its grid is", p.pkg)
	}
	err := fmt.Errorf("%s: two goroutines use one plan at once; make their calls one after another, or give each a plan of its own", p.pkg)
	if p.order != Local && p.ranks.Size() > 1 {
		p.ranks.Fail(err)
	}
	return err
}

// Leave ends a call, and frees the plan if it was closed meanwhile.
func (p *Plan) Leave() {
	if p.current != nil {
		p.table.remove(p, func(o *operation) bool { return o == p.current })
	}
	clear(p.uses)
	p.uses, p.current = p.uses[:0], nil
	if p.state.And(^uint32(inCall))&closed != 0 {
		p.cleanups.Run()
	}
}

// Add lists one of the call's fields for Claim. Any bricks come after all fields, in the order of their addresses.
func (p *Plan) Add(u Use) { *p.Next() = u }

// Next is Add for a caller that fills in the use, which is faster for thousands of bricks.
func (p *Plan) Next() *Use {
	p.uses = append(p.uses, Use{})
	return &p.uses[len(p.uses)-1]
}

// Claim lists the call's fields in the rank's table, unless one is closed or an
// operation there conflicts. Their memory then lasts even if they are closed.
func (p *Plan) Claim() error {
	o := p.newOperation()
	o.uses, p.uses = p.uses, slices.Grow(o.uses, len(p.uses)) // which is empty, and grown now so that the next call need not
	o.fields, o.longest = 0, 0
	for i := range o.uses {
		if u := &o.uses[i]; u.Field != nil {
			o.fields++
		} else {
			o.longest = max(o.longest, len(u.Bytes))
		}
	}
	if err := p.table.add(o); err != nil {
		return fmt.Errorf("%s: %w", p.pkg, err)
	}
	p.current = o
	return nil
}

func (p *Plan) newOperation() *operation {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	last := len(p.spare) - 1
	if last < 0 {
		return &operation{plan: p}
	}
	o := p.spare[last]
	p.spare = p.spare[:last]
	return o
}

func (p *Plan) recycle(o *operation) {
	clear(o.uses)
	o.uses, o.request = o.uses[:0], request.Request{}
	p.spare = append(p.spare, o)
}

// Started takes the results of starting the claimed operation, and returns them for
// the user. The fields stay claimed until a wait or a test has seen the request end.
func (p *Plan) Started(r request.Request, err error) (request.Request, error) {
	if err != nil {
		return r, err
	}
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	p.current.request, p.current = r, nil
	return request.Watch(r, p), nil
}

// Finished takes the result of running the claimed operation to its end, and returns it.
func (p *Plan) Finished(err error) error {
	if p.order == Serial {
		p.ReleaseAll() // the earlier operations have ended too
		p.current = nil
	}
	return err
}

// Ended releases the fields of a request, and of those ahead of it in its queue.
func (p *Plan) Ended(r request.Request) {
	p.table.remove(p, func(o *operation) bool { return request.Implies(r, o.request) })
}

// ReleaseAll releases the fields of all the plan's operations, which must have
// ended. A closed plan calls it last, in case some were never waited for.
func (p *Plan) ReleaseAll() { p.table.remove(p, func(*operation) bool { return true }) }

// OnClose adds to what Close does. The last to be added runs first.
func (p *Plan) OnClose(f func()) { p.cleanups.Add(f) }

// Closed reports whether Close has been called.
func (p *Plan) Closed() bool { return p.state.Load()&closed != 0 }

// Close refuses further calls, and frees the plan: now, or as the call in progress
// returns. It never waits, and may be repeated.
func (p *Plan) Close() {
	if p.state.Or(closed) == 0 {
		p.cleanups.Run()
	}
}
