// Package backing holds the state behind decomp's grids and fields, where the
// library's other packages can reach it (through package access) and users cannot.
package backing

import (
	"container/list"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/team"
)

// Ranks is what all grids from one call of decomp.New have in common.
type Ranks struct {
	User    *communicator.Group // the communicator that the grid was made from
	Private *communicator.Group // its duplicate, for the library's own traffic
	Team    *team.Team
	Table   *guard.Table
	Chosen  bool // the caller left the process grid to the library
	Space   int  // the decomp.Space of fields, by default
	// Kernels holds what package elementwise has compiled for the library's own loops over device fields.
	Kernels sync.Map

	cancelExit func()
	mu         sync.Mutex
	owned      list.List // of *owned, in the order of closing
}

// A Grid is one size on a process grid. Goroutines may share it.
type Grid struct {
	ranks  *Ranks
	size   [3]int
	procs  [2]int
	parent *Grid // closing it closes this one; nil for the first grid on the ranks
	closed atomic.Bool
}

// An owned is a plan or a field that its grid will close.
type owned struct {
	grid    *Grid
	close   func() error
	atExit  func() // if set, is called should the rank return with the grid open
	element *list.Element
}

// NewGrid returns the first grid on ranks, which owns their private group and team.
func NewGrid(ranks *Ranks, size [3]int, procs [2]int, onDevice bool) *Grid {
	ranks.Table = guard.TableOf(ranks.User)
	ranks.cancelExit = exitList(ranks.User, onDevice).Add(ranks.exit)
	return &Grid{ranks: ranks, size: size, procs: procs}
}

// WithSize returns a further size, which is closed with the first grid. No grid
// refers to it, so it need not be closed.
func (g *Grid) WithSize(size [3]int) *Grid {
	first := g
	for first.parent != nil {
		first = first.parent
	}
	return first.Dependent(size, g.procs)
}

// Dependent is like WithSize, but the new grid is closed with g, and may have another process grid.
func (g *Grid) Dependent(size [3]int, procs [2]int) *Grid {
	return &Grid{ranks: g.ranks, size: size, procs: procs, parent: g}
}

// within reports whether closing other closes g.
func (g *Grid) within(other *Grid) bool { return g != nil && (g == other || g.parent.within(other)) }

// Ranks returns what g shares with the other sizes.
func (g *Grid) Ranks() *Ranks { return g.ranks }

// Size returns the global size.
func (g *Grid) Size() [3]int { return g.size }

// Procs returns the process grid.
func (g *Grid) Procs() [2]int { return g.procs }

// Closed reports whether g has been closed, by itself or with another grid.
func (g *Grid) Closed() bool {
	for ; g != nil; g = g.parent {
		if g.closed.Load() {
			return true
		}
	}
	return false
}

// OwnPlan makes the grid's Close call closePlan, before it closes fields and older plans.
// With atExit, so does the rank's return. The plan's own Close calls disown, which is
// harmless to repeat.
func (g *Grid) OwnPlan(closePlan func() error, atExit bool) (disown func()) {
	o := &owned{grid: g, close: closePlan}
	if atExit {
		o.atExit = func() { _ = closePlan() } // no caller is left to tell
	}
	g.own(g.ranks.owned.PushFront, o)
	return o.disown
}

func (g *Grid) own(push func(any) *list.Element, o *owned) {
	g.ranks.mu.Lock()
	defer g.ranks.mu.Unlock()
	o.element = push(o)
}

func (o *owned) disown() {
	r := o.grid.ranks
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owned.Remove(o.element)
}

// list returns the plans and fields for which want is true, in the order of closing.
func (r *Ranks) list(want func(*owned) bool) (found []*owned) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for entry := r.owned.Front(); entry != nil; entry = entry.Next() {
		if o, _ := entry.Value.(*owned); want(o) {
			found = append(found, o)
		}
	}
	return found
}

// Owned returns the number of open plans and fields that g's Close would close.
func (g *Grid) Owned() int { return len(g.ranks.list(g.owns)) }

func (g *Grid) owns(o *owned) bool { return o.grid.within(g) }

// Close closes what the grid owns, without waiting for another rank.
func (g *Grid) Close() error {
	var errs []error
	for _, o := range g.ranks.list(g.owns) { // closing one may close others, which is harmless to repeat
		o.disown()
		errs = append(errs, o.close())
	}
	if g.closed.Store(true); g.parent == nil {
		g.ranks.cancelExit()
		g.ranks.Team.Close()
		g.ranks.Private.Close()
	}
	return errors.Join(errs...)
}
