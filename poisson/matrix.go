package poisson

import (
	"math"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel"
)

// A stretchedAxis has a matrix where a uniform one has its table K.
type stretchedAxis struct {
	axis   decomp.Pencil
	matrix *kernel.Band
	// volumes, if set, are the cells' shares of the axis, and say that the solve
	// must take out the means itself, since no mode stands for them.
	volumes []float64
}

// spacedAxis returns minus the three-point Laplacian on cells of any widths.
func spacedAxis(axis decomp.Pencil, widths []float64, ends Ends) *stretchedAxis {
	n := len(widths)
	order, reach := make([]int, n), 1
	for j := range order {
		order[j] = j
	}
	if ends.has(Periodic) {
		// Taking cells from either end in turn brings a ring's corners into the band.
		reach = 2
		for j := range order {
			order[j] = [2]int{j / 2, n - 1 - j/2}[j%2]
		}
	}
	matrix, length := kernel.NewBand(order, reach, kernel.RowSums), 0.0
	for j, width := range widths {
		length += width
		for side, next := range [2]int{j - 1, j + 1} {
			if next >= 0 && next < n || ends.has(Periodic) {
				next = (next + n) % n
				if next != j {
					matrix.Add(j, next, -2/(width*(width+widths[next])))
				}
			} else if ends[side] == Dirichlet {
				matrix.Add(j, j, 2/(width*width))
			}
		}
	}
	return &stretchedAxis{axis, matrix, tabulate(n, func(j int) float64 { return widths[j] / length })}
}

// mappedAxis returns minus G·S·G·S in cosine modes, for the staggered derivative S
// whose symbol is stiffness. The metric G is a constant plus one cosine, so it
// mixes each mode with only two others.
func mappedAxis(st Stretch, length float64, stiffness []float64) *stretchedAxis {
	n := len(stiffness)
	least, rise := st.density(length)
	gap, own, neighbour := 2, least+rise/2, rise/4
	switch st.Map {
	case Centre:
		neighbour = -neighbour
	case LowWall:
		gap = 1
	}
	// gather lists what mode l of G·X takes from X, whose modes have the given parity about 0.
	gather := func(l int, parity float64, take func(mode int, weight float64)) {
		take(l, own)
		for _, mode := range [2]int{l - gap, l + gap} {
			weight := neighbour
			for mode < 0 || mode > n {
				if mode < 0 {
					mode, weight = -mode, weight*parity
				} else {
					mode, weight = 2*n-mode, -weight
				}
			}
			if mode < n {
				take(mode, weight)
			}
		}
	}
	var order []int
	for first := range gap {
		for l := first; l < n; l += gap {
			order = append(order, l)
		}
	}
	matrix := kernel.NewBand(order, 2, kernel.Diagonal)
	for l := range n {
		gather(l, 1, func(sine int, onCells float64) {
			gather(sine, -1, func(cosine int, onNodes float64) {
				matrix.Add(l, cosine, onCells*onNodes*math.Sqrt(stiffness[sine]*stiffness[cosine]))
			})
		})
	}
	return &stretchedAxis{axis: st.Axis, matrix: matrix}
}
