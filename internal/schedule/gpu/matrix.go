package gpu

import (
	"slices"

	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
)

const mostTerms = 4

// A matrix has at most mostTerms terms in each row. A row with none gives zero.
type matrix [][]term

// A term is factor times the source's element from.
type term struct {
	from   int
	factor complex128
}

func tabulate(rows int, row func(i int) []term) matrix {
	memory.Collect()
	m := make(matrix, rows)
	for i := range m {
		m[i] = row(i)
	}
	return m
}

// terms returns how many the longest row has, and at least one.
func (m matrix) terms() int {
	most := 1
	for _, row := range m {
		most = max(most, len(row))
	}
	return most
}

func identity(n int) matrix { return tabulate(n, func(i int) []term { return []term{{i, 1}} }) }

// edit returns m with every term changed by f, which is also told the row.
func (m matrix) edit(f func(row int, t term) term) matrix {
	return tabulate(len(m), func(i int) (row []term) {
		for _, t := range m[i] {
			row = append(row, f(i, t))
		}
		return row
	})
}

func (m matrix) scaled(by float64) matrix {
	return m.edit(func(_ int, t term) term { return term{t.from, t.factor * complex(by, 0)} })
}

// factors are a transform written as after·F·before, where F is the forward
// Fourier transform of len(before) points.
type factors struct{ before, after matrix }

// inverted returns the same transform written round the backward Fourier
// transform, which is F with its result mirrored. So it also does the reverse.
func (s factors) inverted() factors {
	n := len(s.before)
	return factors{s.before, s.after.edit(func(_ int, t term) term { return term{(n - t.from) % n, t.factor} })}
}

// factorsOf returns an axis's forward transform, or its unscaled inverse.
func factorsOf(a kernel.Axis, backward bool) factors {
	switch {
	case a.Kind != kernel.Fourier && backward:
		f := trigonometric(a.Kind.Inverse(), a.Points, packs(a))
		for i, row := range f.before {
			f.before[i] = slices.DeleteFunc(row, func(t term) bool { return t.from >= a.Modes })
		}
		return f
	case a.Kind != kernel.Fourier:
		f := trigonometric(a.Kind, a.Points, packs(a))
		return factors{f.before, f.after[:a.Modes]}
	}
	kept, padded := make(matrix, a.Len()), make(matrix, a.Points)
	for i := range kept {
		k, ok := a.Source(i)
		if !ok {
			continue
		}
		kept[i], padded[k] = []term{{k, 1}}, []term{{i, 1}}
		if a.Halved() && k != 0 && 2*k != a.Points {
			padded[k][0].factor = 2 // for the mirror image, since only the real part is stored
		}
	}
	if backward {
		return factors{padded, identity(a.Points - a.Zeros)}.inverted()
	}
	return factors{append(identity(a.Points-a.Zeros), make(matrix, a.Zeros)...), kept}
}
