package navier

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/poisson"
	"github.com/pencilfft/pencil/transpose"
)

// Config describes a flow. TimeStep is required. All ranks must give the same.
type Config struct {
	// Length is the box's extent along x, y and z. Zero means 2π.
	Length [3]float64
	// Boundaries holds the low and the high end of x, y and z.
	Boundaries [3][2]compact.Boundary
	// WallVelocity holds u, v and w for each of those ends. Only a NoSlip wall may move, and only along itself.
	WallVelocity [3][2][3]float64
	Stretch      Stretch
	Drive        Drive
	// Viscosity is kinematic: 1/Re for a flow of unit speed and size.
	Viscosity float64
	// TimeStep holds until [Solver.SetTimeStep] changes it.
	TimeStep float64
	// Alpha is as in [compact.Config].
	Alpha float64

	// Overlap lets one field's transpose run while another's lines are solved. It
	// pays between nodes, and does not change the results.
	Overlap bool
	Options transpose.Options
}

// A Stretch spaces one axis unevenly, as in [compact.Config]. The axis needs walls.
// The zero value leaves the mesh uniform.
type Stretch struct {
	Axis decomp.Pencil
	Map  compact.Map
	Beta float64
}

func (st Stretch) text() string {
	if st.Map == compact.Uniform {
		return "none"
	}
	return fmt.Sprintf("%v along %v with beta %v", st.Map, st.Axis, st.Beta)
}

// A mesh is the three axes.
type mesh [3]scheme.Axis

func (cfg *Config) mesh(nodes [3]int) (m mesh) {
	for i := range m {
		m[i] = scheme.Axis{Nodes: nodes[i], Length: cfg.Length[i], Ends: scheme.Ends(cfg.Boundaries[i]), Alpha: cfg.Alpha}
		if st := cfg.Stretch; st.Axis == decomp.Pencil(i) {
			m[i].Map, m[i].Beta = scheme.Map(st.Map), st.Beta
		}
	}
	return m
}

// staggered returns the size of a field that is on cells along so many axes, from x on.
func (m mesh) staggered(axes int) (size [3]int) {
	for i, a := range m {
		if size[i] = a.Nodes; i < axes {
			size[i] = a.Cells()
		}
	}
	return size
}

func (m mesh) hasNoSlip() bool { return m[x].HasNoSlip() || m[y].HasNoSlip() || m[z].HasNoSlip() }

func (m mesh) check() error {
	for i, axis := range m {
		if err := axis.Check(); err != nil {
			return fmt.Errorf("along %v: %w", decomp.Pencil(i), err)
		}
	}
	return nil
}

// checkFlow returns what is wrong with the equations, on so many nodes.
func (cfg *Config) checkFlow(nodes [3]int) error {
	switch {
	case !(cfg.TimeStep > 0) || math.IsInf(cfg.TimeStep, 0):
		return fmt.Errorf("the time step is %v; give a positive, finite one", cfg.TimeStep)
	case !(cfg.Viscosity >= 0) || math.IsInf(cfg.Viscosity, 0):
		return fmt.Errorf("the viscosity is %v; give a finite one that is not negative", cfg.Viscosity)
	case cfg.Stretch.Axis < x || cfg.Stretch.Axis > z:
		return fmt.Errorf("the stretched axis is %v; use X, Y or Z", cfg.Stretch.Axis)
	}
	m := cfg.mesh(nodes)
	return cmp.Or(m.check(), cfg.checkWalls(), cfg.Drive.check(m))
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// checkPrecision returns an error unless numbers of that many bytes can carry a flow that passes checkFlow.
func (cfg *Config) checkPrecision(nodes [3]int, realBytes int) error {
	for i, axis := range cfg.mesh(nodes) {
		h := axis.SpacingRange()
		err := cmp.Or(
			scheme.SecondDerivative.CheckPrecision(axis, realBytes), scheme.InterpolateToCells.CheckPrecision(axis, realBytes),
			scheme.CheckWeight("the time step over the spacing", cfg.TimeStep/h[0], realBytes),
			scheme.CheckWeight("the time step times the spacing", cfg.TimeStep*h[0], realBytes))
		if err != nil {
			return fmt.Errorf("along %v: %w", decomp.Pencil(i), err)
		}
	}
	return nil
}

func (cfg *Config) check(g *decomp.Grid, realBytes int) error {
	return cmp.Or(cfg.checkFlow(g.Size()), cfg.checkPrecision(g.Size(), realBytes))
}

// pressureProblem is in Z pencils, where the divergence ends and the gradient starts.
func (cfg *Config) pressureProblem() poisson.Config {
	problem := poisson.Config{Scheme: poisson.Compact, Length: cfg.Length, Alpha: cfg.Alpha, Pencil: decomp.Z, Options: cfg.Options}
	problem.Stretch = poisson.Stretch{Axis: cfg.Stretch.Axis, Map: poisson.Map(cfg.Stretch.Map), Beta: cfg.Stretch.Beta}
	for i, ends := range cfg.Boundaries {
		if ends[0] != compact.Periodic {
			problem.Boundaries[i] = poisson.Ends{poisson.Neumann, poisson.Neumann}
		}
	}
	return problem
}
