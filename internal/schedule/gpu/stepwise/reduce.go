package stepwise

import (
	_ "embed"
	"math"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/schedule"
)

//go:embed reduce.cu
var reduceSource string

// reductionArgs is the kernel's Reduction.
type reductionArgs struct {
	arrays [3]struct {
		data   unsafe.Pointer
		stride [3]int
	}
	weights                     [3]unsafe.Pointer
	partials                    unsafe.Pointer
	size                        [3]int
	count, quantity, byY, parts int
	sign                        float64
}

// A reduction has some blocks work on each plane, and joins their results in order on the host.
type reduction struct {
	*schedule.Reduction
	runner *Runner
	kernel *cuda.Kernel
	shape  cuda.Shape
	arrays []*schedule.Array
	args   reductionArgs

	firstPlane int
	onCard     []byte
	partials   []float64 // by plane, part and number
}

// newReduction is for arrays of which the rank has the given box.
func (r *Runner) newReduction(s *schedule.Schedule, op *schedule.Op, box decomp.Box) *reduction {
	d := &reduction{Reduction: op.Reduction, runner: r, kernel: r.kernel(device.TotalsSource+reduceSource, "reduce")}
	size, axis := box.Size(), d.Axis()
	planes, rows := size[axis], size[decomp.Y+decomp.Z-axis]
	block := [3]int{min(size[0], 32), min(rows, device.Threads/32), 1}
	parts := max(min(device.MostPartials/planes, rows/block[1]), 1)
	d.shape = cuda.Shape{Grid: [3]int{planes * parts, 1, 1}, Block: block, SharedBytes: 8 * device.Threads}
	d.firstPlane, d.partials = box.Lo[axis], make([]float64, planes*parts*d.Quantity.Width())
	d.onCard = r.tables.AllocZeroed(8 * len(d.partials))
	d.args = reductionArgs{partials: device.Address(d.onCard), size: size, count: len(op.In), quantity: int(d.Quantity), parts: parts, sign: d.Sign}
	if d.ByY {
		d.args.byY = 1
	}
	for _, a := range op.In {
		d.arrays = append(d.arrays, &s.Arrays[a])
	}
	for axis, weights := range d.Weights {
		if weights == nil {
			continue
		}
		own := weights[box.Lo[axis]:] // other boxes may start here and end later
		if r.weights[&own[0]] == nil {
			r.weights[&own[0]] = r.tables.Upload(communicator.Bytes(own))
		}
		d.args.weights[axis] = r.weights[&own[0]]
	}
	return d
}

func (d *reduction) launch() {
	r := d.runner
	for i, a := range d.arrays {
		v := r.view(a)
		d.args.arrays[i].data, d.args.arrays[i].stride = v.Data, v.Stride
	}
	device.Launch(r.branch.Stream, *d.kernel, d.shape, &d.args)
	r.pending = append(r.pending, d)
}

// fetch waits for the card, and fills in the results.
func (d *reduction) fetch() error {
	if err := d.runner.branch.CopyNow(communicator.Bytes(d.partials), d.onCard); err != nil {
		return err
	}
	width := d.Quantity.Width()
	results := d.Results[width*d.firstPlane:][:len(d.partials)/d.args.parts]
	clear(results)
	for i, value := range d.partials {
		switch result := &results[i/(width*d.args.parts)*width+i%width]; {
		case d.Quantity < schedule.LargestSize:
			*result += value
		case math.IsNaN(value):
			*result = math.Inf(1)
		default:
			*result = max(*result, value)
		}
	}
	return nil
}
