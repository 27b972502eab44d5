package poisson

import (
	_ "embed"
	"fmt"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
)

//go:embed lift.cu
var liftSource string

// deviceWalls is a correction's work on a device. Its zero value has no walls.
type deviceWalls struct {
	kernel cuda.Kernel
	copier *device.Copier
	branch *device.Branch
	tables [6]*device.Memory // each wall's weights, and then its values
	args   liftArgs
}

// liftArgs is the kernel's Lift.
type liftArgs struct {
	data, weights, values               unsafe.Pointer
	size, stride, weightStep, valueStep [3]int
	scale                               float64
}

// upload copies the n-th wall to the device.
func (d *deviceWalls) upload(g *decomp.Grid, solver *guard.Plan, realBytes, n int, w *wall) (err error) {
	if !w.acts() {
		return nil
	}
	rank := device.Of(access.Group(g))
	if d.copier == nil {
		if err := d.open(solver, rank, realBytes); err != nil {
			return err
		}
	}
	if len(w.values) == 0 {
		return nil
	}
	table := communicator.Bytes(append(append([]float64(nil), w.weights...), w.values...))
	if d.tables[n] == nil {
		if d.tables[n], err = rank.Alloc(len(table)); err != nil {
			return err
		}
	}
	return d.branch.CopyNow(d.tables[n].Bytes(), table)
}

func (d *deviceWalls) open(solver *guard.Plan, rank *device.Rank, realBytes int) error {
	kernel, err := rank.Card.Compile(fmt.Sprintf("#define REAL %s\n%s", cuda.RealType(realBytes), liftSource), "addLift")
	if err != nil {
		return err
	}
	branch, err := rank.NewBranch()
	if err != nil {
		return err
	}
	copier, err := device.NewCopier(branch.Stream)
	if err != nil {
		branch.Close()
		return err
	}
	*d = deviceWalls{kernel: kernel, copier: copier, branch: branch}
	solver.OnClose(d.close)
	return nil
}

// correct sets dst to src with the scales and lifts of the walls that act.
func (d *deviceWalls) correct(dst, src *access.Field, walls *[6]wall, acting []int) {
	d.branch.Fork()
	if dst.View != src.View {
		d.copier.Add(dst.View, src.View)
		d.copier.Flush()
	}
	for _, n := range acting {
		w, table := &walls[n], d.tables[n]
		d.args = liftArgs{data: dst.At(w.box.Lo, 0), size: w.box.Size(), stride: dst.Stride, scale: w.scale}
		if len(w.values) > 0 {
			d.args.weights, d.args.values = unsafe.Add(table.Ptr(), 8*(w.box.Lo[w.axis]-w.first)), unsafe.Add(table.Ptr(), 8*len(w.weights))
		}
		inner, outer := across(w.axis)
		d.args.weightStep[w.axis], d.args.valueStep[inner], d.args.valueStep[outer] = 1, 1, d.args.size[inner]
		device.Launch(d.branch.Stream, d.kernel, device.Cover(w.box.Len()), &d.args)
	}
	d.branch.End()
	d.branch.Join()
}

func (d *deviceWalls) close() {
	d.branch.Close()
	for _, table := range d.tables {
		table.Release()
	}
}
