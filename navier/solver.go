// Package navier advances the incompressible Navier-Stokes equations in a box, by
// Incompact3d's method (Laizet and Lamballais, J. Comput. Phys. 228, 2009): compact
// sixth-order differences, skew-symmetric convection, three Runge-Kutta stages, and
// in each a direct projection on a half-staggered mesh. The density is 1.
//
//	s, err := navier.New[float64](g, navier.Config{Viscosity: 1. / 1600, TimeStep: 0.01})
//	s.Velocity()[0].Fill(initialU)
//	err = s.Step()
//	d, err := s.Diagnostics()
//
// The grid's size counts nodes, where the velocity lies. The pressure lies on the
// cells between them. Package compact describes both. On a grid in device memory the
// fields stay on the card, and the calls are the same.
package navier

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/queue"
	"github.com/pencilfft/pencil/poisson"
	"github.com/pencilfft/pencil/transpose"
)

// A Solver holds a flow and advances it. Every rank must make its collective calls
// in the same order. One goroutine at a time may use it: a second gets an error,
// which on several ranks fails the job.
type Solver[T decomp.Real] struct {
	grid     *decomp.Grid
	ranks    *comm.Comm // its own, so that goroutines can step several solvers of one grid
	config   Config
	mesh     mesh
	velocity [3]*decomp.Field[T]
	pressure *decomp.Field[T]
	steps    int
	origin   instant  // since which the time step has not changed
	walls    [3]walls // by component
	speed    float64  // the largest in a sample of the flow, as the solver last left it
	doubled  bool     // whether the last step more than doubled it
	shift    float64  // that restores the flow rate
	samples  samples

	force       Force[T]
	forceFields [3]*decomp.Field[T]

	plan    *schedule.Plan
	runner  queue.ListRunner
	fields  [7][]access.Field // the velocity, the pressure and any force, as the runner takes them
	grids   [2]*decomp.Grid   // of those: the solver's own, so that closing them frees the fields
	poisson *poisson.Solver[T]
	metric  metric
	found   findings
	reduced [1]float64 // for reduce, which must not allocate
	guard   *guard.Plan
	// scratch guards the runner. Unlike the fields, it is freed when the rank returns.
	scratch *guard.Plan
}

// findings are the reductions in a solver's lists.
type findings struct {
	tally                  []tallyTerm
	divergence, bulk, rate schedule.Reduction
	moments, pressure      schedule.Reduction
	speed, sampledSpeed    schedule.Reduction
}

// bytesPerNode bounds the metric and the findings, for each node along an axis.
const bytesPerNode = 256

// New returns a solver whose fluid is at rest, on g's nodes. It is collective, and
// returns the same error on every rank. The solver is closed with its grid.
func New[T decomp.Real](g *decomp.Grid, cfg Config) (*Solver[T], error) {
	return NewForced[T](g, cfg, nil)
}

