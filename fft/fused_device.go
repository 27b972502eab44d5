package fft

import (
	"fmt"
	"strings"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/array/backing"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/gpu"
)

// CUDA is the [Functions] of a plan on a GPU. Each is the statements of CUDA C++ that run for one point, as the Body
// of a [decomp.LoopConfig] is. All ranks must give the same text, and variables of the same names and types.
type CUDA struct {
	// Before, Physical and After see the point's values of their fields in the arrays in and out, which are Real or
	// Complex in the plan's precision. They may not change in. For After, out is the destinations' own values, and
	// otherwise it starts at zero. Before and After also see the wavenumbers kx, ky and kz.
	Before, Physical, After string
	// Header has any constants and __device__ functions for all three.
	Header string
	// Variables are as for a loop. Physical sees the fields that lie as the plan's physical ones do,
	// and Before and After see those that lie as its spectra do.
	Variables map[string]decomp.Variable
}

// The places of a fused plan's functions.
const (
	before = iota
	between
	after
)

var functionNames = [...]string{"Before", "Physical", "After"}

func (c *CUDA) body(place int) string { return [...]string{c.Before, c.Physical, c.After}[place] }

func (f *Functions[P, S]) given(place int) (inGo, inCUDA bool) {
	return [...]bool{f.Before != nil, f.Physical != nil, f.After != nil}[place], strings.TrimSpace(f.CUDA.body(place)) != ""
}

// has reports whether a function is there in the form that runs on g.
func (f *Functions[P, S]) has(place int, g *decomp.Grid) bool {
	inGo, inCUDA := f.given(place)
	if g.Space() == decomp.Device {
		return inCUDA
	}
	return inGo
}

// checkSpace returns an error if a function is there only in the form that cannot run on g.
func (f *Functions[P, S]) checkSpace(g *decomp.Grid) error {
	for place, name := range functionNames {
		switch inGo, inCUDA := f.given(place); {
		case f.has(place, g):
		case inGo:
			return fmt.Errorf("the grid is in device memory, but Go functions run on the host; give %s as CUDA.%[1]s too", name)
		case inCUDA:
			return fmt.Errorf("the grid is in %v memory, but CUDA source runs on a GPU; give CUDA.%s as a Go function too", g.Space(), name)
		}
	}
	return nil
}

// fuseOnDevice is collective. The ranks have agreed on the counts.
func (p *Plan[P, S]) fuseOnDevice(f *Functions[P, S]) (*Fused[P, S], error) {
	g := p.physical.Grid
	mappings, variables, err := p.deviceMappings(f)
	var sources []communicator.Setting
	for place, m := range mappings {
		sources = append(sources, communicator.Setting{Name: "the source or variables of CUDA." + functionNames[place], Value: m.Function.Checksum()})
	}
	if err := access.Group(g).Agree("fft", fail(err), sources...); err != nil {
		return nil, err
	}
	t, err := newTotals(g, f.Sums, f.Maxima)
	if err != nil {
		return nil, err
	}
	fused, err := p.newFused(f, p.transform.Through(mappings[before], mappings[between], mappings[after], f.Sources), t)
	if err != nil {
		return nil, err
	}
	runner, _ := fused.queue.Runner.(*gpu.Runner)
	t.onDevice, fused.queue.Always = runner.Gather, elementwise.Uses(variables)
	return fused, nil
}

func (p *Plan[P, S]) deviceMappings(f *Functions[P, S]) (mappings [3]schedule.Mapping, variables []elementwise.Variable, err error) {
	if variables, err = elementwise.Bind(access.Stream(p.physical.Grid).Rank(), f.CUDA.Variables); err != nil {
		return mappings, nil, err
	}
	placeOf := func(fields access.Parameter) elementwise.Place {
		return elementwise.Place{Grid: (*backing.Grid)(fields.Grid), Pencil: int(fields.Pencil)}
	}
	if stray := elementwise.Stray(variables, placeOf(p.physical), placeOf(p.spectral)); stray != "" {
		return mappings, nil, fmt.Errorf("%s is neither a physical field of the plan nor a spectrum; make it on PhysicalGrid in the %v pencil, or on SpectralGrid in the %v pencil",
			stray, p.physical.Pencil, p.spectral.Pencil)
	}
	counts := [...]int{f.Sources, f.Inputs, f.Outputs, f.Destinations}
	for place, name := range functionNames {
		if mappings[place].Count = counts[place+1]; !f.has(place, p.physical.Grid) {
			continue
		}
		values, fields, wavenumbers := elementOf[S](), p.spectral, p.Wavenumbers(f.Length)
		if place == between {
			values, fields, wavenumbers = elementOf[P](), p.physical, [3][]float64{}
		}
		function := &elementwise.Function{
			Name: name, Body: f.CUDA.body(place), Header: f.CUDA.Header, RealBytes: values.realBytes, Real: values.real,
			Inputs: counts[place], Outputs: counts[place+1], Updates: place == after,
			Wavenumbers: wavenumbers, Variables: placeOf(fields).Select(variables), Sums: f.Sums, Maxima: f.Maxima,
		}
		if err := function.Check(); err != nil {
			return mappings, nil, err
		}
		mappings[place].Function = function
	}
	return mappings, variables, nil
}
