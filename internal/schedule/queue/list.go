package queue

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/cpu"
	"github.com/pencilfft/pencil/internal/schedule/gpu/stepwise"
)

// A ListRunner runs a plan that is not a chain. It is a [cpu.Runner] or a [stepwise.Runner].
type ListRunner interface {
	Run(n int, fields [][]access.Field) error
	Refresh()
	ScratchBytes() int
	Counters() exchange.Counters
	Close()
}

// NewListRunner returns the runner that the plan was made for. Its arguments are those of [cpu.New].
func NewListRunner(g *decomp.Grid, p *schedule.Plan, what string, arrays int) (ListRunner, error) {
	if p.Device {
		return stepwise.New(g, p)
	}
	return cpu.New(g, p, what, arrays)
}
