package navier

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A stage of the Runge-Kutta scheme weighs its own rate of change and the one before.
type stage struct{ current, previous float64 }

var stages = [...]stage{{8. / 15, 0}, {5. / 12, -17. / 60}, {3. / 4, -5. / 12}}

// fraction returns the part of the time step that the stage covers.
func (st stage) fraction() float64 { return st.current + st.previous }

// Components are numbered as the axes that they point along.
const x, y, z = decomp.X, decomp.Y, decomp.Z

// outward is the order in which the velocity leaves X pencils. Every term along z
// needs w, so that goes first.
var outward = [...]decomp.Pencil{z, x, y}

// A writer writes one of a solver's lists. It orders the operations so that, as far as the
// equations allow, each trip through memory runs while a transpose is in flight.
type writer[T decomp.Real] struct {
	*schedule.List
	*Solver[T]
	// slabs says that X and Y pencils coincide, so that only the transposes to and from Z take time.
	slabs bool

	u, f vector // the velocity, and the caller's force if there is one
	p    schedule.ArrayID
	// inY and inZ are copies of the velocity for the next rates.
	inY, inZ vector
}

// A vector is an array for each component.
type vector [3]schedule.ArrayID

// The solver's lists. recallWalls finds from the pressure what a step leaves behind for no-slip walls.
const (
	takeStep = iota
	diagnose
	recallWalls
	measureBulk
	measureCFL
	measureMeans
	sampleSpeed
	measureSpeed
	forgetFlow
)

// newWriter starts a list for a process grid. It takes the velocity's components, the pressure, and any force's components.
func (s *Solver[T]) newWriter(name string, procs [2]int) *writer[T] {
	w := &writer[T]{List: schedule.NewList(name), Solver: s, slabs: procs[0] == 1}
	onNodes := schedule.Shape{Size: s.mesh.staggered(0), Real: true}
	for i, name := range [...]string{"u", "v", "w"} {
		w.u[i] = w.Field(name, onNodes, x)
	}
	w.p = w.Field("the pressure", schedule.Shape{Size: s.mesh.staggered(3), Real: true}, z)
	if s.force != nil {
		w.f = vector{w.Field("the force", onNodes, x), w.Field("the force", onNodes, x), w.Field("the force", onNodes, x)}
	}
	return w
}

// stepList returns the list takeStep, and finds the walls that the others use too.
func (s *Solver[T]) stepList(procs [2]int) *schedule.List {
	for i := range s.walls {
		s.walls[i] = newWalls(&s.mesh, &s.config.WallVelocity, decomp.Pencil(i))
	}
	w := s.newWriter("a time step", procs)
	w.step()
	return w.List
}

// lists returns all the solver's lists.
func (s *Solver[T]) lists(procs [2]int) []*schedule.List {
	lists := []*schedule.List{s.stepList(procs)}
	begin := func(name string) *writer[T] {
		w := s.newWriter(name, procs)
		lists = append(lists, w.List)
		return w
	}
	begin("the diagnostics").diagnose()
	if w := begin("a restart"); s.mesh.hasNoSlip() {
		w.gradient(func(i decomp.Pencil, g schedule.ArrayID) { w.rememberWalls(i, 1/stages[len(stages)-1].fraction(), g) }, func(...decomp.Pencil) {})
	}
	begin("the flow rate").sumBulk()
	begin("the CFL number").findCFL()
	begin("the means over planes").sumPlanes()
	begin("a sample of the speed").findSpeed(&s.found.sampledSpeed, sampleStride)
	begin("the largest speed").findSpeed(&s.found.speed, 1)
	begin("forgetting a flow").forget()
	return lists
}

// pressureScale takes the pressure to the potential whose gradient a projection
// subtracts. It is the last stage's, so that a step leaves the true pressure.
func (s *Solver[T]) pressureScale() float64 {
	return stages[len(stages)-1].fraction() * s.config.TimeStep
}

