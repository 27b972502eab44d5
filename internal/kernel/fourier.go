package kernel

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// The butterflies that the generator writes. The fused ones can also load from
// and store to a field.
var (
	radices      = []int{20, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2}
	fusedRadices = []int{5, 7, 8, 9, 10, 12, 14, 15, 16, 20}
)

const largestPrimeRadix = 13

// Root returns exp(-2πik/n). Reducing the angle in integers keeps it within
// an ulp, and makes the symmetries exact.
func Root(k, n int) complex128 {
	k = (k%n + n) % n
	switch {
	case 2*k > n:
		w := Root(n-k, n)
		return complex(real(w), -imag(w))
	case 4*k > n:
		w := Root(n-2*k, 2*n)
		return complex(-real(w), imag(w))
	case 8*k > n:
		w := Root(n-4*k, 4*n)
		return complex(-imag(w), -real(w))
	}
	sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(n))
	return complex(cos, -sin)
}

// largePrimes splits n into its prime factors that have no butterfly, and the rest.
func largePrimes(n int) (primes []int, smooth int) {
	smooth = 1
	for p := 2; n > 1; p++ {
		if p*p > n {
			p = n
		}
		for ; n%p == 0; n /= p {
			if p > largestPrimeRadix {
				primes = append(primes, p)
			} else {
				smooth *= p
			}
		}
	}
	return primes, smooth
}

// stages returns the factors of n in the order in which they run.
func stages(n int) []int {
	primes, smooth := largePrimes(n)
	var best []int
	var search func(rest int, chosen, candidates []int)
	search = func(rest int, chosen, candidates []int) {
		if rest == 1 && (best == nil || cost(chosen) < cost(best)) {
			best = slices.Clone(chosen)
		}
		for i, r := range candidates {
			if rest%r == 0 {
				search(rest/r, append(chosen, r), candidates[i:])
			}
		}
	}
	search(smooth, []int{}, radices)
	// Fused radices go to the ends, the largest last.
	slices.SortStableFunc(best, func(a, b int) int { return cmp.Compare(fused(a), fused(b)) })
	if last := len(best) - 1; last > 1 {
		best[0], best[last-1] = best[last-1], best[0]
	}
	return append(primes, best...)
}

// fused returns a fused radix, and 0 for any other.
func fused(radix int) int {
	if slices.Contains(fusedRadices, radix) {
		return radix
	}
	return 0
}

// cost estimates the time for each element. Every stage is a pass over the
// tile, as is a copy at either end that no butterfly can take on, and large
// butterflies spill registers.
func cost(factors []int) int {
	total, copies := 0, 2
	for _, r := range factors {
		total += 16 + r
		if fused(r) > 0 {
			copies--
		}
	}
	return total + 8*max(copies, 0)
}

// fft appends the forward transform of one list of rows.
func (b *Builder) fft(rows []row) []row { return b.ffts([][]row{rows})[0] }

// ffts transforms lists of equal length, sharing each step among them.
func (b *Builder) ffts(batch [][]row) [][]row {
	if b.Gonum {
		return Lines{groups: batch}.each(func(_ int, rows []row) []row { return b.gonumFFT(rows) }).groups
	}
	return b.decimate(batch, stages(len(batch[0])))
}

// decimate is Cooley and Tukey's recursion, decimating in time.
func (b *Builder) decimate(batch [][]row, factors []int) [][]row {
	if len(factors) == 0 {
		return batch
	}
	n, radix := len(batch[0]), factors[len(factors)-1]
	m := n / radix
	var inner [][]row
	for _, rows := range batch {
		for q := range radix {
			inner = append(inner, pick(rows, m, func(j int) int { return q + j*radix }))
		}
	}
	inner = b.decimate(inner, factors[:len(factors)-1])

	var butterflies [][]row
	for first := 0; first < len(inner); first += radix {
		for k := range m {
			rows := make([]row, radix)
			for q := range rows {
				rows[q] = inner[first+q][k]
			}
			butterflies = append(butterflies, rows)
		}
	}
	var twiddle func(i, q int) complex128
	if m > 1 {
		twiddle = func(i, q int) complex128 { return Root(i%m*q, n) }
	}
	butterflies = b.stage(butterflies, twiddle)

	out := make([][]row, len(batch))
	for i := range out {
		out[i] = make([]row, n)
		for k := range n {
			out[i][k] = butterflies[i*m+k%m][k/m]
		}
	}
	return out
}

// stage multiplies row q of butterfly i by twiddle(i, q), unless twiddle is
// nil, and transforms each butterfly.
func (b *Builder) stage(butterflies [][]row, twiddle func(i, q int) complex128) [][]row {
	radix := len(butterflies[0])
	if !slices.Contains(radices, radix) {
		if twiddle != nil {
			butterflies = b.multiply(butterflies, twiddle)
		}
		return b.prime(butterflies)
	}
	name := "radix"
	if twiddle != nil {
		name = "twiddle"
	}
	d := b.begin(fmt.Sprint(name, radix))
	out := make([][]row, len(butterflies))
	for i, rows := range butterflies {
		var coefficients []float64
		if twiddle != nil {
			for q := 1; q < radix; q++ {
				coefficients = append(coefficients, parts(twiddle(i, q))...)
			}
			coefficients = append(coefficients, 1)
		}
		out[i] = d.add(b.writable(rows...), rows, coefficients...)
	}
	return out
}
