package fft

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/array/backing"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
)

var dealiasing = elementwise.Builtin{Outputs: 1, Numbers: []string{"firstX", "lastX", "firstY", "lastY", "firstZ", "lastZ"}, Body: `
if ((i >= firstX && i <= lastX) || (j >= firstY && j <= lastY) || (k >= firstZ && k <= lastZ)) out[0] = 0;`}

// dealiasOnDevice relies on the modes that an axis drops being neighbours.
func (p *Plan[P, S]) dealiasOnDevice(spectrum access.Field, drops func(axis, i int) bool) error {
	var bounds []float64
	for axis, a := range p.axes {
		first, last := a.Len(), -1
		for i := range a.Len() {
			if drops(axis, i) {
				first, last = min(first, i), i
			}
		}
		bounds = append(bounds, float64(first), float64(last))
	}
	return elementwise.Apply[S]((*backing.Grid)(p.spectral.Grid), &dealiasing, []array.View{spectrum.View}, bounds, nil)
}

var differentiating = elementwise.Builtin{Inputs: 1, Outputs: 1, Numbers: []string{"axis", "modes", "length"}, Body: `
const double n = axis == 0 ? i : axis == 1 ? j : k, waves = 2 * n == modes ? 0 : 2 * n > modes ? n - modes : n;
const double wavenumber = 6.283185307179586 * waves / length;
out[0] = Complex(-wavenumber * in[0].im, wavenumber * in[0].re);`}

func (p *Plan[P, S]) differentiateOnDevice(dst, src access.Field, axis decomp.Pencil, length float64) error {
	numbers := []float64{float64(axis), float64(p.axes[axis].Modes), length}
	return elementwise.Apply[S]((*backing.Grid)(p.spectral.Grid), &differentiating, []array.View{src.View, dst.View}, numbers, nil)
}

//go:embed shells.cu
var shellsSource string

// shellSums is the kernels' Shells.
type shellSums struct {
	data           unsafe.Pointer
	row, plane     int
	size           [3]int
	axes           [3]unsafe.Pointer
	sums           unsafe.Pointer
	shells, blocks int
	width          float64
}

// A shellMode is the kernel's Mode.
type shellMode struct {
	squared, weight float64
	index           int
}

const (
	shellThreads = 128
	// The blocks of the kernel together have at most this many sums, unless one alone has more.
	mostShellSums = 1 << 21
)

// sumShellsOnDevice is sumShells with only the shells' sums crossing to the host.
func (p *Plan[P, S]) sumShellsOnDevice(s *device.Stream, energy []float64, width float64, wavenumbers, weights [3][]float64, components []*decomp.Field[S]) error {
	box, rank, values := p.spectral.Grid.Box(p.spectral.Pencil), s.Rank(), elementOf[S]()
	if box.Empty() {
		return nil
	}
	source := fmt.Sprintf("#define REAL %s\n#define PARTS %d\n%s", cuda.RealType(values.realBytes), int(unsafe.Sizeof(S(0)))/values.realBytes, shellsSource)
	kernel, err := rank.Card.Compile(source, "sumShells")
	if err != nil {
		return err
	}
	var modes []shellMode
	for axis := range 3 {
		for i := box.Lo[axis]; i < box.Hi[axis]; i++ {
			modes = append(modes, shellMode{wavenumbers[axis][i] * wavenumbers[axis][i], weights[axis][i], i - box.Lo[axis]})
		}
	}
	args := shellSums{size: box.Size(), shells: len(energy), width: width}
	slices.SortStableFunc(modes[:args.size[0]], func(a, b shellMode) int { return cmp.Compare(a.squared, b.squared) })
	args.blocks = max(min(args.size[1]*args.size[2], device.MostPartials, mostShellSums/args.shells), 1)

	table, sumsBytes := communicator.Bytes(modes), 8*args.shells*args.blocks
	m, err := rank.AllocZeroed(sumsBytes + len(table))
	if err != nil {
		return err
	}
	defer m.Release()
	if err := s.CopyNow(m.Bytes()[sumsBytes:], table); err != nil {
		return err
	}
	args.sums = m.Ptr()
	for axis, at := 0, sumsBytes; axis < 3; axis++ {
		args.axes[axis], at = unsafe.Add(m.Ptr(), at), at+args.size[axis]*int(unsafe.Sizeof(shellMode{}))
	}
	for _, f := range components {
		view := access.Of(f).View
		args.data, args.row, args.plane = view.Data, view.Stride[1], view.Stride[2]
		device.Launch(s, kernel, cuda.Shape{Grid: [3]int{args.blocks, 1, 1}, Block: [3]int{shellThreads, 1, 1}, SharedBytes: 16 * shellThreads}, &args)
	}
	args.data = nil
	device.Launch(s, kernel, device.Cover(args.shells), &args)
	return s.CopyNow(communicator.Bytes(energy), m.Bytes()[:8*args.shells])
}
