package chain

import (
	"fmt"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/access"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/group"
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
	recipe   Recipe
	ranks    *group.Group
	executor executor
	queue
	disown func()
}

// An executor carries out a recipe, in host or in device memory.
type executor interface {
	// run is one rank's part of a transform. dst may share memory with src.
	run(d Direction, dst, src []access.View) error
	// fork orders later runs behind the caller's work so far, and join orders the
	// caller's later work behind the runs that have returned. Only a device needs that.
	fork()
	join()

	ScratchBytes() int
	Options() exchange.Options
	Counters() exchange.Counters
	String() string
	Close()
}

// New is collective over g, which must be open. The caller has made sure that
// all ranks have the same recipe.
func New(g *decomp.Grid, r Recipe) (c *Chain, err error) {
	c = &Chain{recipe: r, ranks: access.Group(g)}
	newExecutor := newHostExecutor
	if g.Space() == decomp.Device {
		newExecutor = newDeviceExecutor
	}
	if c.executor, err = newExecutor(g, &c.recipe); err != nil {
		return nil, err
	}
	c.init(c)
	c.disown = access.Own(g, c.Close)
	return c, nil
}

// Close frees the chain, after any runs that have been started. It does not wait for them.
func (c *Chain) Close() error {
	c.disown()
	c.close()
	return nil
}

// ScratchBytes returns this rank's work arrays, buffers, planes and tiles.
func (c *Chain) ScratchBytes() int { return c.executor.ScratchBytes() }

// Options returns how data moves, with every choice filled in.
func (c *Chain) Options() exchange.Options { return c.executor.Options() }

// Counters returns this rank's totals for the exchanges.
func (c *Chain) Counters() exchange.Counters { return c.executor.Counters() }

// String describes the choices, as in "passes=xy,z engine=avx2 threads=1 method=shm".
func (c *Chain) String() string { return fmt.Sprint(c.executor, " ", c.Options()) }
