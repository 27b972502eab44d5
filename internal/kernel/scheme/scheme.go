// Package scheme writes the equations of sixth-order compact finite differences
// on one line (Lele, J. Comput. Phys. 103, 1992), with the end conditions of
// Laizet and Lamballais (J. Comput. Phys. 228, 2009).
package scheme

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pencilfft/pencil/internal/enum"
)

// A Boundary is the condition at one end of an axis.
type Boundary int

// The boundaries.
const (
	Periodic Boundary = iota
	FreeSlip
	NoSlip
)

// Boundaries are their names.
var Boundaries = enum.Names[Boundary]{Package: "compact", Noun: "a boundary", Words: []string{"periodic", "freeslip", "noslip"}}

// String returns "periodic", "freeslip" or "noslip".
func (b Boundary) String() string { return Boundaries.String(b) }

// Ends converts a pair of compact.Boundary.
func Ends[B ~int](ends [2]B) [2]Boundary { return [2]Boundary{Boundary(ends[0]), Boundary(ends[1])} }

// An Axis is a line of nodes with cells between them, all evenly spaced in the coordinate of its map.
type Axis struct {
	Nodes  int
	Length float64 // zero means 2π
	Ends   [2]Boundary
	Alpha  float64 // of interpolation; zero means DefaultAlpha
	Map    Map
	Beta   float64 // of the map
}

// Periodic reports whether the axis has no walls.
func (a Axis) Periodic() bool { return a.Ends[0] == Periodic }

// HasNoSlip reports whether either end is a no-slip wall.
func (a Axis) HasNoSlip() bool { return a.Ends[0] == NoSlip || a.Ends[1] == NoSlip }

// Cells returns the number of cells.
func (a Axis) Cells() int {
	if a.Periodic() {
		return a.Nodes
	}
	return a.Nodes - 1
}

// Extent returns the length, with the default filled in.
func (a Axis) Extent() float64 { return cmp.Or(a.Length, 2*math.Pi) }

// Spacing returns the mean distance between nodes.
func (a Axis) Spacing() float64 { return a.Extent() / float64(a.Cells()) }

// With fewer nodes, the one-sided second derivative is singular.
const fewestNoSlipNodes = 5

// Check returns an error, without a package's name, unless the axis has equations.
func (a Axis) Check() error {
	if err := cmp.Or(Boundaries.Check(a.Ends[0]), Boundaries.Check(a.Ends[1])); err != nil {
		return err
	}
	switch {
	case !(a.Length >= 0) || math.IsInf(a.Length, 0):
		return fmt.Errorf("the length is %v; give a positive, finite one", a.Length)
	case !(a.Alpha >= 0 && a.Alpha < 0.5):
		return fmt.Errorf("alpha is %v; give one between 0 and 0.5, or 0 for %v", a.Alpha, DefaultAlpha)
	case a.Periodic() != (a.Ends[1] == Periodic):
		return fmt.Errorf("the ends are %v and %v; make both periodic, or both walls", a.Ends[0], a.Ends[1])
	case a.HasNoSlip() && a.Nodes < fewestNoSlipNodes:
		return fmt.Errorf("a no-slip wall needs at least %d nodes, but there are %d", fewestNoSlipNodes, a.Nodes)
	case a.Cells() < 1:
		return fmt.Errorf("two walls need at least 2 nodes, but there is %d; a flat axis is periodic", a.Nodes)
	}
	return a.checkMap()
}

// CheckWeight returns an error unless numbers of that many bytes can hold a weight in a
// program, with room to spare for the values that it multiplies.
func CheckWeight(name string, weight float64, realBytes int) error {
	largest, advice := 1e290, "use other units"
	if realBytes == 4 {
		largest, advice = 1e30, "use float64, or other units"
	}
	if weight > largest || weight < 1/largest {
		return fmt.Errorf("%s is %.1e, which float%d cannot work with; %s", name, weight, 8*realBytes, advice)
	}
	return nil
}

// CheckPrecision returns an error unless numbers of that many bytes can carry the
// operator along an axis that passes Check.
func (op Operator) CheckPrecision(a Axis, realBytes int) error {
	if op.order > 0 {
		name := [...]string{1: "one over the spacing", 2: "one over the spacing's square"}[op.order]
		h, power := a.SpacingRange(), -float64(op.order)
		return cmp.Or(CheckWeight(name, math.Pow(h[0], power), realBytes), CheckWeight(name, math.Pow(h[1], power), realBytes))
	}
	// Interpolation magnifies the rounding errors of the shortest wave by 1/(1 − 2α).
	largest := 0.499999999
	if realBytes == 4 {
		largest = 0.499
	}
	if a.Alpha > largest {
		return fmt.Errorf("alpha is %v, but so near 0.5 float%d keeps too few digits; give at most %v", a.Alpha, 8*realBytes, largest)
	}
	return nil
}

// An Operator is a compact scheme.
type Operator struct {
	// FromCells and ToCells say where the source and the result lie, if not on nodes.
	FromCells, ToCells bool

	order int     // of the derivative
	alpha float64 // the weight of a result's two neighbours
	// weights are those of the nearest points above the result, and centre that of
	// the point at it. The points below mirror them.
	weights []float64
	centre  float64
	// closure holds the equations next to a no-slip wall, if they are one-sided.
	closure []oneSided
	// metricSlope makes the operator a mere product with the map's G′.
	metricSlope bool
}

// A oneSided equation has weights that start at the wall.
type oneSided struct {
	outward, inward float64
	weights         []float64
}

// DefaultAlpha keeps more of the short waves than the textbook 3/10 does.
const DefaultAlpha = 0.49

// The operators.
var (
	Derivative = Operator{
		order: 1, alpha: 1. / 3, weights: []float64{7. / 9, 1. / 36},
		closure: []oneSided{{0, 2, []float64{-2.5, 2, 0.5}}, {0.25, 0.25, []float64{-0.75, 0, 0.75}}},
	}
	// On a stretched axis the second derivative is this, plus MetricSlope of the Derivative.
	SecondDerivative = Operator{
		order: 2, alpha: 2. / 11, weights: []float64{12. / 11, 3. / 44}, centre: -2 * (12./11 + 3./44),
		closure: []oneSided{{0, 11, []float64{13, -27, 15, -1}}, {0.1, 0.1, []float64{1.2, -2.4, 1.2}}},
	}
	DerivativeToCells  = Operator{ToCells: true, order: 1, alpha: 9. / 62, weights: []float64{63. / 62, 17. / 186}}
	InterpolateToCells = Operator{ToCells: true} // its weights follow from the axis's Alpha
	DerivativeToNodes  = DerivativeToCells.reversed()
	InterpolateToNodes = InterpolateToCells.reversed()
	MetricSlope        = Operator{metricSlope: true}
)

// Pointwise reports whether the operator only multiplies each point by a number.
func (op Operator) Pointwise() bool { return op.metricSlope }

func (op Operator) reversed() Operator {
	op.FromCells, op.ToCells = op.ToCells, op.FromCells
	return op
}
