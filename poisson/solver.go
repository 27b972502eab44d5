package poisson

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/queue"
	"github.com/pencilfft/pencil/transpose"
)

// A Solver solves one problem for any number of sources. Every rank must run its
// solves, in the same order.
//
// One goroutine at a time may run a Solver: a second gets an error, which on several
// ranks fails the job. Any may read its counters or close it. Different solvers may run
// on different goroutines.
type Solver[T decomp.Real] struct {
	config     Config
	grid       *decomp.Grid
	signature  access.Signature
	queue      *queue.Queue
	backlog    backlog
	correction correction[T]
	onDevice   deviceWalls
	greenBytes int
}

// New plans a solve on g, whose size counts cells, or faces where [Config.OnFaces] says so. It does in
// float64 any step that float32 would spoil, and refuses a problem that float64 would spoil too. It
// is collective, and returns the same error on every rank. The solver is closed with its grid.
func New[T decomp.Real](g *decomp.Grid, cfg Config) (*Solver[T], error) {
	if err := access.CheckGrid(g); err != nil {
		return nil, fail(err)
	}
	faces := cfg.Stretch.Faces
	cfg.Stretch.Faces = nil // too long for an error's text
	settings := []communicator.Setting{
		{Name: "the size", Value: decomp.Size(g.Size())},
		{Name: "the element type", Value: fmt.Sprintf("%T", T(0))},
		{Name: "the configuration", Value: fmt.Sprintf("%+v", cfg)},
		{Name: "the checksum of the faces", Value: crc32.ChecksumIEEE(fmt.Append(nil, faces))},
	}
	cfg.Stretch.Faces = slices.Clone(faces)
	if err := access.Group(g).Agree("poisson", fail(cfg.check(g.Size())), settings...); err != nil {
		return nil, err
	}
	if err := access.Group(g).CheckRoom("poisson", fmt.Sprint("the solver for ", g.Layout()), cfg.problemBytes(g.Size())); err != nil {
		return nil, err
	}
	realBytes := int(unsafe.Sizeof(T(0)))
	p := cfg.problem(g.Size(), realBytes)
	list, zProcs, modes := p.list(g.Layout(), cfg.Pencil)
	if cfg.Boundaries.count(Free) > 0 {
		if err := cfg.addGreen(p, g, modes, realBytes); err != nil {
			return nil, err
		}
	}
	q, err := queue.New(g, schedule.Config{
		Package: "poisson", RealBytes: realBytes, Portable: cfg.Engine == fft.Portable, Gonum: cfg.Engine == fft.Gonum,
		Batch: 1, ZProcs: zProcs, Options: exchange.OptionsOf(cfg.Options),
	}, list)
	if err != nil {
		return nil, err
	}
	if ranks := access.Group(g); cfg.Shift < 0 { // this visits every mode, so it waits until they are known to fit
		if err := ranks.Agree("poisson", fail(cfg.checkResonance(p, modes.axis, modes.box(ranks.Rank())))); err != nil {
			q.Guard.Close()
			return nil, err
		}
	}
	s := &Solver[T]{config: cfg, grid: g, signature: access.NewSignature(g, cfg.Pencil, g, cfg.Pencil, access.SameField), queue: q}
	if p.green != nil {
		s.greenBytes = p.green.weights.Bytes()
	}
	if p.stretched != nil {
		if err := access.Group(g).Agree("poisson", fail(s.scaleWalls(p.stretched))); err != nil {
			q.Guard.Close()
			return nil, err
		}
	}
	return s, nil
}

// scaleWalls prepares the walls of a stretched axis that scale the source even with no values.
func (s *Solver[T]) scaleWalls(a *stretchedAxis) (err error) {
	for side := Low; side <= High; side++ {
		if a.wallFactors[side] != 1 {
			err = cmp.Or(err, s.upload(a.axis, side, s.wall(a.axis, side)))
		}
	}
	return err
}

// Solve sets u to the solution for the source f. It leaves f as it is, unless u is f.
// The fields may have any ghosts, which are left alone. A field that does not fit is
// an error on this rank alone, before anything is sent.
func (s *Solver[T]) Solve(u, f *decomp.Field[T]) error {
	if err := s.begin(u, f); err != nil {
		return err
	}
	defer s.queue.End()
	return s.queue.Do(0)
}

