package navier

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/schedule"
)

// Diagnostics sum up a flow. ⟨·⟩ is the mean over the box by the trapezoid rule, so a
// node counts half for each wall that it is on, and along a stretched axis in proportion to the
// local spacing. It is a plain value, which goroutines may share.
type Diagnostics struct {
	// Energy is ⟨u·u⟩/2, and Enstrophy is ⟨ω·ω⟩/2 for the vorticity ω.
	Energy, Enstrophy float64
	// Dissipation is 2ν⟨S:S⟩ for the rate of strain S.
	Dissipation float64
	// LaplacianDissipation is −ν⟨u·∇²u⟩, the rate at which the scheme loses energy.
	// It exceeds Dissipation where the mesh is too coarse for the flow.
	LaplacianDissipation float64
	// MaxDivergence is the largest |∇·u| of any cell. After a step it is rounding error.
	MaxDivergence float64
}

// A tally holds weighted sums over nodes, and the largest divergence.
type tally [tallied]float64

const (
	squaredSpeed = iota
	squaredVorticity
	squaredStrain
	velocityTimesLaplacian
	largestDivergence
	tallied
)

// A tallyTerm adds factor times a reduction's sum to one of a tally's.
type tallyTerm struct {
	*schedule.Reduction
	quantity int
	factor   float64
}

// Diagnostics is collective, and gives every rank the same result. If the flow has
// blown up, so that they are not finite, it returns them with an error.
func (s *Solver[T]) Diagnostics() (Diagnostics, error) {
	if err := s.guard.Enter(); err != nil {
		return Diagnostics{}, err
	}
	defer s.guard.Leave()
	if err := s.run(diagnose, access.Readable); err != nil {
		return Diagnostics{}, err
	}
	all := tally{largestDivergence: slices.Max(s.found.divergence.Results)}
	for _, term := range s.found.tally {
		all[term.quantity] += term.factor * floats.Sum(term.Results)
	}
	c, sums, largest := s.ranks, all[:largestDivergence], all[largestDivergence:]
	if err := comm.Allreduce(c, sums, sums, comm.Sum); err != nil {
		return Diagnostics{}, err
	}
	if err := comm.Allreduce(c, largest, largest, comm.Max); err != nil {
		return Diagnostics{}, err
	}
	n, viscosity := float64(decomp.Box{Hi: s.mesh.staggered(3)}.Len()), s.config.Viscosity
	d := Diagnostics{
		Energy: all[squaredSpeed] / n / 2, Enstrophy: all[squaredVorticity] / n / 2,
		Dissipation:          2 * viscosity * all[squaredStrain] / n,
		LaplacianDissipation: -viscosity * all[velocityTimesLaplacian] / n,
		MaxDivergence:        all[largestDivergence],
	}
	if !finite(d.Energy + d.Enstrophy + d.Dissipation + d.LaplacianDissipation + d.MaxDivergence) {
		return d, fail(s.notFinite())
	}
	return d, nil
}

func (w *writer[T]) diagnose() {
	// sum integrates factor·(a + sign·b)², or factor·a if there is no b.
	sum := func(quantity int, factor, sign float64, ab ...schedule.ArrayID) {
		r := &schedule.Reduction{Quantity: schedule.SquaredTotal, Sign: sign, Weights: w.metric.weights}
		if len(ab) == 1 {
			r.Quantity = schedule.Total
		}
		w.Reduce(r, ab...)
		w.found.tally = append(w.found.tally, tallyTerm{r, quantity, factor})
	}
	// Entry [i][j] of the velocity's gradient travels until it meets [j][i].
	var slope [3]vector
	u := w.u
	for j := range z + 1 {
		for i := x; i <= z && j > x; i++ {
			u[i] = w.Transpose(u[i], j)
			for along := x; along < j && i >= j; along++ {
				slope[i][along] = w.Transpose(slope[i][along], j)
			}
		}
		var viscous schedule.ArrayID
		for i := range z + 1 {
			slope[i][j] = w.Compact(1, w.operator(scheme.Derivative, j, i == j), u[i], 0)
			viscous = w.Product(1, w.secondDerivative(1, i, j, u[i], slope[i][j], 0), u[i], viscous)
		}
		sum(squaredSpeed, 1, 0, u[j], u[j])
		sum(velocityTimesLaplacian, 1, 0, viscous)
		sum(squaredStrain, 1, 0, slope[j][j], slope[j][j])
		for i := range j {
			sum(squaredStrain, 0.5, 1, slope[i][j], slope[j][i])
			sum(squaredVorticity, 1, -1, slope[i][j], slope[j][i])
		}
	}
	w.found.divergence = schedule.Reduction{Quantity: schedule.LargestSize, Weights: everyNthRow(w.mesh.staggered(3), 1)}
	w.Reduce(&w.found.divergence, w.divergence(0, func(decomp.Pencil) {}))
}
