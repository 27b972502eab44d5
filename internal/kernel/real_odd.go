package kernel

import (
	"fmt"
	"math/cmplx"
)

// A real line of odd length n = radix·m cannot be packed. Real butterflies split it instead, into a
// real line of m points, whose modes are the multiples of the radix, and (radix-1)/2 complex ones.
// Mode k of the p-th of those is mode p + radix·k of the whole, or the conjugate of its mirror.

// realRadix returns the radix that splits a real line of n points, or 0 if n is even or has none.
func realRadix(n int) int {
	for _, radix := range []int{7, 5, 3, 11, 13} {
		if n%2 == 1 && n%radix == 0 {
			return radix
		}
	}
	return 0
}

// conjugate appends to d the conjugate of a row.
func (b *Builder) conjugate(d *draft, r row) row {
	if r == zeroRow {
		return r
	}
	return d.add(b.writable(r), []row{r})[0]
}

// oddSpectra is halfSpectra for a length that has a realRadix.
func (b *Builder) oddSpectra(a Axis, x []row, radix int, scale float64) Lines {
	n, m := a.Points, a.Points/radix
	d, split := b.begin(fmt.Sprint("realRadix", radix)), make([][]row, radix)
	for j := range m {
		var twiddles []float64
		for p := 1; 2*p < radix; p++ {
			twiddles = append(twiddles, parts(Root(p*j, n)*complex(scale, 0))...)
		}
		src := pick(x, radix, func(q int) int { return j + q*m })
		for i, r := range d.add(b.writable(src...), src, twiddles...) {
			split[i] = append(split[i], r)
		}
	}
	multiples, others := b.halfSpectra(Axis{Kind: Fourier, Points: m, Modes: m, Real: true}, split[0], scale), b.ffts(split[1:])
	d = b.begin("conjugate")
	return multiples.each(func(line int, multiples []row) []row {
		modes := padded(nil, a.Len())
		for k := range modes {
			switch p := k % radix; {
			case !a.keeps(k):
			case p == 0:
				modes[k] = multiples[k/radix]
			case 2*p < radix:
				modes[k] = others[2*(p-1)+line][k/radix]
			default:
				modes[k] = b.conjugate(d, others[2*(radix-p-1)+line][(n-k)/radix])
			}
		}
		return modes
	})
}

// fromOddSpectra undoes oddSpectra.
func (b *Builder) fromOddSpectra(a Axis, modes Lines, radix int, scale float64) []row {
	n, m := a.Points, a.Points/radix
	d, others := b.begin("conjugate"), make([][]row, radix-1)
	multiples := modes.each(func(line int, rows []row) []row {
		all := padded(nil, n)
		for k, r := range rows {
			switch {
			case !a.keeps(k):
			case 2*(k%radix) < radix:
				all[k] = r
			default:
				all[n-k] = b.conjugate(d, r)
			}
		}
		for p := 1; 2*p < radix; p++ {
			others[2*(p-1)+line] = pick(all, m, func(k int) int { return p + k*radix })
		}
		return pick(all, m/2+1, func(k int) int { return k * radix })
	})
	split := [][]row{b.fromHalfSpectra(Axis{Kind: Fourier, Points: m, Modes: m, Real: true}, multiples, scale)}
	for _, rows := range b.ffts(others) {
		split = append(split, negated(rows))
	}
	d = b.begin(fmt.Sprint("toRealRadix", radix))
	x := make([]row, n)
	for j := range m {
		var twiddles []float64
		for p := 1; 2*p < radix; p++ {
			twiddles = append(twiddles, parts(cmplx.Conj(Root(p*j, n))*complex(2*scale, 0))...)
		}
		src := make([]row, radix)
		for i := range src {
			src[i] = split[i][j]
		}
		for q, r := range d.add(b.writable(src...), src, twiddles...) {
			x[j+q*m] = r
		}
	}
	return x
}

// oddDCT2 is Makhoul's DCT-II, where mode k of the folded line gives results k and n-k.
func (b *Builder) oddDCT2(x []row, scale float64) []row {
	n := len(x)
	results := b.unpack(b.halfSpectra(Axis{Kind: Fourier, Points: n, Modes: n, Real: true}, fold(x), 1).groups, func(k int) []float64 {
		w := Root(k, 4*n) * complex(2*scale, 0)
		return []float64{real(w), -imag(w), -imag(w), -real(w)}
	})
	return pick(results, n, func(k int) int { return min(2*k, 2*(n-k)+1) })
}

// oddDCT3 undoes oddDCT2, up to a factor.
func (b *Builder) oddDCT3(x []row, scale float64) []row {
	n := len(x)
	mirrored := pick(padded(x, n+1), n+1, func(j int) int { return j/2 + j%2*(n-j+1) })
	modes := b.pack(mirrored, func(k int) []float64 {
		w := Root(k, 4*n) * complex(scale, 0)
		return []float64{real(w), -imag(w), -imag(w), -real(w)}
	})
	out := make([]row, n)
	for j, r := range b.fromHalfSpectra(Axis{Kind: Fourier, Points: n, Modes: n, Real: true}, Lines{groups: modes}, 1) {
		out[folded(j, n)] = r
	}
	return out
}
