package kernel

import (
	"math/cmplx"
	"slices"
	"unsafe"
)

// An untangling takes [Contiguous] between the spectrum of a packed real line and that of the line itself.
// Mode k of either depends on modes k and length−k, its mirror, of the other.
type untangling struct {
	ranges []step // each does some of the modes below the middle one
	// cuts says that it leaves out the modes that the axis drops. gap, unless zero, is then the one to clear.
	cuts bool
	gap  int
}

func (c *Contiguous) writeUntangling(a Axis) {
	lanes, middle := c.machine.lanes(), c.length/2
	alone := c.length + 1 - (a.Modes+1)/2 // the modes below this have lost their mirrors
	if c.cuts = a.Modes < a.Points && alone >= lanes && alone+lanes <= middle; !c.cuts {
		c.writeRange("untangleReversed", 0, middle)
		return
	}
	if c.backward {
		c.writeRange("untangleFromLower", 0, alone)
	} else {
		c.writeRange("untangleToLower", 0, alone)
	}
	c.writeRange("untangleReversed", alone, middle)
	if a.Modes%2 == 0 {
		c.gap = a.Modes / 2
	}
}

// writeRange adds the step for the modes from lo up to hi. Its last rows may repeat some, so as to end there.
func (c *Contiguous) writeRange(operation string, lo, hi int) {
	m, n, h := c.machine, 2*c.length, c.scale/2
	if c.backward {
		h = c.scale
	}
	s, lanes := step{variants: c.routines.operations[operation]}, m.lanes()
	var coefficients []float64
	for ; lo < hi; lo, s.count = lo+2*lanes, s.count+1 {
		coefficients = append(coefficients, slices.Repeat([]float64{h}, lanes)...)
		for _, k := range []int{min(lo, hi-lanes), min(lo+lanes, hi-lanes)} {
			s.src = append(s.src, k*2*m.RealBytes, (c.length-k-lanes+1)*2*m.RealBytes)
			coefficients = append(coefficients, m.laneCoefficients(func(i int) complex128 {
				w := Root(4*(k+i)+n, 4*n) * complex(h, 0)
				if c.backward {
					return cmplx.Conj(w)
				}
				return w
			})...)
		}
	}
	s.coefficients = m.numbers(coefficients)
	c.ranges = append(c.ranges, s)
	if c.vectors += 4 * s.count; operation != "untangleToLower" {
		c.vectors += 4 * s.count
	}
}

func (c *Contiguous) runUntangle(dst, src Strided, lines int) {
	if c.machine.RealBytes == 4 {
		untangleLines[float32](c, dst, src, lines)
	} else {
		untangleLines[float64](c, dst, src, lines)
	}
}

// untangleLines runs the steps, and does the modes that are their own mirrors.
func untangleLines[T float](c *Contiguous, dst, src Strided, lines int) {
	mode := func(s Strided, line, k int) *[2]T { return (*[2]T)(s.element(line, k*int(unsafe.Sizeof([2]T{})))) }
	for line := 0; line < lines && !c.backward; line++ {
		*mode(src, line, c.length) = *mode(src, line, 0) // the packed spectrum repeats
	}
	for i := range c.ranges {
		s := &c.ranges[i]
		c.runLines(s, s.store, dst, s.src, src, s.src)
	}
	scale := T(c.scale)
	for line := range lines {
		weight := scale
		if c.backward { // as in FFTW, the imaginary parts of these two do not count
			mean, nyquist := scale*mode(src, line, 0)[0], T(0)
			if !c.cuts {
				nyquist = scale * mode(src, line, c.length)[0]
			}
			*mode(dst, line, 0), weight = [2]T{mean + nyquist, mean - nyquist}, 2*scale
		} else if c.gap > 0 {
			*mode(dst, line, c.gap) = [2]T{}
		}
		z := mode(src, line, c.length/2)
		*mode(dst, line, c.length/2) = [2]T{weight * z[0], -weight * z[1]}
	}
}
