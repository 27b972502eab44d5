// Package backing holds the state behind decomp's grids and fields, where the
// library's other packages can reach it (through package access) and users cannot.
package backing

import (
	"container/list"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pencilfft/pencil/internal/group"
	"github.com/pencilfft/pencil/internal/team"
)

// Ranks is what all sizes on one process grid have in common.
type Ranks struct {
	User    *group.Group // the communicator that the grid was made from
	Private *group.Group // its duplicate, for the library's own traffic
	Team    *team.Team
	Procs   [2]int
	Space   int // the decomp.Space of fields, by default

	closed atomic.Bool
	mu     sync.Mutex
	owned  list.List // of *owned, in the order of closing
}

// A Grid is one size on a process grid. Goroutines may share it.
type Grid struct {
	ranks  *Ranks
	size   [3]int
	first  bool // closing it closes the other sizes too
	closed atomic.Bool
}

type owned struct {
	grid  *Grid
	close func() error
}

// NewGrid returns the first grid on ranks, which owns their private group and team.
func NewGrid(ranks *Ranks, size [3]int) *Grid { return &Grid{ranks: ranks, size: size, first: true} }

// WithSize returns a further size. Nothing refers to it, so it need not be closed.
func (g *Grid) WithSize(size [3]int) *Grid { return &Grid{ranks: g.ranks, size: size} }

// Ranks returns what g shares with the other sizes.
func (g *Grid) Ranks() *Ranks { return g.ranks }

// Size returns the global size.
func (g *Grid) Size() [3]int { return g.size }

// Closed reports whether g, or the first grid on its ranks, has been closed.
func (g *Grid) Closed() bool { return g.closed.Load() || g.ranks.closed.Load() }

// OwnPlan has the grid's Close call closePlan, before it closes fields and older plans.
// The plan's own Close calls disown, which is harmless to repeat.
func (g *Grid) OwnPlan(closePlan func() error) (disown func()) {
	return g.own(g.ranks.owned.PushFront, closePlan)
}

func (g *Grid) own(push func(any) *list.Element, closeIt func() error) (disown func()) {
	r := g.ranks
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := push(&owned{g, closeIt})
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.owned.Remove(entry)
	}
}

// Close closes what the grid owns, without waiting for another rank.
func (g *Grid) Close() error {
	var errs []error
	for next := g.takeOwned(); next != nil; next = g.takeOwned() {
		errs = append(errs, next.close())
	}
	if wasClosed := g.closed.Swap(true); g.first && !wasClosed {
		g.ranks.closed.Store(true)
		g.ranks.Team.Close()
		g.ranks.Private.Close()
	}
	return errors.Join(errs...)
}

// takeOwned removes one entry at a time, since closing a plan may close others.
func (g *Grid) takeOwned() *owned {
	r := g.ranks
	r.mu.Lock()
	defer r.mu.Unlock()
	for entry := r.owned.Front(); entry != nil; entry = entry.Next() {
		if o, _ := entry.Value.(*owned); g.first || o.grid == g {
			r.owned.Remove(entry)
			return o
		}
	}
	return nil
}
