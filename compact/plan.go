// Package compact differentiates and interpolates along a pencil, with Incompact3d's
// sixth-order compact schemes. Each solves a tridiagonal system on every line, so
// it runs in the pencil whose axis is whole, and does not communicate.
//
//	ddy, err := compact.New[float64](g, decomp.Y, compact.Config{Length: 2 * math.Pi})
//	err = ddy.Apply(du, u) // destination first
//
// Node i lies at i·h and cell i at (i+½)·h, where h is the length over the number
// of cells. A periodic axis has as many cells as nodes. Walls lie on the first and
// the last node, so between them there is one cell fewer. Such an axis may be stretched
// by a [Map]. On a grid in device memory an axis has at most 4608 nodes.
package compact

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/queue"
)

// A Plan applies one operator along one axis. One goroutine at a time may run it:
// a second gets an error.
type Plan[T decomp.Real] struct {
	config    Config
	signature access.Signature
	operands  *access.Operands
	fields    [][]access.Field // the operands, as the runner takes them
	runner    queue.ListRunner
}

// New plans an operator along the whole axis of pencil p, for sources on g. It is
// collective, and returns the same error on every rank. The plan is closed with g.
func New[T decomp.Real](g *decomp.Grid, p decomp.Pencil, cfg Config) (*Plan[T], error) {
	if err := access.CheckGrid(g); err != nil {
		return nil, fail(err)
	}
	realBytes := int(unsafe.Sizeof(T(0)))
	op, err := cfg.operator(g, p, realBytes)
	err = access.Group(g).Agree("compact", fail(err),
		communicator.Setting{Name: "the size", Value: decomp.Size(g.Size())},
		communicator.Setting{Name: "the pencil", Value: p},
		communicator.Setting{Name: "the configuration", Value: cfg})
	if err != nil {
		return nil, err
	}
	results, size := g, g.Size()
	if size[p] != op.Len() {
		size[p] = op.Len()
		results = access.Dependent(g, size, g.Procs())
	}
	l := schedule.NewList("a compact operator")
	dst := l.Field("the destination", schedule.Shape{Size: size, Real: true}, p)
	src := l.Field("the source", schedule.Shape{Size: g.Size(), Real: true}, p)
	var metricTerm schedule.ArrayID
	if cfg.Operator == SecondDerivative && cfg.Map != Uniform {
		slope := l.Compact(1, schedule.Operator{Operator: scheme.Derivative, Axis: op.Axis, Odd: op.Odd}, src, 0)
		metricTerm = l.Compact(1, schedule.Operator{Operator: scheme.MetricSlope, Axis: op.Axis}, slope, 0)
	}
	l.Compact(1, op, src, metricTerm)
	l.Into(dst)
	planned, err := schedule.New(schedule.Config{Package: "compact", Procs: g.Procs(), RealBytes: realBytes, Batch: 1, Device: g.Space() == decomp.Device}, l)
	if err != nil {
		return nil, fail(err)
	}
	runner, err := queue.NewListRunner(g, planned, "the plan", 0)
	if err != nil {
		return nil, err
	}
	o := access.NewOperands(access.Guard(g, "compact", guard.Local, runner.Close), 1)
	return &Plan[T]{cfg, access.NewSignature(results, p, g, p, access.SameField), o, [][]access.Field{o.Dst, o.Src}, runner}, nil
}

// operator returns the scheme for sources on g in pencil p, or what is wrong with the configuration.
func (cfg Config) operator(g *decomp.Grid, p decomp.Pencil, realBytes int) (op schedule.Operator, err error) {
	if err := cmp.Or(exchange.CheckPencils(p, p), operators.Check(cfg.Operator)); err != nil {
		return op, err
	}
	axis := cfg.axis(g.Size()[p])
	if schemes[cfg.Operator].FromCells && !axis.Periodic() {
		axis.Nodes++
	}
	if err := axis.Check(); err != nil {
		return op, err
	}
	op = schedule.Operator{Operator: schemes[cfg.Operator], Axis: axis, Odd: cfg.Odd}
	return op, op.CheckPrecision(axis, realBytes)
}

// ResultGrid returns the grid for destinations. It is the plan's own, unless the
// operator goes between the nodes and the cells of an axis with walls.
func (p *Plan[T]) ResultGrid() *decomp.Grid { return p.signature.Dst.Grid }

// Apply sets dst to the operator's result for src. Both are in the plan's pencil,
// and may have any ghosts, which are left alone. They may be one field, but must
// not share storage otherwise. Apply is not collective, and does not allocate.
func (p *Plan[T]) Apply(dst, src *decomp.Field[T]) error {
	if err := access.Begin(p.operands, &p.signature, []*decomp.Field[T]{dst}, []*decomp.Field[T]{src}); err != nil {
		return err
	}
	defer p.operands.End()
	return p.runner.Run(0, p.fields)
}

// ScratchBytes returns the size of this rank's scratch.
func (p *Plan[T]) ScratchBytes() int {
	if p.operands.Guard.Closed() {
		return 0
	}
	return p.runner.ScratchBytes()
}

// String describes the plan, as in "derivative along Y, float64, 17x13x11 on 2x3, ends=freeslip,noslip".
func (p *Plan[T]) String() string {
	return fmt.Sprintf("%v along %v, %T, %v, ends=%v,%v",
		p.config.Operator, p.signature.Src.Pencil, T(0), p.signature.Src.Grid.Layout(), p.config.Ends[0], p.config.Ends[1])
}

// Close frees the plan, and leaves fields open. It may be repeated.
func (p *Plan[T]) Close() error {
	if p != nil && p.operands != nil {
		p.operands.Guard.Close()
	}
	return nil
}

// fail adds the package's name to an error, if there is one.
func fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("compact: %w", err)
}
