package poisson

import (
	"cmp"
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A spectrum says where a solve's modes lie while they are divided.
type spectrum struct {
	decomp.Layout
	axis decomp.Pencil // of its pencil
}

func (s spectrum) box(rank int) decomp.Box { return s.Box(s.axis, rank) }

// list returns the operations that solve p for fields in a pencil, and the process grid of their Z pencils if that differs.
func (p *problem) list(l decomp.Layout, from decomp.Pencil) (_ *schedule.List, zProcs [2]int, _ spectrum) {
	axes := p.axes(from)
	transform := schedule.Transform3D{Points: schedule.Shape{Size: l.Size, Real: true}, Axes: axes, Scale: p.scale}
	_, shapes := transform.Along()
	zProcs = transform.ZProcs(l.Procs)
	modes := spectrum{decomp.Layout{Size: shapes[len(axes)].Size, Procs: l.Procs}, axes[len(axes)-1].Axis}
	if modes.axis == decomp.Z {
		modes.Procs = cmp.Or(zProcs, l.Procs)
	}
	return transform.RoundTrip(lineSolver{p, modes.axis}), zProcs, modes
}

// axes orders the axes. It keeps x and y together, since they can share a trip
// through memory, but a stretched axis must wait for both the others' transforms.
func (p *problem) axes(from decomp.Pencil) []schedule.AxisTransform {
	order := [3][]decomp.Pencil{
		{decomp.X, decomp.Y, decomp.Z},
		{decomp.Y, decomp.X, decomp.Z},
		{decomp.Z, decomp.Y, decomp.X},
	}[from]
	var steps []schedule.AxisTransform
	if p.stretched != nil {
		last := p.stretched.axis
		order = append(slices.DeleteFunc(order, func(axis decomp.Pencil) bool { return axis == last }), last)
		if last == from {
			steps = append(steps, schedule.AxisTransform{Axis: from, Kind: kernel.None})
		}
	}
	for _, axis := range order {
		steps = append(steps, schedule.AxisTransform{Axis: axis, Kind: p.symbols[axis].kind, Zeros: p.symbols[axis].zeros})
	}
	if p.double && p.stretched != nil {
		steps[len(steps)-1].Kind = kernel.None // divideInDouble transforms
	}
	return steps
}

// A lineSolver is the problem's [schedule.Solver], for lines along an axis.
type lineSolver struct {
	*problem
	axis decomp.Pencil
}

func (s lineSolver) Program(b *kernel.Builder, x kernel.Lines, box decomp.Box) (kernel.Lines, [][]float64) {
	if s.double {
		return s.divideInDouble(b, x, s.axis, box)
	}
	return s.divide(b, x, s.axis, box)
}

func (s lineSolver) Divides() bool { return s.green == nil && s.stretched == nil }

func (s lineSolver) Division(box decomp.Box) schedule.Division {
	if s.green != nil {
		return schedule.Division{Green: s.greenTables(box), Double: s.double}
	}
	own := &s.symbols[s.axis]
	lineMass, lineStiffness := s.lineTerms(s.axis, box)
	d := schedule.Division{S: lineMass, T: lineStiffness, P: own.mass, Q: own.stiffness, Shift: s.shift, Double: s.double}
	if s.stretched != nil {
		d.Band = s.band(box, d.S)
	}
	return d
}

// band describes the solve along the stretched axis, for the lines of a box, whose first terms are s.
func (p *problem) band(box decomp.Box, s []float64) *schedule.Band {
	a := p.stretched
	band := &schedule.Band{Matrix: a.matrix, Factor: a.factor, Ends: a.wallFactors, Kind: kernel.None, Series: a.series}
	if p.double {
		band.Kind = p.symbols[a.axis].kind
	}
	if p.shift < 0 {
		band.Indefinite = p.indefinite(s)
	}
	// The first line holds the means over the other two axes. With no shift it is singular.
	if box.Lo == [3]int{} {
		if band.Mean = a.meanWeights; p.shift == 0 {
			band.ZeroSum = a.zeroSum
		}
	}
	return band
}

// divideInDouble is divide in double precision. That takes in a stretched axis's own
// transforms, which would spread the rounding errors of its finest cells over its widest.
func (p *problem) divideInDouble(b *kernel.Builder, x kernel.Lines, axis decomp.Pencil, box decomp.Box) (y kernel.Lines, parameters [][]float64) {
	along := kernel.Axis{Kind: kernel.None, Points: x.Len(), Modes: x.Len()}
	if p.stretched != nil {
		along.Kind = p.symbols[axis].kind
	}
	y = b.InDouble(x, func(x kernel.Lines) kernel.Lines {
		x, parameters = p.divide(b, b.Forward(along, x, 1), axis, box)
		return b.Backward(along, x, 1)
	})
	return y, parameters
}

// divide solves for the modes of lines along the given axis.
func (p *problem) divide(b *kernel.Builder, x kernel.Lines, axis decomp.Pencil, box decomp.Box) (kernel.Lines, [][]float64) {
	switch {
	case p.green != nil:
		return p.multiplyByGreen(b, x, axis, box)
	case p.stretched == nil:
		own := &p.symbols[axis]
		s, t := p.lineTerms(axis, box)
		return b.Divide(x, own.mass, own.stiffness, p.shift), [][]float64{s, t}
	case p.stretched.series:
		x, parameters := p.solveBand(b, b.ToSeries(x), box)
		return b.FromSeries(x), parameters
	}
	return p.solveBand(b, x, box)
}

// solveBand is divide along the stretched axis.
func (p *problem) solveBand(b *kernel.Builder, x kernel.Lines, box decomp.Box) (kernel.Lines, [][]float64) {
	mass := p.symbols[p.stretched.axis].mass
	s, t := p.lineTerms(p.stretched.axis, box)
	band := p.band(box, s)
	if band.Factor != nil {
		return b.SolveProduct(x, mass, band.Matrix, band.Factor, p.shift), [][]float64{s, t}
	}
	x = b.ScaleEnds(x, band.Ends)
	if band.Indefinite != nil {
		return b.SolveIndefinite(x, mass, band.Matrix, p.shift), [][]float64{band.Indefinite, s, t, s, t}
	}
	if band.Mean == nil {
		return b.SolveBand(x, mass, band.Matrix, p.shift), [][]float64{s, t}
	}
	first := make([]float64, len(s))
	first[0] = 1
	chosen := b.Parameter(x)
	x = b.SolveBand(b.SubtractMean(x, chosen, band.Mean), mass, band.Matrix, p.shift)
	if band.ZeroSum != nil {
		x = b.SubtractMean(x, chosen, band.ZeroSum)
	}
	return x, [][]float64{first, s, t}
}
