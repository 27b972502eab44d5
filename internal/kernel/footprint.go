package kernel

import "slices"

// A Footprint bounds the size of a program before it is written, which for a long line takes
// seconds and gigabytes. It follows how the transforms are built, and a test holds it to them.
type Footprint struct {
	Rows   int // of a tile
	Tables int // bytes of offsets and coefficients, in double precision
}

// Bytes for each row that a step takes: two offsets, and the coefficients.
const (
	offsetBytes   = 16
	multiplyBytes = offsetBytes + 16
	mixBytes      = offsetBytes + 32
)

// Then returns the footprint of f followed by g, which works in the rows that f leaves.
func (f Footprint) Then(g Footprint) Footprint {
	return Footprint{f.Rows + g.Rows, f.Tables + g.Tables}
}

// PortFootprint is that of loading and storing lines of n elements.
func PortFootprint(n int) Footprint {
	return Footprint{Rows: n + int(firstFreeRow) + 2, Tables: 2 * offsetBytes * n}
}

// Footprint returns what a's transform adds to a program, in either direction.
func (a Axis) Footprint(gonum bool) Footprint {
	n := a.Points
	f := Footprint{Tables: multiplyBytes * n} // to scale, or to separate
	switch {
	case a.Kind == None:
		return f
	case gonum:
		return f.Then(Footprint{Rows: n % 2 * n, Tables: 4 * offsetBytes * n})
	case a.Real:
		return f.Then(a.realFootprint())
	case a.Kind == Fourier:
		return f.Then(fftFootprint(n))
	case a.Kind == DCT1:
		return f.Then(fftFootprint(2 * (n - 1))).Then(Footprint{Rows: 2 * n})
	case a.Kind == DST1:
		return f.Then(fftFootprint(2 * (n + 1))).Then(Footprint{Rows: 2*n + 2, Tables: multiplyBytes * n})
	}
	return f.Then(fftFootprint(n)).Then(Footprint{Tables: mixBytes * n})
}

// realFootprint is that of packing real lines, and of transforming both lines of a pair.
func (a Axis) realFootprint() Footprint {
	n := a.Points
	packed, each := n/2, fftFootprint(n/2)
	switch {
	case a.Kind == DCT1, a.Kind == DST1:
		packed = a.Kind.RoundTrip(n) / 2
		each = fftFootprint(packed).Then(Footprint{Rows: packed, Tables: multiplyBytes * packed})
	case n%2 == 1 && a.Kind == Fourier:
		return oddFootprint(n)
	case n%2 == 1 && a.Kind != DCT4 && a.Kind != DST4:
		return oddFootprint(n).Then(Footprint{Tables: mixBytes * n})
	case n%2 == 1:
		a.Real = false
		packed, each = n, a.Footprint(false).Then(Footprint{Rows: n/2 + 2})
	case a.Kind != Fourier:
		each.Tables += mixBytes * packed
	}
	each.Tables += offsetBytes * packed
	return each.Then(each)
}

// oddFootprint is that of the Fourier transforms of a pair of real lines of odd length.
func oddFootprint(n int) Footprint {
	radix := realRadix(n)
	if radix == 0 {
		each := fftFootprint(n).Then(Footprint{Rows: n/2 + 2, Tables: multiplyBytes * n})
		return each.Then(each)
	}
	each := fftFootprint(n / radix)
	return oddFootprint(n / radix).Then(Footprint{(radix - 1) * each.Rows, (radix-1)*each.Tables + multiplyBytes*n})
}

func fftFootprint(n int) (f Footprint) {
	if n < 2 {
		return f
	}
	for i, radix := range stages(n) {
		if i > 0 {
			f.Tables += (multiplyBytes - offsetBytes) * n // twiddles
		}
		f.Tables += offsetBytes * n
		if slices.Contains(radices, radix) {
			continue
		}
		length, chirps := radix-1, 0 // of Rader's convolution
		if primes, _ := largePrimes(length); len(primes) > 0 {
			length, chirps = QuickLength(2*radix-1), 2*radix // of Bluestein's
		}
		inner, count := fftFootprint(length), n/radix
		f.Rows += count * max(length-radix, 0)
		f.Tables += count * (2*inner.Tables + multiplyBytes*(length+chirps))
	}
	return f
}

// Footprint returns the size that the program has come to.
func (p *Program) Footprint() Footprint { return p.footprint }

// footprint measures what has been written, for a program with those ports.
func (b *Builder) footprint(ports ...Lines) Footprint {
	f := Footprint{Rows: int(b.rows)}
	for _, d := range b.steps {
		f.Tables += 8 * (len(d.src) + len(d.dst) + len(d.coefficients))
	}
	for _, l := range ports {
		f.Tables += 8 * len(l.groups) * l.Len()
	}
	return f
}

// TileBytes returns the size of a tile for a program of that footprint.
func (m Machine) TileBytes(f Footprint) int { return m.offsetOf(row(f.Rows)) }

// WorkingBytes returns what writing such a program takes beyond its tables, if the garbage of
// each step is collected: their drafts, and the lists and sets of rows that one step makes.
func (f Footprint) WorkingBytes() int { return 2*f.Tables + 400*f.Rows }
