package fft

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/queue"
	"github.com/pencilfft/pencil/transpose"
)

// A Plan transforms between physical fields of P and spectral fields of S. Every
// rank must run its transforms, in the same order.
//
// One goroutine at a time may run a Plan: a second gets an error, which on several
// ranks fails the job. Any may read its counters or close it. Different plans may run
// on different goroutines.
type Plan[P, S decomp.Elem] struct {
	config             Config
	physical, spectral access.Parameter
	signatures         [2]access.Signature
	transform          *schedule.Transform3D
	axes               [3]kernel.Axis
	queue              *queue.Queue
}

// The plan's schedules.
const forward, backward = 0, 1

// New plans a transform of g's size. It is collective, and returns the same error
// on every rank. The plan is closed with its grid.
func New[P, S decomp.Elem](g *decomp.Grid, cfg Config) (*Plan[P, S], error) {
	if err := access.CheckGrid(g); err != nil {
		return nil, fail(err)
	}
	physical, spectral := elementOf[P](), elementOf[S]()
	// The spectrum of a 2D problem in x and z may take another process grid.
	mayMove := g.Size()[1] == 1 && access.ProcsChosen(g)
	err := access.Group(g).Agree("fft", fail(cfg.check(physical, spectral, g.Size())),
		communicator.Setting{Name: "the size", Value: decomp.Size(g.Size())},
		communicator.Setting{Name: "whether the process grid is automatic", Value: mayMove},
		communicator.Setting{Name: "the element types", Value: physical.name + " and " + spectral.name},
		communicator.Setting{Name: "the configuration", Value: fmt.Sprintf("%+v", cfg)})
	if err != nil {
		return nil, err
	}
	points, kept := cfg.mesh(g.Size())
	if points != g.Size() {
		if _, err := decomp.NewLayout(points, g.Procs(), g.Comm().Size()); err != nil {
			return nil, fail(err)
		}
		g = access.Dependent(g, points, g.Procs())
	}
	transform := cfg.transform(physical, points, kept)
	whole := transform // with any flat axis, beside which Fuse may need a pass
	axes, shapes := transform.Along()
	planner := cfg.planner(physical)
	if mayMove {
		planner.ZProcs = transform.ZProcs(g.Procs())
	}
	modes, sharing := access.Dependent(g, shapes[len(axes)].Size, cmp.Or(planner.ZProcs, g.Procs())), access.Separate
	if cfg.InPlace {
		sharing = access.InPlace
	}
	p := &Plan[P, S]{config: cfg, transform: &whole, signatures: [2]access.Signature{
		forward:  access.NewSignature(modes, decomp.Z-cfg.Physical, g, cfg.Physical, sharing),
		backward: access.NewSignature(g, cfg.Physical, modes, decomp.Z-cfg.Physical, sharing),
	}}
	p.physical, p.spectral = p.signatures[forward].Src, p.signatures[forward].Dst
	p.signatures[forward].Fewer, p.signatures[backward].Fewer = true, true
	if cfg.DestroyInput {
		p.signatures[backward].Src.Writes = guard.Box
	}
	for i, step := range transform.Axes {
		p.axes[step.Axis] = axes[i]
	}
	if g.Space() != decomp.Device {
		transform = transform.WithoutFlatAxis(g.Procs())
	}
	pair := transform.Pair
	if g.Space() != decomp.Device && g.Procs() == [2]int{1, 1} && !cfg.InPlace {
		pair = transform.PairAlone
	}
	there, back := pair(cfg.DestroyInput && !cfg.InPlace)
	if p.queue, err = queue.New(g, planner, there, back); err != nil {
		return nil, err
	}
	return p, nil
}

// PhysicalGrid returns the grid of physical fields. It is the one that New was given, unless the
// rule is ThreeHalves. It and its fields are then like SpectralGrid and its own.
func (p *Plan[P, S]) PhysicalGrid() *decomp.Grid { return p.physical.Grid }

