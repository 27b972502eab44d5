package kernel

import (
	"fmt"
	"slices"
)

// realTrigonometric appends a cosine or sine transform of real lines, times scale: a
// complex FFT of each packed line, between two steps that multiply by small real matrices.
func (b *Builder) realTrigonometric(kind Kind, x []row, scale float64) []row {
	n := len(x)
	// Folding puts the odd elements in the second half, where the sine transforms negate them.
	foldedSigns := func(j int) []float64 {
		return []float64{alternating(folded(2*j, n)), 0, 0, alternating(folded(2*j+1, n))}
	}
	switch {
	case kind == DCT1:
		return b.realDCT1(x, scale)
	case kind == DST1:
		return b.realDST1(x, scale)
	case n%2 == 1 && kind == DCT2:
		return b.oddDCT2(x, scale)
	case n%2 == 1 && kind == DST2:
		return reversed(b.oddDCT2(b.weigh(x, alternating), scale))
	case n%2 == 1 && kind == DCT3:
		return b.oddDCT3(x, scale)
	case n%2 == 1 && kind == DST3:
		return b.weigh(b.oddDCT3(reversed(x), scale), alternating)
	case n%2 == 1:
		lines := b.complexLines(x)
		return b.realParts([][]row{b.complexTrigonometric(kind, lines[0], scale), b.complexTrigonometric(kind, lines[1], scale)})
	case kind == DCT2:
		return b.realDCT2(x, nil, scale)
	case kind == DST2:
		return reversed(b.realDCT2(x, foldedSigns, scale))
	case kind == DCT3:
		return b.realDCT3(x, nil, scale)
	case kind == DST3:
		return b.realDCT3(reversed(x), foldedSigns, scale)
	case kind == DCT4:
		return b.realDCT4(x, 1, scale)
	}
	return reversed(b.realDCT4(x, -1, scale))
}

// A mirrorBlock ties modes k and length-k of a packed line to the results that depend on them alone.
type mirrorBlock struct {
	k, length int
	elements  []int
	weights   [][4]float64 // for each element, of the two modes' real and imaginary parts
}

// modes returns the block's two modes, or its one.
func (m *mirrorBlock) modes() []int { return slices.Compact([]int{m.k, (m.length - m.k) % m.length}) }

// add makes an element factor·Re(exp(-2πi·angle/4n)·V[mode]), unless the block has it.
// V is the spectrum of the real line, whose length is n, and mode is k or length-k.
func (m *mirrorBlock) add(element, mode, angle int, factor float64) {
	if slices.Contains(m.elements, element) {
		return
	}
	n := 2 * m.length
	even, odd := Root(angle, 4*n), Root(angle+4*mode+n, 4*n)
	own, mirror := even+odd, even-odd
	w := [4]float64{real(own), -imag(own), real(mirror), imag(mirror)}
	switch {
	case len(m.modes()) == 1:
		w = [4]float64{2 * real(even), -2 * imag(odd)}
	case mode != m.k:
		w = [4]float64{w[2], w[3], w[0], w[1]}
	}
	for i := range w {
		w[i] *= factor / 2
	}
	m.elements, m.weights = append(m.elements, element), append(m.weights, w)
}

// cycled repeats a list until it has n entries. A block with one mode thus fills
// an operation that takes two, and writes its results twice.
func cycled[E any](list []E, n int) []E { return slices.Repeat(list, n/len(list)) }

// unpackSpectra returns n results from the spectra of packed lines. fill adds at most so many to each block.
func (b *Builder) unpackSpectra(spectra [][]row, n, most int, fill func(*mirrorBlock)) []row {
	out, d := make([]row, n), b.begin(fmt.Sprint("unpack4to", most))
	for k := 0; 2*k <= len(spectra[0]); k++ {
		m := mirrorBlock{k: k, length: len(spectra[0])}
		if fill(&m); m.elements == nil {
			continue
		}
		var src []row
		for _, mode := range m.modes() {
			src = append(src, spectra[0][mode], spectra[1][mode])
		}
		var weights []float64
		for i, element := range m.elements {
			out[element], weights = src[i], append(weights, m.weights[i][:]...)
		}
		d.add(cycled(src[:len(m.elements)], most), cycled(src, 4), cycled(weights, 4*most)...)
	}
	return out
}

