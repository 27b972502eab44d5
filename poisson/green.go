package poisson

import (
	"fmt"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
)

// With a free axis, u is minus the convolution of f with a Green's function. Padding that axis with as many
// zeros as it has cells makes the convolution a periodic one, and so a product of spectra.

// paddedLength returns the even length to which a free axis of n cells is padded.
func paddedLength(n int) int { return min(2*kernel.QuickLength(n), schedule.MaxLength) }

// checkFree returns what keeps an axis of n cells from being free.
func (cfg *Config) checkFree(axis decomp.Pencil, n int) error {
	switch {
	case 2*n > schedule.MaxLength:
		return fmt.Errorf("%v has %d cells, but a solve takes at most %d along a free axis", axis, n, schedule.MaxLength/2)
	case cfg.Scheme == Compact:
		return fmt.Errorf("the compact scheme has no free ends, but %v is FF; use the spectral or the second-order scheme", axis)
	case !cfg.Stretch.uniform():
		return fmt.Errorf("%v is free, so the mesh must be uniform; leave out the stretch", axis)
	case cfg.OnFaces[axis]:
		return fmt.Errorf("%v is free, so it has no walls to tell faces from cells; leave its values in cells", axis)
	case cfg.Shift < 0:
		return fmt.Errorf("%v is free, where a negative shift would send out waves and make u complex; use a shift that is not negative", axis)
	}
	return nil
}

// A green is one rank's part of the spectrum of a Green's function. That is real and even, so it holds only folded modes.
type green struct {
	box     decomp.Box
	axis    decomp.Pencil // of the lines
	weights *kernel.Weights
}

// folded returns the modes that those of a box fold onto.
func (p *problem) folded(box decomp.Box) (folded decomp.Box) {
	if box.Empty() {
		return folded
	}
	for axis := range p.symbols {
		s, first, last := &p.symbols[axis], box.Lo[axis], box.Hi[axis]-1
		middle := min(max(len(s.stiffness)/2, first), last)
		folded.Lo[axis], folded.Hi[axis] = min(s.fold(first), s.fold(last)), max(s.fold(middle), s.fold(last))+1
	}
	return folded
}

// addGreen gives p its Green's function. It is collective, and its errors are complete.
func (cfg *Config) addGreen(p *problem, g *decomp.Grid, modes spectrum, realBytes int) (err error) {
	ranks := access.Group(g)
	own := &green{box: p.folded(modes.box(ranks.Rank())), axis: modes.axis}
	inner, outer := across(own.axis)
	size, workBytes := own.box.Size(), memory.Product(modes.box(ranks.Rank()).Len(), realBytes) // which the plan needs at least
	if p.double {
		realBytes = 8
	}
	lines := [2]int{size[inner], size[outer]}
	bytes := memory.Sum(kernel.WeightsBytes(size[own.axis], lines, realBytes), workBytes)
	sphere, heat := cfg.truncatedGreen(p, g.Size()), cfg.heatIntegral(p, g.Size())
	if !sphere.suits {
		bytes = memory.Sum(bytes, heat.bytes(own.box))
	}
	if err := ranks.CheckRoom("poisson", fmt.Sprint("the Green's function for ", g.Layout()), bytes); err != nil {
		return err
	}
	own.weights, err = kernel.NewWeights(size[own.axis], lines, realBytes)
	if err := ranks.Agree("poisson", fail(err)); err != nil {
		return err
	}
	if p.green = own; !sphere.suits {
		heat.fill(own)
	} else if err := sphere.fill(own, g, func(rank int) decomp.Box { return p.folded(modes.box(rank)) }); err != nil {
		return fmt.Errorf("poisson: cannot make the Green's function: %w", err)
	}
	return nil
}

// set takes a part of the line that passes through a mode, from that mode on.
func (g *green) set(mode [3]int, values []float64) {
	inner, outer := across(g.axis)
	g.weights.Set(mode[inner]-g.box.Lo[inner], mode[outer]-g.box.Lo[outer], mode[g.axis], values)
}

// greenLines returns, for each line of a box of modes, the two indices of its line of weights.
func (p *problem) greenLines(box decomp.Box) [][]float64 {
	inner, outer := across(p.green.axis)
	indices := make([][]float64, 2)
	eachLine(box, p.green.axis, func(mode [3]int) {
		for i, other := range [2]decomp.Pencil{inner, outer} {
			indices[i] = append(indices[i], float64(p.symbols[other].fold(mode[other])-p.green.box.Lo[other]))
		}
	})
	return indices
}

// multiplyByGreen is divide for a problem with a free axis.
func (p *problem) multiplyByGreen(b *kernel.Builder, x kernel.Lines, axis decomp.Pencil, box decomp.Box) (kernel.Lines, [][]float64) {
	return b.Weigh(x, p.green.weights, p.symbols[axis].fold), p.greenLines(box)
}

// greenTables is the same for a GPU.
func (p *problem) greenTables(box decomp.Box) *schedule.Green {
	own, lines := p.green, p.greenLines(box)
	tables := &schedule.Green{Weights: own.weights.Data()}
	for line, inner := range lines[0] {
		tables.Starts = append(tables.Starts, own.weights.Start(int(inner), int(lines[1][line])))
	}
	for mode := range box.Size()[own.axis] {
		tables.Folds = append(tables.Folds, p.symbols[own.axis].fold(mode))
	}
	return tables
}
