package known

import (
	"math"
	"math/rand/v2"

	"github.com/pencilfft/pencil/poisson"
)

// Waves is a field with a known discrete Laplacian: the product of three lines,
// each a sum of waves that meet its ends' conditions, less that product's mean.
// A line along a free axis is a Gaussian that dies away inside the box.
type Waves struct {
	// values are the lines, and differentiated and interpolated what the scheme
	// makes of them on the way to a second derivative along, or across, their axis.
	values, differentiated, interpolated [3][]complex128
	mean, shift                          float64
	// Unresolved bounds the relative error that the mesh alone causes, for a Gaussian in the spectral scheme.
	Unresolved float64
}

// NewWaves returns the same field on every rank, in a box of side 2π. Some axis needs 3 cells,
// and a free one [FreeCells].
func NewWaves(size [3]int, cfg poisson.Config) *Waves {
	random, w := rand.New(rand.NewPCG(1, 2)), &Waves{mean: 1, shift: cfg.Shift}
	for axis, n := range size {
		w.values[axis], w.differentiated[axis], w.interpolated[axis] = make([]complex128, n), make([]complex128, n), make([]complex128, n)
		// The longest wave has first quarter periods along the axis, and each other one step more.
		ends, first, step := cfg.Boundaries[axis], 0, 2
		switch {
		case ends[0] == poisson.Free:
			w.gaussian(axis, n, cfg.Scheme)
			continue
		case ends[0] == poisson.Periodic:
			step = 4
		case ends[0] != ends[1]:
			first = 1
		case ends[0] == poisson.Dirichlet:
			first = 2
		}
		if first != 0 {
			w.mean = 0
		}
		cells, halves := spacing(n, ends, cfg.OnFaces[axis])
		for quarters := first; quarters == first || quarters < 2*cells; quarters += step * (1 + n/mostTerms(n)) {
			amplitude := complex(1+random.Float64(), 0) / complex(float64(1+quarters*quarters), 0)
			switch {
			case quarters == 0:
				w.mean *= real(amplitude)
			case ends[0] == poisson.Periodic:
				amplitude *= turn(random.IntN(360), 360)
			case ends[0] == poisson.Dirichlet:
				amplitude *= 1i
			}
			k, t := response(cfg.Scheme, math.Pi*float64(quarters)/float64(2*cells))
			k *= float64(cells) / (2 * math.Pi)
			for j := range n {
				value := real(amplitude * turn(quarters*(2*j+halves), 8*cells))
				w.values[axis][j] += complex(value, 0)
				w.differentiated[axis][j] -= complex(k*k*value, 0)
				w.interpolated[axis][j] += complex(t*t*value, 0)
			}
		}
	}
	return w
}

// spacing returns the cells of an axis that has n values, and how many half cells come before the first value.
func spacing(n int, ends poisson.Ends, onFaces bool) (cells, halves int) {
	switch {
	case !onFaces:
		return n, 1
	case ends == poisson.Ends{poisson.Dirichlet, poisson.Dirichlet}:
		return n + 1, 2
	case ends == poisson.Ends{poisson.Neumann, poisson.Neumann}:
		return n - 1, 0
	case ends[0] == poisson.Dirichlet:
		return n, 2
	}
	return n, 0
}

// FreeCells is the fewest cells that hold a Gaussian well enough to check a solve.
const FreeCells = 12

// gaussian sets the lines of a free axis of n cells.
func (w *Waves) gaussian(axis, n int, scheme poisson.Scheme) {
	// The first width leaves as little at the ends as at the Nyquist wavenumber. The second leaves a rounding error at the ends.
	width, perCell := max(math.Sqrt(float64(n)/math.Pi), float64(n)/12), float64(n)/(2*math.Pi)
	position := func(j int) float64 { return (float64(j) - float64(n-1)/2) / width }
	value := func(j int) float64 {
		if scheme == poisson.SecondOrder && (j <= 0 || j >= n-1) { // which keeps the source inside the box
			return 0
		}
		return math.Exp(-position(j) * position(j))
	}
	for j := range n {
		second := value(j-1) - 2*value(j) + value(j+1)
		if scheme == poisson.Spectral {
			second = (4*position(j)*position(j) - 2) / (width * width) * value(j)
		}
		w.values[axis][j], w.interpolated[axis][j] = complex(value(j), 0), complex(value(j), 0)
		w.differentiated[axis][j] = complex(second*perCell*perCell, 0)
	}
	if w.mean = 0; scheme == poisson.Spectral {
		w.Unresolved += float64(n*n) * math.Exp(-math.Pi*float64(n)/4)
	}
}

// response returns the gains of a scheme's staggered derivative and interpolation,
// for a wave that advances by theta in a cell of width 1.
func response(scheme poisson.Scheme, theta float64) (derivative, interpolation float64) {
	const alpha = 0.49
	sin, cos := math.Sincos(theta / 2)
	switch scheme {
	case poisson.SecondOrder:
		return 2 * sin, 1
	case poisson.Compact: // as polynomials in the half angle
		return sin * (60 - 17*sin*sin) / (30 - 13.5*sin*sin),
			cos * (1 + 2*alpha + sin*sin*(0.5-3*alpha+sin*sin*(3-10*alpha)/8)) / (1 + 2*alpha - 4*alpha*sin*sin)
	}
	return theta, 1
}

// Solution is the [Answer] for u.
func (w *Waves) Solution(field, i, j, k int) complex128 {
	return product(&w.values, field, i, j, k) - complex(w.mean*float64(field+1), 0)
}

// Laplacian is the [Answer] for the source, which includes the shift's term.
func (w *Waves) Laplacian(field, i, j, k int) complex128 {
	d, m := &w.differentiated, &w.interpolated
	sum := d[0][i]*m[1][j]*m[2][k] + m[0][i]*d[1][j]*m[2][k] + m[0][i]*m[1][j]*d[2][k]
	return sum*complex(float64(field+1), 0) - complex(w.shift, 0)*w.Solution(field, i, j, k)
}
