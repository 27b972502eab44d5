package fft

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/exchange"
)

// fit returns an error unless f is one of the plan's spectra.
func (p *Plan[P, S]) fit(role string, f *decomp.Field[S]) (access.Field, error) {
	return access.Fit(f, &access.Parameter{Role: role, Grid: p.spectral.Grid, Pencil: p.spectral.Pencil})
}

// eachRow calls f with the y and z of each row of this rank's spectrum, and the x at which it starts.
func (p *Plan[P, S]) eachRow(f func(i, j, k int)) {
	box := p.spectral.Grid.Box(p.spectral.Pencil)
	for k := box.Lo[2]; k < box.Hi[2] && !box.Empty(); k++ {
		for j := box.Lo[1]; j < box.Hi[1]; j++ {
			f(box.Lo[0], j, k)
		}
	}
}

// Between these lengths, the square of every wavenumber is a float64.
const shortest, longest = 1e-100, 1e100

func checkLength(length float64) error {
	if !(length >= shortest && length <= longest) {
		return fmt.Errorf("the box's length is %g, but must be positive and finite: from %g to %g, or 0 for 2π", length, shortest, longest)
	}
	return nil
}

// withDefaults returns the lengths with 2π for each zero.
func withDefaults(length [3]float64) [3]float64 {
	for axis := range length {
		length[axis] = cmp.Or(length[axis], 2*math.Pi)
	}
	return length
}

// Dealias applies the 2/3 rule: it zeroes every mode whose wavenumber along any
// axis is two thirds of the Nyquist wavenumber or more. It does not communicate. A plan
// whose configuration has a [Rule] has no such modes, and is faster.
func (p *Plan[P, S]) Dealias(spectrum *decomp.Field[S]) error {
	field, err := p.fit("the spectrum", spectrum)
	if err := cmp.Or(err, access.Writable("the spectrum", spectrum)); err != nil {
		return fail(err)
	}
	drops := func(axis, i int) bool {
		return p.config.Dealias == KeepAll && aliased(p.axes[axis], i, p.axes[axis].Modes)
	}
	if field.Device != nil {
		return fail(p.dealiasOnDevice(field, drops))
	}
	p.eachRow(func(first, j, k int) {
		row, all := spectrum.Row(j, k), drops(1, j) || drops(2, k)
		for i := range row {
			if all || drops(0, first+i) {
				row[i] = 0
			}
		}
	})
	return nil
}

// Derivative sets dst to the spectrum of src's derivative along a Fourier axis of
// the given length, where zero means 2π. The Nyquist mode becomes zero, so that a
// real field stays real. dst may be src. It does not communicate.
func (p *Plan[P, S]) Derivative(dst, src *decomp.Field[S], axis decomp.Pencil, length float64) error {
	length = cmp.Or(length, 2*math.Pi)
	to, from := p.spectral, p.spectral
	from.Role = "the source"
	operands := access.NewOperands(nil, 1)
	err := access.Check(operands, &access.Signature{Dst: to, Src: from, Sharing: access.SameField}, []*decomp.Field[S]{dst}, []*decomp.Field[S]{src})
	if err := cmp.Or(err, exchange.CheckPencils(axis, axis), checkLength(length)); err != nil {
		return fail(err)
	}
	if kind := p.config.Kinds[axis]; kind != Fourier {
		return fail(fmt.Errorf("%v is %v, but only a Fourier axis holds its own derivative; multiply by Wavenumbers and go back with the matching kind", axis, kind))
	}
	if err := cmp.Or(access.Writable("the destination", dst), access.Readable("the source", src)); err != nil {
		return fail(err)
	}
	if operands.Dst[0].Device != nil {
		return fail(p.differentiateOnDevice(operands.Dst[0], operands.Src[0], axis, length))
	}
	a := p.axes[axis]
	wavenumber := func(point [3]int) float64 {
		waves := halfWaves(a, point[axis])
		if waves == period(a) {
			return 0
		}
		return math.Pi * float64(waves) / length
	}
	p.eachRow(func(i, j, k int) {
		dst, src := communicator.Bytes(dst.Row(j, k)), communicator.Bytes(src.Row(j, k))
		if unsafe.Sizeof(S(0)) == 8 {
			differentiate(communicator.Elements[float32](dst), communicator.Elements[float32](src), [3]int{i, j, k}, wavenumber)
		} else {
			differentiate(communicator.Elements[float64](dst), communicator.Elements[float64](src), [3]int{i, j, k}, wavenumber)
		}
	})
	return nil
}

// differentiate multiplies a row of interleaved complex numbers, which starts at point, by i times their wavenumbers.
func differentiate[R decomp.Real](dst, src []R, point [3]int, wavenumber func([3]int) float64) {
	for i := 0; i+1 < len(src); i += 2 {
		k := wavenumber(point) // which may be beyond float32, though the products are not
		dst[i], dst[i+1] = R(-k*float64(src[i+1])), R(k*float64(src[i]))
		point[0]++
	}
}
