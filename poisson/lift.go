package poisson

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/pencilfft/pencil/decomp"
)

// A lift moves a wall's values into the source, which leaves a problem whose wall
// values are zero. Cell first+i of each line that meets the wall gains weights[i]
// times that line's value.
type lift struct {
	first   int
	weights []float64
}

// lift returns the lift of one wall of an axis of n cells.
func (cfg *Config) lift(axis decomp.Pencil, side Side, n int) lift {
	ends := cfg.Boundaries[axis]
	if cfg.Scheme == Spectral {
		return lift{weights: spectralLift(ends, side, n, cfg.length(axis))}
	}
	// Only the cell at the wall sees the ghost cell beyond it.
	cell := int(side) * (n - 1)
	width := cfg.widths(axis, n, 1)[cell]
	if ends[side] == Dirichlet {
		return lift{cell, []float64{-2 / (width * width)}}
	}
	return lift{cell, []float64{side.inward() / width}}
}

// inward is the direction along the axis from a wall into the box.
func (s Side) inward() float64 { return float64(1 - 2*s) }

// spectralLift rests on the polynomial φ of least degree that meets this wall's
// condition with the value 1, and the other wall's with 0. For a value g, u − g·φ
// has zero wall values and suits the spectral second derivative D, so
// u″ = D(u − g·φ) + g·φ″. The weights are Dφ − φ″.
func spectralLift(ends Ends, side Side, n int, length float64) []float64 {
	// In units of length, at a distance d from the wall, φ = c[0] + c[1]·d + c[2]·d².
	c, factor := [3]float64{1, 0, 0}, 1/(length*length)
	switch own, other := ends[side], ends[1-side]; {
	case own == Dirichlet && other == Dirichlet:
		c[1] = -1
	case own == Neumann && other == Dirichlet:
		c, factor = [3]float64{-1, 1, 0}, side.inward()/length
	case own == Neumann:
		c, factor = [3]float64{0, 1, -0.5}, side.inward()/length
	}
	second := secondDerivative(ends, tabulate(n, func(i int) float64 {
		d := math.Abs(float64(side) - (float64(i)+0.5)/float64(n))
		return c[0] + d*(c[1]+d*c[2])
	}))
	return tabulate(n, func(i int) float64 { return (second[i] - 2*c[2]) * factor })
}

// secondDerivative is the spectral scheme's, on a line of length 1. Mirrored in
// its walls, any such line repeats after four lengths.
func secondDerivative(ends Ends, line []float64) []float64 {
	n := len(line)
	period := make([]float64, 4*n)
	copy(period, line)
	for wall, condition := range [3]Boundary{ends[High], ends[Low], ends[High]} {
		parity := 1.0
		if condition == Dirichlet {
			parity = -1
		}
		at := (wall + 1) * n
		for i := range n {
			period[at+i] = parity * period[at-1-i]
		}
	}
	transform := fourier.NewFFT(len(period))
	modes := transform.Coefficients(nil, period)
	for m := range modes {
		k := math.Pi * float64(m) / 2
		modes[m] *= complex(-k*k/float64(len(period)), 0)
	}
	return transform.Sequence(period, modes)[:n]
}