// SpectralGrid returns the grid of the spectrum, whose size has any halved or cut
// axis shortened. It and its fields outlast the plan, and are closed with the plan's grid.
// With one point along y and automatic Procs, it may have another process grid.
func (p *Plan[P, S]) SpectralGrid() *decomp.Grid { return p.spectral.Grid }

// SpectralPencil returns the pencil of spectral fields.
func (p *Plan[P, S]) SpectralPencil() decomp.Pencil { return p.spectral.Pencil }

// NewFields allocates a physical and a spectral field, which share their storage
// if the plan is in place. It is collective.
func (p *Plan[P, S]) NewFields() (*decomp.Field[P], *decomp.Field[S], error) {
	var room decomp.FieldConfig
	if p.config.InPlace {
		room.MinBytes = p.spectral.Grid.Box(p.spectral.Pencil).Len() * int(unsafe.Sizeof(S(0)))
	}
	physical, err := decomp.NewFieldWith[P](p.physical.Grid, p.physical.Pencil, room)
	if err != nil {
		return nil, nil, err
	}
	var spectral *decomp.Field[S]
	if p.config.InPlace {
		spectral, err = decomp.Alias[S](p.spectral.Grid, p.spectral.Pencil, physical, [3]int{})
	} else {
		spectral, err = decomp.NewField[S](p.spectral.Grid, p.spectral.Pencil)
	}
	if err != nil {
		physical.Close()
		return nil, nil, err
	}
	return physical, spectral, nil
}

// Options returns how the plan moves data, with its choices filled in.
func (p *Plan[P, S]) Options() transpose.Options {
	return exchange.Convert[transpose.Method](p.queue.Runner.Options())
}

// Counters returns this rank's totals for the plan's exchanges.
func (p *Plan[P, S]) Counters() transpose.Counters {
	return transpose.Counters(p.queue.Runner.Counters())
}

// ScratchBytes returns the size of this rank's work arrays, buffers and tiles.
func (p *Plan[P, S]) ScratchBytes() int { return p.queue.Runner.ScratchBytes() }

// String describes the plan and its choices. "passes=xy,z" means two trips through
// memory, the first of which does x and y.
func (p *Plan[P, S]) String() string { return p.describe(p.queue) }

func (p *Plan[P, S]) describe(q *queue.Queue) string {
	return fmt.Sprintf("%s to %s, %v, kinds=%v,%v,%v %v", elementOf[P]().name, elementOf[S]().name, p.physical.Grid.Layout(),
		p.config.Kinds[0], p.config.Kinds[1], p.config.Kinds[2], q)
}

// Explain lists in words what Forward and Backward do, pass by pass. The text is for people, and may change.
func (p *Plan[P, S]) Explain() string { return p.queue.Plan.Explain() }

// Close frees the plan, but not the fields from NewFields. It does not wait for
// other ranks, and may be repeated. Transforms that have started go on.
func (p *Plan[P, S]) Close() error {
	if p != nil {
		p.queue.Guard.Close()
	}
	return nil
}

// Workload returns a forward and backward pair with the given configuration, for
// [transpose.Tune] to time on each process grid with each method.
func Workload[P, S decomp.Elem](cfg Config) transpose.Workload {
	return func(g *decomp.Grid, opts transpose.Options) (func() error, error) {
		cfg := cfg
		cfg.Options = opts
		p, err := New[P, S](g, cfg)
		if err != nil {
			return nil, err
		}
		batch := cap(p.queue.Src)
		physical, spectral := make([]*decomp.Field[P], batch), make([]*decomp.Field[S], batch)
		for i := range batch {
			if physical[i], spectral[i], err = p.NewFields(); err != nil {
				return nil, err
			}
		}
		return func() error {
			if err := p.ForwardBatch(spectral, physical); err != nil {
				return err
			}
			return p.BackwardBatch(physical, spectral)
		}, nil
	}
}

// fail adds the package's name to an error, if there is one.
func fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("fft: %w", err)
}
