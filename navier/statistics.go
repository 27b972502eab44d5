package navier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/schedule"
)

// Statistics are means over the planes of constant y, and over samples of the flow.
// A profile has a value for each node along y. The slices are the caller's own.
type Statistics struct {
	Samples int
	// Y holds the nodes' coordinates. The Weights add up to one, and take a profile to its mean over the box.
	Y, Weights []float64
	Velocity   [3][]float64
	// Stress[i][j] is the Reynolds stress: the mean of ui·uj, less the product of their means.
	Stress [3][3][]float64
	// Pressure has a value for each cell along y, and CellY holds their coordinates.
	CellY, Pressure []float64

	// WallShear is the mean stress along x that the fluid puts on the low and the high wall of y.
	WallShear [2]float64
	// FrictionVelocity is the root of the mean size of the shear on the no-slip walls of y.
	FrictionVelocity float64
	// ReTau is that times h/ν, where h is half the distance between two such walls, or the whole depth over one.
	ReTau float64
}

// moments holds means or sums, for each y: of u, v and w, then of the products, and of the pressure.
type moments []float64

// products are in the order of [schedule.Moments].
var products = [...][2]int{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}}

const (
	firstProduct   = 3
	pressureMoment = firstProduct + len(products)
	momentsPerNode = pressureMoment + 1
)

// samples are the sums behind the means in time.
type samples struct {
	count  int
	weight float64 // the sum of their time steps
	sums   moments
}

// Sample adds the present flow to the [Solver.Statistics], weighted by the time step. Call it
// after every step, or every few. It is collective, and refuses a flow that is no longer finite.
func (s *Solver[T]) Sample() error {
	if err := s.guard.Enter(); err != nil {
		return err
	}
	defer s.guard.Leave()
	means, err := s.planeMeans()
	if err != nil {
		return err
	}
	if s.samples.count == 0 {
		s.samples.sums = make(moments, len(means))
	}
	floats.AddScaled(s.samples.sums, s.config.TimeStep, means)
	s.samples.count++
	s.samples.weight += s.config.TimeStep
	return nil
}

// ResetStatistics forgets the samples. Every rank must call it.
func (s *Solver[T]) ResetStatistics() { s.samples = samples{} }

// Statistics returns the means of the samples so far, including those before a restart.
// With none, it is the zero value. It is the same on every rank, and is not collective.
func (s *Solver[T]) Statistics() Statistics {
	if s.samples.count == 0 {
		return Statistics{}
	}
	return s.statistics(s.samples)
}

// PlaneMeans returns the statistics of the present flow alone, and takes no sample. It is
// collective, and gives every rank the same result. A flow that is no longer finite is an error.
func (s *Solver[T]) PlaneMeans() (Statistics, error) {
	if err := s.guard.Enter(); err != nil {
		return Statistics{}, err
	}
	defer s.guard.Leave()
	means, err := s.planeMeans()
	if err != nil {
		return Statistics{}, err
	}
	return s.statistics(samples{1, 1, means}), nil
}

// planeMeans is collective, and needs the guard entered.
func (s *Solver[T]) planeMeans() (moments, error) {
	if err := s.run(measureMeans, access.Readable); err != nil {
		return nil, err
	}
	sums := make(moments, momentsPerNode*s.mesh[y].Nodes)
	for j := range s.mesh[y].Nodes {
		copy(sums[momentsPerNode*j:], s.found.moments.Results[pressureMoment*j:][:pressureMoment])
	}
	for j, sum := range s.found.pressure.Results {
		sums[momentsPerNode*j+pressureMoment] = sum
	}
	if err := comm.Allreduce(s.ranks, sums, sums, comm.Sum); err != nil {
		return nil, err
	}
	floats.Scale(1/float64(s.mesh[x].Cells()*s.mesh[z].Cells()), sums)
	if !finite(floats.Sum(sums)) {
		return nil, fail(s.notFinite())
	}
	return sums, nil
}

// sumPlanes integrates a rank's part of each plane of constant y.
func (w *writer[T]) sumPlanes() {
	overPlanes := func(q schedule.Quantity, weights [3][]float64) schedule.Reduction {
		weights[y] = slices.Repeat([]float64{1}, len(weights[y]))
		return schedule.Reduction{Quantity: q, Weights: weights, ByY: true}
	}
	w.found.moments, w.found.pressure = overPlanes(schedule.Moments, w.metric.weights), overPlanes(schedule.Total, w.metric.cellWeights)
	w.Reduce(&w.found.moments, w.u[:]...)
	w.Reduce(&w.found.pressure, w.p)
}

func (s *Solver[T]) statistics(of samples) Statistics {
	axis := s.mesh[y]
	mean := func(moment, j int) float64 { return of.sums[momentsPerNode*j+moment] / of.weight }
	st := Statistics{Samples: of.count, Y: coordinates(axis, axis.Nodes, 0), CellY: coordinates(axis, axis.Cells(), 0.5)}
	for j := range axis.Nodes {
		st.Weights = append(st.Weights, s.metric.weights[y][j]/float64(axis.Cells()))
		for i := range st.Velocity {
			st.Velocity[i] = append(st.Velocity[i], mean(i, j))
		}
		for n, pair := range products {
			a, b := pair[0], pair[1]
			stress := mean(firstProduct+n, j) - mean(a, j)*mean(b, j)
			if a == b {
				stress = max(stress, 0) // which rounding could undercut
			} else {
				st.Stress[b][a] = append(st.Stress[b][a], stress)
			}
			st.Stress[a][b] = append(st.Stress[a][b], stress)
		}
	}
	for j := range axis.Cells() {
		st.Pressure = append(st.Pressure, mean(pressureMoment, j))
	}
	if viscosity := s.config.Viscosity; axis.HasNoSlip() && viscosity > 0 {
		st.addShear(axis, viscosity)
	}
	return st
}

// addShear differentiates the mean of u as the solver does.
func (st *Statistics) addShear(axis scheme.Axis, viscosity float64) {
	n := axis.Nodes
	matrix, slope := mat.NewTridiag(n, nil, nil, nil), mat.NewVecDense(n, nil)
	bands := matrix.RawTridiagonal()
	for j, e := range scheme.Derivative.Equations(axis, false) {
		if bands.D[j] = e.Diagonal; j > 0 {
			bands.DL[j-1] = e.Below
		}
		if j < n-1 {
			bands.DU[j] = e.Above
		}
		for _, term := range e.Terms {
			slope.SetVec(j, slope.AtVec(j)+term.Weight*st.Velocity[x][term.Element])
		}
	}
	_ = matrix.SolveVecTo(slope, false, slope) // a scheme is never singular
	walls, sum := 0.0, 0.0
	for end, inward := range [2]float64{slope.AtVec(0), -slope.AtVec(n - 1)} {
		if axis.Ends[end] == scheme.NoSlip {
			st.WallShear[end] = viscosity * inward
			walls, sum = walls+1, sum+math.Abs(st.WallShear[end])
		}
	}
	st.FrictionVelocity = math.Sqrt(sum / walls)
	st.ReTau = st.FrictionVelocity * axis.Extent() / walls / viscosity
}