// realDCT1 transforms the line and its mirror image.
func (b *Builder) realDCT1(x []row, scale float64) []row {
	n := len(x)
	b.share(x[1 : n-1])
	period := pick(x, 2*(n-1), func(j int) int { return min(j, 2*(n-1)-j) })
	return b.unpackSpectra(b.ffts(b.pack(period, nil)), n, 2, func(m *mirrorBlock) {
		m.add(m.k, m.k, 0, scale)
		m.add(m.length-m.k, m.length-m.k, 0, scale)
	})
}

// realDST1 transforms the line and its negative mirror image, with zeros between.
func (b *Builder) realDST1(x []row, scale float64) []row {
	n := len(x)
	b.share(x)
	packed := b.pack(slices.Concat([]row{zeroRow}, x, []row{zeroRow}, reversed(x)), func(j int) []float64 {
		return []float64{alternating(2 * j / (n + 1)), 0, 0, alternating((2*j + 1) / (n + 1))}
	})
	return b.unpackSpectra(b.ffts(packed), n, 2, func(m *mirrorBlock) {
		if m.k > 0 {
			m.add(m.k-1, m.k, -2*m.length, scale)
			m.add(n-m.k, m.length-m.k, -2*m.length, scale)
		}
	})
}

// dct2Block fills a block of Makhoul's DCT-II, where each mode of the folded line gives two results.
func dct2Block(m *mirrorBlock, scale float64) {
	n := 2 * m.length
	for _, mode := range []int{m.k, m.length - m.k} {
		m.add(mode, mode, mode, 2*scale)
		m.add((n-mode)%n, mode, mode-n, 2*scale)
	}
}

func (b *Builder) realDCT2(x []row, signs func(j int) []float64, scale float64) []row {
	return b.unpackSpectra(b.ffts(b.pack(fold(x), signs)), len(x), 4, func(m *mirrorBlock) { dct2Block(m, scale) })
}

// realDCT3 is the transpose of realDCT2, but for the first element's weight.
func (b *Builder) realDCT3(x []row, signs func(j int) []float64, scale float64) []row {
	n, d := len(x), b.begin("pack4")
	lines := [][]row{make([]row, n/2), make([]row, n/2)}
	for k := 0; 4*k <= n; k++ {
		m := mirrorBlock{k: k, length: n / 2}
		dct2Block(&m, scale)
		src := pick(x, len(m.elements), func(i int) int { return m.elements[i] })
		dst, weights := b.writable(src...), make([]float64, 4*len(src))
		for i, element := range m.elements {
			for part := range dst {
				if weights[4*part+i] = m.weights[i][part]; element == 0 {
					weights[4*part+i] /= 2
				}
			}
		}
		for i, mode := range m.modes() {
			lines[0][mode], lines[1][mode] = dst[2*i], dst[2*i+1]
		}
		d.add(cycled(dst, 4), cycled(src, 4), cycled(weights, 16)...)
	}
	lines = b.ffts(lines)
	out := make([]row, n)
	for j, r := range b.unpack([][]row{negated(lines[0]), negated(lines[1])}, signs) {
		out[folded(j, n)] = r
	}
	return out
}

// realDCT4 takes the sign of the odd elements as an argument, since DST-IV differs only there.
func (b *Builder) realDCT4(x []row, sign, scale float64) []row {
	n := len(x)
	// The even elements rise and the odd ones fall. That order is its own inverse.
	crossed := func(rows []row) []row {
		return pick(rows, n, func(j int) int { return j + j%2*(n-2*j) })
	}
	lines := b.ffts(b.pack(crossed(x), func(j int) []float64 {
		w := Root(4*j+1, 8*n)
		return []float64{real(w), -sign * imag(w), imag(w), sign * real(w)}
	}))
	return crossed(b.unpack(lines, func(k int) []float64 {
		w := Root(k, 2*n) * complex(2*scale, 0)
		return []float64{real(w), -imag(w), -imag(w), -real(w)}
	}))
}