// NewForced is [New] for a fluid that a force acts on, beside any drive. A nil force is none.
func NewForced[T decomp.Real](g *decomp.Grid, cfg Config, force Force[T]) (*Solver[T], error) {
	if err := access.CheckGrid(g); err != nil {
		return nil, fail(err)
	}
	err := access.Group(g).Agree("navier", fail(cfg.check(g, int(unsafe.Sizeof(T(0))))),
		communicator.Setting{Name: "the size", Value: decomp.Size(g.Size())},
		communicator.Setting{Name: "the element type", Value: fmt.Sprintf("%T", T(0))},
		communicator.Setting{Name: "whether there is a force", Value: force != nil},
		communicator.Setting{Name: "the configuration", Value: fmt.Sprintf("%+v", cfg)})
	if err != nil {
		return nil, err
	}
	ranks, err := access.Group(g).Dup()
	if err != nil {
		return nil, err
	}
	s := &Solver[T]{grid: g, ranks: (*comm.Comm)(ranks), config: cfg, mesh: cfg.mesh(g.Size()), force: force}
	s.guard = access.GuardOwner(g, "navier", s.free)
	if err := s.prepare(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// prepare is collective, and returns the same error on every rank.
func (s *Solver[T]) prepare() (err error) {
	g, size := s.grid, s.grid.Size()
	if err := access.Group(g).CheckRoom("navier", fmt.Sprint("the solver for ", g.Layout()), bytesPerNode*(size[x]+size[y]+size[z])); err != nil {
		return err
	}
	s.metric = s.mesh.metric()
	s.plan, err = schedule.New(schedule.Config{
		Package: "navier", Procs: g.Procs(), RealBytes: int(unsafe.Sizeof(T(0))), Batch: 1, Device: g.Space() == decomp.Device,
		Overlap: s.config.Overlap, Options: exchange.OptionsOf(s.config.Options),
	}, s.lists(g.Procs())...)
	if err != nil {
		return fail(err)
	}
	arrays := 5 // the fields, and the work array of the pressure's solve
	if s.force != nil {
		arrays += len(s.forceFields)
	}
	if s.runner, err = queue.NewListRunner(g, s.plan, "the solver", access.ArrayBytes[T](g, arrays)); err != nil {
		return err
	}
	s.scratch = access.Guard(g, "navier", guard.Serial, s.runner.Close)
	for i := range s.grids {
		if s.grids[i], err = g.WithSize(s.mesh.staggered(3 * i)); err != nil {
			return err
		}
	}
	for i := range s.velocity {
		if s.velocity[i], err = decomp.NewField[T](s.grids[0], x); err != nil {
			return err
		}
		if s.force != nil {
			if s.forceFields[i], err = decomp.NewField[T](s.grids[0], x); err != nil {
				return err
			}
		}
	}
	if s.pressure, err = decomp.NewField[T](s.grids[1], z); err != nil {
		return err
	}
	if err := s.checkBulkRule(); err != nil {
		return fail(err)
	}
	s.poisson, err = poisson.New[T](s.grids[1], s.config.pressureProblem())
	return err
}

func init() {
	schedule.TimeStep = func(cfg schedule.Config, nodes [3]int, ends scheme.Boundary) (step, solve *schedule.Plan, err error) {
		s, kind := &Solver[float64]{config: Config{TimeStep: 1, Overlap: cfg.Overlap}}, kernel.DCT2
		for i := range s.mesh {
			s.mesh[i] = scheme.Axis{Nodes: nodes[i], Ends: [2]scheme.Boundary{ends, ends}}
		}
		if step, err = schedule.New(cfg, s.stepList(cfg.Procs)); err != nil {
			return nil, nil, err
		}
		if ends == scheme.Periodic {
			kind = kernel.Fourier
		}
		solve, err = schedule.New(cfg, schedule.Transform3D{
			Points: schedule.Shape{Size: s.mesh.staggered(3), Real: true},
			Axes:   []schedule.AxisTransform{{Axis: z, Kind: kind}, {Axis: y, Kind: kind}, {Axis: x, Kind: kind}},
		}.RoundTrip(nil))
		return step, solve, err
	}
}

// Velocity returns the solver's own three components, in X pencils with no ghosts.
// Fill them to start a flow. They may also be changed between steps. A flow that is put
// in place of one more than twice as fast, as after a blow-up, starts as it would in a
// new solver.
func (s *Solver[T]) Velocity() [3]*decomp.Field[T] { return s.velocity }

// Pressure returns the solver's own field that holds the pressure of the last
// step's last stage, less any drive's. Its values sum to zero. It is on cells, in Z
// pencils, and is not to be changed.
func (s *Solver[T]) Pressure() *decomp.Field[T] { return s.pressure }

// Nodes returns the coordinates of the nodes along x, y and z, by global index.
func (s *Solver[T]) Nodes() (coords [3][]float64) {
	for axis, a := range s.mesh {
		coords[axis] = coordinates(a, a.Nodes, 0)
	}
	return coords
}

// Step advances the flow by one time step. It is collective, and does not allocate.
// If the flow is then no longer finite, or its square is not, every rank gets an error.
func (s *Solver[T]) Step() (err error) {
	if err := s.guard.Enter(); err != nil {
		return err
	}
	defer s.guard.Leave()
	if err := s.claim(access.Writable); err != nil {
		return err
	}
	before, err := s.forgetReplacedFlow()
	if err != nil {
		return err
	}
	if err := s.runClaimed(measureBulk); err != nil {
		return err
	}
	if err := s.findShift(); err != nil {
		return fail(err)
	}
	if err := s.runClaimed(takeStep); err != nil {
		return err
	}
	s.steps++
	if s.speed, err = s.largestSpeed(sampleSpeed); err == nil && math.IsInf(s.speed, 1) {
		err = fail(s.notFinite())
	}
	s.doubled = s.speed > 2*before
	return err
}

// claim comes before a call uses the fields, and check says what it
// does to them. It needs the guard entered.
func (s *Solver[T]) claim(check func(string, *decomp.Field[T]) error) error {
	for i, f := range [...]*decomp.Field[T]{s.velocity[0], s.velocity[1], s.velocity[2], s.pressure, s.forceFields[0], s.forceFields[1], s.forceFields[2]} {
		if f == nil { // there is no force
			break
		}
		if err := check("the solver or one of its fields", f); err != nil {
			return fail(err)
		}
		// This keeps the memory, should another goroutine close the grid. It claims no part, so the pressure's solve can.
		s.fields[i] = append(s.fields[i][:0], access.Of(f))
		s.guard.Add(s.fields[i][0].Use("a field of the solver", 0, 0))
	}
	return s.guard.Claim()
}

// run runs one of the solver's lists.
func (s *Solver[T]) run(list int, check func(string, *decomp.Field[T]) error) error {
	if err := s.claim(check); err != nil {
		return err
	}
	return s.runClaimed(list)
}

func (s *Solver[T]) runClaimed(list int) error {
	if err := s.scratch.Enter(); err != nil {
		return err
	}
	defer s.scratch.Leave()
	return fail(s.runner.Run(list, s.fields[:]))
}

// reduce is collective. It combines a value from each rank.
func (s *Solver[T]) reduce(value float64, op comm.Op) (float64, error) {
	s.reduced[0] = value
	err := comm.Allreduce(s.ranks, s.reduced[:], s.reduced[:], op)
	return s.reduced[0], err
}

// Counters returns this rank's totals for all the solver's exchanges.
func (s *Solver[T]) Counters() transpose.Counters {
	return transpose.Counters(s.runner.Counters().Plus(exchange.Counters(s.poisson.Counters())))
}

// ScratchBytes returns this rank's memory beyond the velocity, the pressure and any force.
func (s *Solver[T]) ScratchBytes() int { return s.runner.ScratchBytes() + s.poisson.ScratchBytes() }

// String describes the solver, as in "navier, float64, 33x33x33 on 1x2, overlap=false method=shm".
func (s *Solver[T]) String() string {
	return fmt.Sprintf("navier, %T, %v, overlap=%t %v", T(0), s.grid.Layout(), s.config.Overlap, s.poisson.Options())
}

// Explain lists in words what the solver does, pass by pass and with each transpose's start and wait.
// The text is for people, and may change.
func (s *Solver[T]) Explain() string { return s.plan.Explain() + s.poisson.Explain() }

// Close frees the solver, with its fields. It does not wait for
// other ranks, and may be repeated.
func (s *Solver[T]) Close() error {
	if s != nil && s.guard != nil {
		s.guard.Close()
	}
	return nil
}

func (s *Solver[T]) free() {
	if s.scratch != nil {
		s.scratch.Close()
	}
	s.fields = [7][]access.Field{}
	_, _ = s.poisson.Close(), s.ranks.Close() // none of these has anything that can fail
	for _, g := range s.grids {
		if g != nil {
			_ = g.Close()
		}
	}
}

// fail adds the package's name to an error, if there is one.
func fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("navier: %w", err)
}
