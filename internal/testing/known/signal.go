package known

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/kernel"
)

// mostTerms keeps the direct sums along a long axis of n points short.
func mostTerms(n int) int { return min(512, max(4, 1<<21/n)) }

// A Signal is a 3D field with a known transform: a product of three random
// lines transforms into the product of their transforms, which are direct sums.
type Signal struct{ points, modes [3][]complex128 }

// NewSignal returns the same signal on every rank.
func NewSignal(size [3]int, cfg fft.Config, isReal bool) *Signal {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() complex128 { return complex(random.NormFloat64(), random.NormFloat64()) }
	var s Signal
	for axis, n := range size {
		switch kept, kind := cfg.Modes[axis], cfg.Kinds[axis]; {
		case kept != 0 && kind == fft.Fourier:
			s.points[axis], s.modes[axis] = smoothLine(n, kept, isReal, draw)
			continue
		case kept != 0 && kind != fft.None:
			s.points[axis], s.modes[axis] = smoothLineBetweenWalls(kind, n, kept, random)
			continue
		}
		points := make([]complex128, n)
		for _, j := range random.Perm(n)[:min(n, mostTerms(n))] {
			if points[j] = draw(); isReal {
				points[j] = complex(real(points[j]), 0)
			}
		}
		s.points[axis], s.modes[axis] = points, directSum(cfg.Kinds[axis], points)
	}
	return &s
}

// Physical is the [Answer] for the points.
func (s *Signal) Physical(field, i, j, k int) complex128 { return product(&s.points, field, i, j, k) }

// Spectral is the [Answer] for their unscaled forward transform.
func (s *Signal) Spectral(field, i, j, k int) complex128 { return product(&s.modes, field, i, j, k) }

func product(lines *[3][]complex128, field, i, j, k int) complex128 {
	return lines[0][i] * lines[1][j] * lines[2][k] * complex(float64(field+1), 0)
}

// smoothLine returns n points whose waves a mesh of kept points resolves, and their kept modes.
func smoothLine(n, kept int, isReal bool, draw func() complex128) (points, modes []complex128) {
	points, modes = make([]complex128, n), make([]complex128, kept)
	add := func(wave int, amplitude complex128) {
		modes[(wave+kept)%kept] += amplitude * complex(float64(n), 0)
		for j := range points {
			points[j] += amplitude * turn(wave*j, n)
		}
	}
	for wave := (kept - 1) / 2; wave >= 0; wave -= 1 + kept/mostTerms(n) {
		up, down := draw(), draw()
		if isReal {
			down = cmplx.Conj(up)
		}
		add(wave, up)
		add(-wave, down)
	}
	return points, modes
}

// smoothLineBetweenWalls is smoothLine for a cosine or sine kind.
func smoothLineBetweenWalls(kind fft.Kind, n, kept int, random *rand.Rand) (points, modes []complex128) {
	amplitudes, modes := make([]complex128, n), make([]complex128, kept)
	for k := max(kept-2, 0); k >= 0; k -= 1 + kept/mostTerms(n) { // the last may be the coarse mesh's Nyquist mode
		amplitudes[k] = complex(random.NormFloat64(), 0)
		modes[k] = amplitudes[k] * complex(float64(kernel.Kind(kind).RoundTrip(n)), 0)
	}
	return directSum(fft.Kind(kernel.Kind(kind).Inverse()), amplitudes), modes
}

func directSum(kind fft.Kind, points []complex128) []complex128 {
	if kind == fft.None {
		return points
	}
	modes := make([]complex128, len(points))
	for j, value := range points {
		if value == 0 {
			continue
		}
		for k := range modes {
			modes[k] += value * basis(kind, len(points), j, k)
		}
	}
	return modes
}

// basis returns what point j of n adds to mode k.
func basis(kind fft.Kind, n, j, k int) complex128 {
	cos := func(part, whole int) complex128 { return complex(real(turn(part, whole)), 0) }
	sin := func(part, whole int) complex128 { return complex(imag(turn(part, whole)), 0) }
	weight := complex128(2)
	if j == 0 && (kind == fft.DCT1 || kind == fft.DCT3) || j == n-1 && (kind == fft.DCT1 || kind == fft.DST3) {
		weight = 1 // a point on a wall has no mirror image
	}
	switch kind {
	case fft.DCT1:
		return weight * cos(j*k, 2*(n-1))
	case fft.DCT2:
		return weight * cos((2*j+1)*k, 4*n)
	case fft.DCT3:
		return weight * cos(j*(2*k+1), 4*n)
	case fft.DCT4:
		return weight * cos((2*j+1)*(2*k+1), 8*n)
	case fft.DST1:
		return weight * sin((j+1)*(k+1), 2*(n+1))
	case fft.DST2:
		return weight * sin((2*j+1)*(k+1), 4*n)
	case fft.DST3:
		return weight * sin((j+1)*(2*k+1), 4*n)
	case fft.DST4:
		return weight * sin((2*j+1)*(2*k+1), 8*n)
	default:
		return turn(-j*k, n)
	}
}

// turn returns exp(2πi·part/whole). Reducing in integers keeps the angle accurate.
func turn(part, whole int) complex128 {
	part %= whole
	part -= 2 * part / whole * whole // now at most half a turn
	return cmplx.Rect(1, 2*math.Pi*float64(part)/float64(whole))
}
