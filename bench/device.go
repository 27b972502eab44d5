package bench

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/testing/known"
)

//go:embed divide.cu
var divideSource string

// A rival is cuFFT's own 3D plans, forward and back, with no scaling. It reads a
// field of the trial's, and writes arrays of its own.
type rival struct {
	stream         *device.Stream
	plans          []cuda.Plan
	memory         *device.Memory
	dst, src, work unsafe.Pointer
	divide         cuda.Kernel // zero if it only transforms
	spectrum       spectrum
}

// spectrum is the kernel's Spectrum.
type spectrum struct {
	modes unsafe.Pointer
	size  [3]int
}

// aloneOnCard reports whether a run has a GPU's baselines.
func aloneOnCard(g *decomp.Grid) bool { return g.Space() == decomp.Device && g.Comm().Size() == 1 }

// againstFourier makes another trial, whose axes are all Fourier ones, the baseline.
func (t *trial) againstFourier(fourier *trial) {
	t.baseline = fourier.run
	t.report = func(result *Result, baselineMS float64) error {
		result.FourierMS = baselineMS
		return nil
	}
}

// againstCuFFT makes a rival the trial's baseline, where one can do the same job.
// With solve it divides between its transforms.
func againstCuFFT[T decomp.Elem](t *trial, src known.Batch[T], solve bool) error {
	g, view := src[0].Grid(), access.Of(src[0])
	size := g.Size()
	if !aloneOnCard(g) || len(src) > 1 || slices.Min(size[:]) < 2 || size[2] >= 1<<16 {
		return nil
	}
	r := &rival{stream: access.Stream(g), src: view.Data, spectrum: spectrum{size: size}}
	access.Own(g, r.close)
	if err := r.prepare(view.Stride[0], number.Narrow[T](1i) == 0, solve); err != nil {
		return fmt.Errorf("bench: cuFFT's own plan: %w", err)
	}
	t.baseline = r.run
	t.report = func(result *Result, baselineMS float64) error {
		result.CuFFTMS = baselineMS
		return nil
	}
	return nil
}

func (r *rival) prepare(elem int, isReal, solve bool) (err error) {
	rank, size := r.stream.Rank(), r.spectrum.size
	domains, realBytes := []cuda.Domain{cuda.Complex}, elem/2
	if isReal {
		domains, realBytes = []cuda.Domain{cuda.FromReal, cuda.ToReal}, elem
	}
	workBytes := 0
	for _, domain := range domains {
		plan, bytes, err := rank.Card.NewPlan(cuda.FFT{Domain: domain, RealBytes: realBytes, Points: []int{size[2], size[1], size[0]}, Batch: 1})
		if err != nil {
			return err
		}
		r.plans, workBytes = append(r.plans, plan), max(workBytes, bytes)
	}
	array := memory.RoundUp((size[0]+2)*size[1]*size[2]*elem, 2<<20) // holds points or modes
	if r.memory, err = rank.Alloc(2*array + workBytes + 1); err != nil {
		return err
	}
	r.dst, r.spectrum.modes, r.work = r.memory.Ptr(), unsafe.Add(r.memory.Ptr(), array), unsafe.Add(r.memory.Ptr(), 2*array)
	if solve {
		r.divide, err = rank.Card.Compile("#define REAL "+cuda.RealType(realBytes)+"\n"+divideSource, "divide")
	}
	return err
}

func (r *rival) run() error {
	card, stream, size := r.stream.Rank().Card, r.stream.Handle(), r.spectrum.size
	if err := card.Transform(stream, r.plans[0], r.spectrum.modes, r.src, r.work, false); err != nil {
		return err
	}
	if r.divide != 0 {
		shape := cuda.Shape{Grid: [3]int{((size[0]/2+1)*size[1]-1)/device.Threads + 1, size[2], 1}, Block: [3]int{device.Threads, 1, 1}}
		device.Launch(r.stream, r.divide, shape, &r.spectrum)
	}
	return card.Transform(stream, r.plans[len(r.plans)-1], r.dst, r.spectrum.modes, r.work, true)
}

func (r *rival) close() (err error) {
	r.memory.Release()
	for _, plan := range r.plans {
		err = cmp.Or(err, r.stream.Rank().Card.ClosePlan(plan))
	}
	return err
}
