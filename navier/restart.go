package navier

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fieldio"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
)

func (s *Solver[T]) header() *header {
	h := &header{
		version: formatVersion, nodes: s.grid.Size(), steps: s.steps, time: s.Time(),
		viscosity: s.config.Viscosity, timeStep: s.config.TimeStep, alpha: cmp.Or(s.config.Alpha, scheme.DefaultAlpha),
	}
	copy(h.magic[:], magic)
	for i, a := range s.mesh {
		h.ends[2*i], h.ends[2*i+1], h.length[i] = int(a.Ends[0]), int(a.Ends[1]), a.Extent()
	}
	h.addSections(&s.config, s.samples)
	return h
}

func (s *Solver[T]) items(h *header) []fieldio.Item {
	items := h.items()
	for _, f := range append(s.velocity[:], s.pressure) {
		items = append(items, fieldio.FieldWith(f, fieldio.Config{Precision: 64}))
	}
	return items
}

// Save writes a restart file, and replaces any file at path all at once. It refuses a
// flow that has blown up, finite or not, and then leaves the file as it was. It is
// collective, and returns the same error on every rank.
func (s *Solver[T]) Save(path string) error {
	if err := s.guard.Enter(); err != nil {
		return err
	}
	defer s.guard.Leave()
	if err := access.Group(s.grid).Agree("navier", s.claim(access.Readable)); err != nil {
		return err
	}
	speed, err := s.largestSpeed(measureSpeed)
	if err != nil {
		return err
	}
	if _, err := s.forgetReplacedFlow(); err != nil {
		return err
	}
	if err := s.checkNotBlownUp(speed); err != nil {
		return fmt.Errorf("navier: %q is not written, as %w", path, err)
	}
	return fail(fieldio.WriteItems(s.grid, path, s.items(s.header())...))
}

// SavedConfig returns the Config of the solver that wrote a restart file for g's size,
// less Overlap and Options. A solver that is made with it goes on as that one would,
// if it is given any [Force] again. Format 1 holds no Viscosity, TimeStep or Alpha, so
// those are zero, which [New] refuses.
//
// It is collective, and returns the same error on every rank.
func SavedConfig(g *decomp.Grid, path string) (Config, error) {
	h, err := readHeader(g, path)
	if err != nil {
		return Config{}, fail(err)
	}
	return h.config(), nil
}

// Restore sets the velocity, the pressure, the steps, the time and the statistics from a
// file that Save wrote. The size, lengths, boundaries and stretch must be the solver's. The
// process grid, the precision and the kind of memory may differ, and the solver keeps its own Config;
// [SavedConfig] gives the file's.
//
// It is collective, and returns the same error on every rank. A file that does not
// fit leaves the solver as it was. If there is none, the error matches [io/fs.ErrNotExist].
func (s *Solver[T]) Restore(path string) error {
	if err := s.guard.Enter(); err != nil {
		return err
	}
	defer s.guard.Leave()
	h, err := readHeader(s.grid, path)
	if err == nil {
		err = s.checkMesh(h, path)
	}
	if err != nil {
		return fail(err)
	}
	if err := fieldio.ReadItems(s.grid, path, s.items(h)...); err != nil {
		return fmt.Errorf("navier: cannot restart, as the file may be cut short or damaged: %w", err)
	}
	s.steps, s.origin, s.samples, s.doubled = h.steps, instant{}, h.samples, false
	if s.Time() != h.time { // the file's run had other time steps
		s.origin = instant{h.steps, h.time}
	}
	if err := s.run(recallWalls, access.Writable); err != nil {
		return err
	}
	s.speed, err = s.largestSpeed(sampleSpeed)
	return err
}

func (s *Solver[T]) checkMesh(h *header, path string) error {
	ours := s.header()
	if h.ends != ours.ends {
		return mismatch(path, "boundaries", h.config().Boundaries, s.config.Boundaries)
	}
	for i, length := range ours.length {
		if !(math.Abs(h.length[i]-length) <= 1e-12*length) { // π may have been typed another way
			return mismatch(path, "lengths", h.length, ours.length)
		}
	}
	if a, b := h.config().Stretch, ours.config().Stretch; a.Axis != b.Axis || a.Map != b.Map || math.Abs(a.Beta-b.Beta) > 1e-12*b.Beta {
		return mismatch(path, "stretch", a.text(), b.text())
	}
	return nil
}
