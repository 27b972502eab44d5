package main

import (
	"errors"

	"github.com/pencilfft/pencil/bench"
	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
)

type benchTGVCmd struct {
	benchFlags
	BC      []compact.Boundary `name:"bc" default:"freeslip" placeholder:"X,Y,Z" help:"periodic or freeslip, for each axis or for all (default: freeslip)."`
	Overlap bool               `help:"Solve lines while transposes run."`
}

func (cmd *benchTGVCmd) Run() error {
	if len(cmd.BC) != 1 && len(cmd.BC) != 3 {
		return errors.New("pencil: --bc takes one boundary, or one for each of x, y and z")
	}
	own := bench.TGVConfig{Overlap: cmd.Overlap}
	for axis := range own.Boundaries {
		own.Boundaries[axis] = cmd.BC[axis%len(cmd.BC)]
	}
	return cmd.measure(func(c *comm.Comm, cfg bench.Config) (bench.Result, error) { return bench.TGV(c, cfg, own) })
}
