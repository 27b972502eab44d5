package chain

import (
	"fmt"
	"strings"

	"github.com/pencilfft/pencil/internal/access"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/team"
)

// A Direction is a way through a chain.
type Direction int

// The directions. Through goes forward, does the recipe's Middle and comes back.
const (
	Forward Direction = iota
	Backward
	Through
)

// A Chain is a planned transform. One goroutine at a time may use it.
type Chain struct {
	recipe  Recipe
	team    *team.Team
	route   *exchange.Route
	stages  [3][]*stage // by direction
	scratch int
	queue
	disown func()
}

// run is one rank's part of a transform. Every stage finishes before the next
// starts, so dst may share memory with src.
func (c *Chain) run(d Direction, dst, src []access.View) error {
	spectrum := &dst[0]
	if d == Backward {
		spectrum = &src[0]
	}
	if err := c.route.Lend(exchange.ArrayOf(spectrum)); err != nil {
		return err
	}
	for _, s := range c.stages[d] {
		if err := s.run(c.team, dst, src); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the chain, after any runs that have been started. It does not wait for them.
func (c *Chain) Close() error {
	c.disown()
	c.queue.close()
	return nil
}

// ScratchBytes returns this rank's work arrays, buffers, planes and tiles.
func (c *Chain) ScratchBytes() int { return c.scratch + c.route.ScratchBytes() }

// Options returns how data moves, with every choice filled in.
func (c *Chain) Options() exchange.Options { return c.route.Options() }

// Counters returns this rank's totals for the exchanges.
func (c *Chain) Counters() exchange.Counters { return c.route.Counters() }

// String describes the choices, as in "passes=xy,z engine=avx2 threads=1 method=shm".
func (c *Chain) String() string {
	var trips []string
	for _, s := range append(c.stages[Forward], c.stages[Through]...) {
		trip := ""
		for _, p := range s.passes {
			trip += strings.ToLower(p.axis.String())
		}
		trips = append(trips, trip)
	}
	engine := c.recipe.Machine.ISA.String()
	if c.recipe.Gonum {
		engine = "gonum"
	}
	return fmt.Sprintf("passes=%s engine=%s threads=%d %v", strings.Join(trips, ","), engine, c.team.Threads(), c.Options())
}