// Start is like Solve, but does not wait for the solve, which runs on a goroutine of
// its own. Until Wait or Test has seen the request end, f must not be written and u
// must not be used, and a call that would do so returns an error. The solver's own
// solves may, since they run one after another, in the order in which they started.
func (s *Solver[T]) Start(u, f *decomp.Field[T]) (Request, error) {
	if err := s.begin(u, f); err != nil {
		return Request{}, err
	}
	defer s.queue.End()
	started, err := s.queue.Start(0)
	s.backlog.add(Request(started), &s.queue.Dst[0], &s.queue.Src[0])
	return Request(started), err
}

// begin starts a call. If walls have values or a scale, it puts the corrected source
// in u, to be solved in place.
func (s *Solver[T]) begin(u, f *decomp.Field[T]) error {
	if err := access.Begin(s.queue.Operands, &s.signature, []*decomp.Field[T]{u}, []*decomp.Field[T]{f}); err != nil {
		return err
	}
	dst, src := &s.queue.Dst[0], &s.queue.Src[0]
	if s.correction.needed() {
		s.backlog.await(dst, src)
	}
	if c := &s.correction; c.needed() && s.grid.Space() == decomp.Device {
		s.onDevice.correct(dst, src, &c.walls, c.acting(make([]int, 0, len(c.walls))))
		*src = *dst
	} else if c.needed() {
		c.dst, c.src = dst, src
		access.Team(s.grid).Run(c)
		c.dst, c.src, *src = nil, nil, *dst
	}
	return nil
}

// Centres returns the coordinates along x, y and z at which the fields' values lie, by global
// index, whether in cells or on faces. The centres of stretched cells are midway between
// their faces for the SecondOrder scheme, and at s = (j+½)/n of the map for the Compact one.
func (s *Solver[T]) Centres() (coords [3][]float64) {
	for axis, points := range s.grid.Size() {
		coords[axis] = s.config.centres(decomp.Pencil(axis), points)
	}
	return coords
}

// Options returns how the solver moves data, with its choices filled in.
func (s *Solver[T]) Options() transpose.Options {
	return exchange.Convert[transpose.Method](s.queue.Runner.Options())
}

// Counters returns this rank's totals for the solver's exchanges.
func (s *Solver[T]) Counters() transpose.Counters {
	return transpose.Counters(s.queue.Runner.Counters())
}

// ScratchBytes returns the size of this rank's work arrays, buffers and tiles, and of its part of a Green's function.
func (s *Solver[T]) ScratchBytes() int { return s.queue.Runner.ScratchBytes() + s.greenBytes }

// String describes the solver and its choices. "passes=xy,z,yx" means three trips
// through memory, the second of which goes along z, divides and comes back.
func (s *Solver[T]) String() string {
	mesh := ""
	for _, axis := range axes {
		if s.config.OnFaces[axis] {
			mesh = cmp.Or(mesh, " faces=") + axis.String()
		}
	}
	if st := s.config.Stretch; !st.uniform() {
		mesh += fmt.Sprintf(" stretched=%v", st.Axis)
	}
	return fmt.Sprintf("%T, %v, scheme=%v bc=%v%s %v", T(0), s.grid.Layout(), s.config.Scheme, s.config.Boundaries, mesh, s.queue)
}

// Explain lists in words what a solve does, pass by pass. The text is for people, and may change.
func (s *Solver[T]) Explain() string { return s.queue.Plan.Explain() }

// Close frees the solver. It does not wait for other ranks, and may be repeated.
// Solves that have started go on.
func (s *Solver[T]) Close() error {
	if s != nil {
		s.queue.Guard.Close()
	}
	return nil
}

// A Request is a solve that has started. See [transpose.Request].
type Request = transpose.Request

// Workload returns a solve with the given configuration, for [transpose.Tune] to
// time on each process grid with each method.
func Workload[T decomp.Real](cfg Config) transpose.Workload {
	return func(g *decomp.Grid, opts transpose.Options) (func() error, error) {
		cfg := cfg
		cfg.Options = opts
		s, err := New[T](g, cfg)
		if err != nil {
			return nil, err
		}
		u, err := decomp.NewField[T](g, cfg.Pencil)
		if err != nil {
			return nil, err
		}
		return func() error { return s.Solve(u, u) }, nil
	}
}

// fail adds the package's name to an error, if there is one.
func fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("poisson: %w", err)
}
