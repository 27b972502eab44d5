package kernel

import "math/cmplx"

// trigonometric appends a cosine or sine transform, times scale, of real or of complex lines.
func (b *Builder) trigonometric(kind Kind, x []row, real bool, scale float64) []row {
	switch {
	case kind == None:
		return b.scale(x, scale)
	case b.Gonum:
		return b.scale(b.gonumTrigonometric(kind, x), scale)
	case real:
		return b.realTrigonometric(kind, x, scale)
	}
	return b.complexTrigonometric(kind, x, scale)
}

// complexTrigonometric writes each kind as a complex FFT between two cheap steps.
func (b *Builder) complexTrigonometric(kind Kind, x []row, scale float64) []row {
	switch kind {
	case DCT1:
		return b.dct1(x, scale)
	case DST1:
		return b.dst1(x, scale)
	case DCT2:
		return b.dct2(x, scale)
	case DST2:
		return reversed(b.dct2(b.weigh(x, alternating), scale))
	case DCT3:
		return b.dct3(x, scale)
	case DST3:
		return b.weigh(b.dct3(reversed(x), scale), alternating)
	case DCT4:
		return b.dct4(x, alternating, scale)
	}
	return reversed(b.dct4(x, one, scale))
}

func alternating(j int) float64 { return float64(1 - 2*(j%2)) }

func one(int) float64 { return 1 }

func (b *Builder) share(rows []row) {
	for _, r := range rows {
		b.shared[r] = true
	}
}

// dct1 transforms the line and its mirror image.
func (b *Builder) dct1(x []row, scale float64) []row {
	n := len(x)
	b.share(x[1 : n-1])
	period := 2 * (n - 1)
	return b.scale(b.fft(pick(x, period, func(j int) int { return min(j, period-j) }))[:n], scale)
}

// dst1 transforms the line and its negative mirror image, with zeros between.
func (b *Builder) dst1(x []row, scale float64) []row {
	n := len(x)
	b.share(x)
	halves := b.multiply([][]row{x, reversed(x)}, func(half, _ int) complex128 {
		return complex(0, scale*alternating(half))
	})
	period := append([]row{zeroRow}, padded(halves[0], n+1)...)
	return b.fft(append(period, halves[1]...))[1 : n+1]
}

// folded returns the index of the j-th element in Makhoul's order: the even
// ones rising, then the odd ones falling.
func folded(j, n int) int { return min(2*j, 2*(n-j)-1) }

func fold(x []row) []row { return pick(x, len(x), func(j int) int { return folded(j, len(x)) }) }

func (b *Builder) dct2(x []row, scale float64) []row {
	n := len(x)
	return b.mixMirrors(b.fft(fold(x)), n, scale, func(k int) (own, mirror complex128) {
		w := Root(k, 4*n)
		return w, cmplx.Conj(w)
	})
}

func (b *Builder) dct3(x []row, scale float64) []row {
	n := len(x)
	x = b.mixMirrors(x, n, scale, func(k int) (own, mirror complex128) {
		if k == 0 {
			return 1, 0
		}
		return Root(k, 4*n), Root(k-n, 4*n)
	})
	out := make([]row, n)
	for j, r := range b.fft(x) {
		out[folded(j, n)] = r
	}
	return out
}

// dct4 takes the inputs' signs as an argument, since DST-IV differs only there.
func (b *Builder) dct4(x []row, sign func(j int) float64, scale float64) []row {
	n := len(x)
	x = b.multiply([][]row{fold(x)}, func(_, j int) complex128 { return complex(sign(folded(j, n)), 0) * Root(j, 2*n) })[0]
	return b.mixMirrors(b.fft(x), n-1, scale, func(k int) (own, mirror complex128) {
		w := Root(2*k+1, 8*n)
		return w, cmplx.Conj(w)
	})
}

// mixMirrors replaces each row k by a weighted sum of itself and row sum-k.
func (b *Builder) mixMirrors(x []row, sum int, scale float64, weights func(k int) (own, mirror complex128)) []row {
	out := make([]row, len(x))
	d := b.begin("mix")
	s := complex(scale, 0)
	for k := 0; 2*k <= sum; k++ {
		m := (sum - k) % len(x)
		kk, km := weights(k)
		mm, mk := weights(m)
		if m == k { // both results go to one row, so they must round alike
			mk, mm = kk, km
		}
		src := []row{x[k], x[m]}
		dst := d.add(b.writable(src...), src, parts(s*kk, s*km, s*mk, s*mm)...)
		out[k], out[m] = dst[0], dst[1]
	}
	return out
}
