package kernel

import "math/cmplx"

// A row holds an element of two real lines. To transform them without mixing them, each is
// packed into a complex line of its own: its even elements become the real parts, and
// its odd ones the imaginary parts. A line of odd length is split (see realRadix), or failing
// that gets zeros for imaginary parts.

// pack takes rows 2j and 2j+1 to element j of both packed lines. A matrix, unless nil,
// gives the weights of those two rows in the real part, and then in the imaginary part.
func (b *Builder) pack(x []row, matrix func(j int) []float64) [][]row {
	d := b.begin("pack2")
	packed := make([][]row, 2)
	for j := range len(x) / 2 {
		var weights []float64
		if matrix == nil {
			d.operation = "swap"
		} else {
			weights = matrix(j)
		}
		src := x[2*j:][:2]
		dst := d.add(b.writable(src...), src, weights...)
		packed[0], packed[1] = append(packed[0], dst[0]), append(packed[1], dst[1])
	}
	return packed
}

// unpack undoes pack. A matrix gives the weights of the real and the imaginary part in each of the two rows.
func (b *Builder) unpack(packed [][]row, matrix func(j int) []float64) (x []row) {
	d := b.begin("unpack2to2")
	for j := range packed[0] {
		var weights []float64
		if matrix == nil {
			d.operation = "swap"
		} else {
			weights = matrix(j)
		}
		src := []row{packed[0][j], packed[1][j]}
		x = append(x, d.add(b.writable(src...), src, weights...)...)
	}
	return x
}

// complexLines returns both lines with imaginary parts of zero.
func (b *Builder) complexLines(x []row) [][]row {
	spaced := padded(nil, 2*len(x))
	for j, r := range x {
		spaced[2*j] = r
	}
	return b.pack(spaced, nil)
}

// realParts undoes complexLines.
func (b *Builder) realParts(lines [][]row) []row {
	d, x := b.begin("swap"), b.writable(lines[0]...)
	for j, r := range x {
		d.add([]row{r, trashRow}, []row{lines[0][j], lines[1][j]})
	}
	return x
}

// keeps reports whether mode k is among those of a halved axis.
func (a Axis) keeps(k int) bool {
	_, kept := a.Source(k)
	return kept && k < a.Len()
}

// halfSpectra takes real lines to the halves of their spectra that do not repeat.
func (b *Builder) halfSpectra(a Axis, x []row, scale float64) Lines {
	n, even := a.Points, a.Points%2 == 0
	if radix := realRadix(n); radix > 0 && !b.Gonum {
		return b.oddSpectra(a, x, radix, scale)
	}
	var lines [][]row
	if even {
		lines = b.pack(x, nil)
	} else {
		lines = b.complexLines(x)
	}
	lines = b.ffts(lines)
	d := b.begin("untangle")
	return Lines{groups: lines}.each(func(_ int, z []row) []row {
		modes := padded(nil, a.Len())
		for k := 0; 2*k <= len(z); k++ {
			mirror := len(z) - k
			if !a.keeps(k) {
				continue
			}
			// For an odd length this is only the mean of two estimates, which makes mode 0 real.
			var w complex128
			if even {
				w = Root(4*k+n, 4*n) * complex(scale/2, 0)
			}
			src := []row{z[k], z[mirror%len(z)]}
			dst := []row{z[k], trashRow}
			if a.keeps(mirror) && mirror != k {
				if dst[1] = src[1]; k == 0 {
					dst[1] = b.fresh(1)[0]
				}
				modes[mirror] = dst[1]
			}
			modes[k] = d.add(dst, src, real(w), imag(w), scale/2)[0]
		}
		return modes
	})
}

// fromHalfSpectra undoes halfSpectra. Like FFTW it ignores the imaginary parts that a real
// line's spectrum cannot have.
func (b *Builder) fromHalfSpectra(a Axis, modes Lines, scale float64) []row {
	n, even := a.Points, a.Points%2 == 0
	if radix := realRadix(n); radix > 0 && !b.Gonum {
		return b.fromOddSpectra(a, modes, radix, scale)
	}
	length, meanWeight := n, 0.0
	if even {
		length, meanWeight = n/2, scale
	}
	mode := func(rows []row, k int) row {
		if a.keeps(k) {
			return rows[k]
		}
		return zeroRow
	}
	first, rest := b.begin("pack2"), b.begin("untangle")
	lines := modes.each(func(_ int, rows []row) []row {
		z := padded(nil, length)
		src := []row{rows[0], mode(rows, length)}
		z[0] = first.add([]row{b.writable(rows[0])[0], trashRow}, src, scale, scale, meanWeight, -meanWeight)[0]
		for k := 1; 2*k <= length && a.keeps(k); k++ {
			var w complex128
			if even {
				w = cmplx.Conj(Root(4*k+n, 4*n)) * complex(scale, 0)
			}
			src := []row{rows[k], mode(rows, length-k)}
			dst := rest.add(b.writable(src...), src, real(w), imag(w), scale)
			z[length-k], z[k] = dst[1], dst[0]
		}
		return z
	}).groups
	lines = b.ffts(lines)
	lines = [][]row{negated(lines[0]), negated(lines[1])}
	if even {
		return b.unpack(lines, nil)
	}
	return b.realParts(lines)
}