// step has the time step only in varying sums and in functions, so that it can change.
func (w *writer[T]) step() {
	var previous vector
	s, elapsed := w.Solver, 0.0
	w.shiftBulk()
	for n, st := range stages {
		if start := elapsed; s.force != nil { // with no transpose in flight, so that the force may communicate or fail
			w.Call(func() error { return s.evaluateForce(start) }, w.f[x])
		}
		if n == 0 || s.force != nil {
			w.depart(outward[:]...)
		}
		last := n == len(stages)-1
		near, far := w.rates()
		divergence := w.divergence(far[y], func(i decomp.Pencil) {
			rate := w.Sum(1, near[i], 1, far[i], 1, w.f[i])
			w.VaryingSum(func() [3]float64 {
				return [3]float64{st.current * s.config.TimeStep, st.previous * s.config.TimeStep, 1}
			}, rate, previous[i], w.u[i])
			w.Into(w.u[i])
			if i == x {
				w.addGradient(st)
			}
			w.imposeWalls(i, st)
			if i == x && !last { // a projection leaves the mean of each periodic line as it is
				w.sumBulk()
			}
			previous[i] = rate
		})
		w.VaryingSum(func() [3]float64 { return [3]float64{1 / s.pressureScale()} }, divergence, 0, 0)
		w.Into(w.p)
		w.Call(func() error {
			if err := s.poisson.Solve(s.pressure, s.pressure); err != nil || last {
				return err
			}
			return s.findShift()
		}, w.p)
		w.gradient(func(i decomp.Pencil, g schedule.ArrayID) {
			w.rememberWalls(i, 1/st.fraction(), g)
			w.VaryingSum(func() [3]float64 { return [3]float64{1, -s.pressureScale()} }, w.u[i], g, 0)
			w.Into(w.u[i])
			if i == x && !last {
				w.shiftBulk()
			}
		}, func(components ...decomp.Pencil) {
			if !last && s.force == nil {
				w.depart(components...)
			}
		})
		elapsed += st.fraction()
	}
}

// depart starts components of the velocity on their first transpose.
func (w *writer[T]) depart(components ...decomp.Pencil) {
	for _, i := range components {
		if w.inY[i] = w.Transpose(w.u[i], y); w.slabs {
			w.inZ[i] = w.Transpose(w.inY[i], z)
		}
	}
}

// rates returns the velocity's rate of change without the pressure, as two parts
// in X pencils. The far one has been through transposes, and may be on its way still.
func (w *writer[T]) rates() (near, far vector) {
	// One component at a time, so that each travels while the next is solved.
	alongZ := func(components ...decomp.Pencil) {
		for _, i := range components {
			far[i] = w.Transpose(w.terms(i, z, w.inZ, 0), y)
		}
	}
	if w.slabs {
		alongZ(z) // which keeps the network busy through the long passes along x and y
	}
	for i := range z + 1 {
		near[i] = w.terms(i, x, w.u, 0)
	}
	if w.slabs {
		for i := range z + 1 {
			near[i] = w.Transpose(w.terms(i, y, w.inY, w.Transpose(near[i], y)), x)
		}
		alongZ(x, y)
		return near, vector{w.Transpose(far[x], x), w.Transpose(far[y], x), w.Transpose(far[z], x)}
	}
	for _, i := range outward {
		w.inZ[i] = w.Transpose(w.inY[i], z)
	}
	alongY := vector{w.terms(x, y, w.inY, 0), w.terms(y, y, w.inY, 0), w.terms(z, y, w.inY, 0)}
	alongZ(x, y, z)
	for i := range far {
		far[i] = w.Transpose(w.Sum(1, far[i], 1, alongY[i], 0, 0), x)
	}
	return near, far
}

// terms returns plus − ½(∂(ui·uj) + uj·∂ui) + ν·∂²ui along j, for a velocity u in that pencil.
// Across a wall of j, only uj is odd.
func (w *writer[T]) terms(i, j decomp.Pencil, u vector, plus schedule.ArrayID) schedule.ArrayID {
	sum := w.Compact(-0.5, w.operator(scheme.Derivative, j, i != j), w.Product(1, u[i], u[j], 0), plus)
	slope := w.Compact(1, w.operator(scheme.Derivative, j, i == j), u[i], 0)
	return w.secondDerivative(w.config.Viscosity, i, j, u[i], slope, w.Product(-0.5, slope, u[j], sum))
}

// secondDerivative returns plus + factor·∂²ui along j. A stretched axis needs the slope ∂ui too.
func (w *writer[T]) secondDerivative(factor float64, i, j decomp.Pencil, ui, slope, plus schedule.ArrayID) schedule.ArrayID {
	if w.mesh[j].Map != scheme.Uniform {
		plus = w.Compact(factor, w.operator(scheme.MetricSlope, j, false), slope, plus)
	}
	return w.Compact(factor, w.operator(scheme.SecondDerivative, j, i == j), ui, plus)
}

func (w *writer[T]) operator(op scheme.Operator, axis decomp.Pencil, odd bool) schedule.Operator {
	return schedule.Operator{Operator: op, Axis: w.mesh[axis], Odd: odd}
}
