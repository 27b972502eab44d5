package fft

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/number"
)

// maxShells bounds the spectrum of a box whose lengths differ absurdly.
const maxShells = 1 << 24

// EnergySpectrum sums half the squared amplitudes of the components' modes over
// spherical shells, in a box of the given lengths, where zero means 2π. Shell s
// holds the wavenumbers whose modulus is nearest to s times width, the step between
// wavenumbers along the axis that has the finest. Whatever the plan's scale, the shells
// add up to the mean of |u|²/2, where a point on a wall counts half and, for DST1, DST3
// and DCT3, the walls that are not stored count as zero.
//
// It is collective, and returns the same values on every rank.
func (p *Plan[P, S]) EnergySpectrum(length [3]float64, components ...*decomp.Field[S]) (energy []float64, width float64, err error) {
	if err := p.queue.Guard.Enter(); err != nil {
		return nil, 0, err
	}
	defer p.queue.Guard.Leave()
	length = withDefaults(length)
	err = cmp.Or(checkLength(length[0]), checkLength(length[1]), checkLength(length[2]))
	for _, f := range components {
		_, mistake := p.fit("a component", f)
		err = cmp.Or(err, mistake, access.Readable("a component", f))
	}
	wavenumbers, weights := p.Wavenumbers(length), p.Weights()
	width, shells, mistake := p.shells(length, wavenumbers)
	ranks := access.Group(p.physical.Grid)
	if err = cmp.Or(err, mistake); err == nil {
		energy = make([]float64, shells)
		err = p.sumShells(energy, width, wavenumbers, weights, components)
	}
	if err := ranks.Agree("fft", fail(err), communicator.Setting{Name: "the lengths", Value: length}); err != nil {
		return nil, 0, err
	}
	scale := p.energyScale()
	for s := range energy {
		energy[s] *= scale
	}
	return energy, width, ranks.Allreduce(communicator.Bytes(energy), communicator.Bytes(energy), reflect.Float64, communicator.Sum)
}

// sumShells sets energy to the weighted squares of this rank's modes.
func (p *Plan[P, S]) sumShells(energy []float64, width float64, wavenumbers, weights [3][]float64, components []*decomp.Field[S]) error {
	if s := access.Stream(p.spectral.Grid); s != nil {
		return p.sumShellsOnDevice(s, energy, width, wavenumbers, weights, components)
	}
	for _, f := range components {
		p.eachRow(func(first, j, k int) {
			for i, z := range f.Row(j, k) {
				kx, ky, kz := wavenumbers[0][first+i], wavenumbers[1][j], wavenumbers[2][k]
				energy[shellOf(kx*kx+ky*ky+kz*kz, width)] += weights[0][first+i] * weights[1][j] * weights[2][k] * number.Squared(z)
			}
		})
	}
	return nil
}

func shellOf(squaredWavenumber, width float64) int {
	return int(math.Round(math.Sqrt(squaredWavenumber) / width))
}

func (p *Plan[P, S]) shells(length [3]float64, wavenumbers [3][]float64) (width float64, count int, err error) {
	width = math.Inf(1)
	var corner float64
	for axis, kind := range p.config.Kinds {
		if kind == None || p.axes[axis].Points == 1 && kind == Fourier {
			continue
		}
		step := math.Pi / length[axis]
		if kind == Fourier {
			step *= 2
		}
		largest := 0.0
		for _, k := range wavenumbers[axis] {
			largest = max(largest, k*k)
		}
		width, corner = min(width, step), corner+largest
	}
	switch {
	case math.IsInf(width, 1):
		return 0, 0, errors.New("the plan transforms no axis, so it has no shells")
	case !(math.Sqrt(corner)/width < maxShells):
		return 0, 0, fmt.Errorf("the lengths %v call for more than %d shells; check their units", length, maxShells)
	}
	// The corner's square may round differently when it is summed again.
	return width, shellOf(corner*(1+1e-14), width) + 1, nil
}

// energyScale takes a weighted, squared coefficient to its share of the mean of |u|²/2.
func (p *Plan[P, S]) energyScale() float64 {
	size, scale := p.physical.Grid.Size(), 0.5
	if p.config.Scale != ScaleForward {
		scale /= math.Pow(p.config.roundTrip(size), 2)
	}
	for axis, kind := range p.config.Kinds {
		if kind == None {
			scale /= float64(size[axis])
		}
	}
	return scale
}
