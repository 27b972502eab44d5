package decomp

import (
	"errors"
	"fmt"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/backing"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/team"
)

// Row returns this rank's values along x at the global j and k, without ghosts. It panics unless
// the row is in this rank's box, and for a field in device memory.
func (f *Field[T]) Row(j, k int) []T {
	f.mustBeOpen()
	f.mustBeOnHost()
	box := f.Box()
	if !box.Contains(box.Lo[0], j, k) {
		panic(fmt.Sprintf("decomp: the row at the global y = %d and z = %d is outside this rank's box %v", j, k, box))
	}
	first, n := f.Index(box.Lo[0], j, k), box.Hi[0]-box.Lo[0]
	return f.state().Data()[first : first+n : first+n]
}

// EachRow calls visit for each of this rank's rows along x, with the global index of its first point.
// The rank's threads do so at once, each for other rows. visit may change the row, and finds the
// same row of another field with [Field.Row]. A field in device memory goes through a copy on the host,
// which a [Loop] avoids.
//
// EachRow does not communicate. Like the loops below, on the host it allocates nothing once it has run,
// if visit is made only once.
func (f *Field[T]) EachRow(visit func(row []T, i, j, k int)) error {
	_, err := f.loop(rowLoop[T]{visit: visit}, guard.Box)
	return err
}

// SumRows returns the sum of value over the rows of all ranks. It calls value as EachRow calls visit, but only
// to read. It is collective, gives every rank the same result, and that does not depend on the number of threads.
func (f *Field[T]) SumRows(value func(row []T, i, j, k int) float64) (float64, error) {
	sum, err := f.loop(rowLoop[T]{value: value, op: comm.Sum}, 0)
	return real(sum), err
}

// MaxRows is like SumRows for the largest value. It is NaN if any is.
func (f *Field[T]) MaxRows(value func(row []T, i, j, k int) float64) (float64, error) {
	largest, err := f.loop(rowLoop[T]{value: value, op: comm.Max}, 0)
	return real(largest), err
}

// Sum is like SumRows for the field's own values. It adds them in double precision. A field in device
// memory stays there, and gives the same result in every run.
func (f *Field[T]) Sum() (T, error) {
	sum, err := f.loop(rowLoop[T]{own: values, op: comm.Sum}, 0)
	return number.Narrow[T](sum), err
}

// Norm is like Sum for the square root of the sum of the squared absolute values.
func (f *Field[T]) Norm() (float64, error) {
	sum, err := f.loop(rowLoop[T]{own: squares, op: comm.Sum}, 0)
	if err != nil || real(sum) > 1e-280 && real(sum) < 1e280 {
		return math.Sqrt(real(sum)), err
	}
	// Squares may have overflowed or vanished.
	largest, err := f.MaxAbs()
	if err != nil || !(largest > 0) || math.IsInf(largest, 0) {
		return largest, err
	}
	sum, err = f.loop(rowLoop[T]{own: squares, unit: largest, op: comm.Sum}, 0)
	return largest * math.Sqrt(real(sum)), err
}

// MaxAbs is like MaxRows for the absolute values of the field.
func (f *Field[T]) MaxAbs() (float64, error) {
	largest, err := f.loop(rowLoop[T]{own: moduli, op: comm.Max}, 0)
	return real(largest), err
}

// A measure is what a loop takes of a row when the caller gives no function.
type measure int

const (
	values measure = iota + 1
	squares
	moduli
)

// A rowLoop is the job of one loop over a field. It has one of visit, value and own.
type rowLoop[T Elem] struct {
	visit func(row []T, i, j, k int)
	value func(row []T, i, j, k int) float64
	own   measure
	unit  float64 // of squares, unless it is zero
	op    comm.Op

	view    array.View
	results []complex128 // one for each row, so that it does not matter which thread took it
	total   [3]float64   // the last counts the ranks that failed
}

// loop runs l over the field, and combines the rows' results unless it only visits them.
func (f *Field[T]) loop(l rowLoop[T], writes guard.Parts) (complex128, error) {
	if f == nil || f.Grid().checkOpen() != nil {
		return 0, errors.New("decomp: the field is nil, or its grid is closed")
	}
	ranks := f.Grid().ranks()
	host, err := f.forLoop(writes, l.own != 0)
	if err == nil && l.visit == nil && l.value == nil && l.own == 0 {
		err = errors.New("the function for the rows is nil")
	}
	var view array.View
	var onDevice bool
	if err == nil {
		var owner guard.Owner
		var open bool
		if view, owner, open = host.Hold(); open {
			defer owner.Release()
			onDevice = owner.Device != nil
		} else {
			err = errors.New("the field is closed")
		}
	}
	if err == nil && onDevice {
		var measured complex128
		if measured, err = f.measureOnDevice(view, l.own, l.unit); err == nil {
			return (&rowLoop[T]{op: l.op, results: []complex128{measured}}).combine((*comm.Comm)(ranks.Private))
		}
	}
	if err != nil {
		if writes == 0 { // the other ranks must not take this rank's next reduction for this one
			_, _ = (&rowLoop[T]{op: l.op, total: [3]float64{2: 1}}).combine((*comm.Comm)(ranks.Private))
		}
		return 0, fmt.Errorf("decomp: %w", err)
	}
	job, _ := f.state().Loop.Swap(nil).(*rowLoop[T])
	if job == nil {
		job = new(rowLoop[T])
	}
	defer func() {
		*job = rowLoop[T]{results: job.results}
		f.state().Loop.Swap(job)
	}()
	l.view, l.results = view, job.results
	if size := view.Size(); l.visit == nil && l.results == nil && size[0] > 0 {
		l.results = make([]complex128, size[1]*size[2])
	}
	*job = l
	if ranks.Team.Run(job); l.visit != nil {
		return 0, backing.Copy(f.state(), host)
	}
	return job.combine((*comm.Comm)(ranks.Private))
}

// forLoop returns the field, unless it is closed or an operation needs it. For a loop that cannot run on a
// device, it returns a copy of a field that is on one.
func (f *Field[T]) forLoop(writes guard.Parts, runsOnDevice bool) (*backing.Field[T], error) {
	if f.state().Closed() {
		return nil, errors.New("the field is closed")
	}
	if err := f.state().Check("the field", guard.Box, writes); err != nil {
		return nil, err
	}
	if runsOnDevice {
		return f.state(), nil
	}
	return f.state().OnHost(int(Heap))
}

// Work does one thread's share of the rows.
func (l *rowLoop[T]) Work(thread, threads int) {
	size, lo := l.view.Size(), l.view.Box.Lo
	first, end := team.Share(size[1]*size[2]*min(size[0], 1), thread, threads)
	for n := first; n < end; n++ {
		j, k := lo[1]+n%size[1], lo[2]+n/size[1]
		switch row := array.Row[T](&l.view, j, k); {
		case l.visit != nil:
			l.visit(row, lo[0], j, k)
		case l.value != nil:
			l.results[n] = complex(l.value(row, lo[0], j, k), 0)
		default:
			l.results[n] = l.measure(row)
		}
	}
}

func (l *rowLoop[T]) measure(row []T) complex128 {
	var re, im float64
	for _, value := range row {
		switch z := number.Widen(value); {
		case l.own == values:
			re, im = re+real(z), im+imag(z)
		case l.own == moduli && imag(z) == 0:
			re = max(re, math.Abs(real(z)))
		case l.own == moduli:
			re = max(re, math.Hypot(real(z), imag(z)))
		case l.unit != 0:
			z = complex(real(z)/l.unit, imag(z)/l.unit)
			fallthrough
		default:
			re += real(z)*real(z) + imag(z)*imag(z)
		}
	}
	return complex(re, im)
}

// measuring is measure for one point on a device. One kernel takes all three, which saves compiling.
var measuring = elementwise.Builtin{Numbers: []string{"measure", "unit"}, Inputs: 1, Sums: 2, Maxima: 1, Body: fmt.Sprintf(`
const ComplexOf<double> z(in[0]);
if (measure == %d) sums[0] = z.re, sums[1] = z.im;
else if (measure == %d) sums[0] = abs2(unit == 0 ? z : z / unit);
else maxima[0] = z.im == 0 ? fabs(z.re) : hypot(z.re, z.im);`, values, squares)}

// measureOnDevice returns the measure of the rank's whole box.
func (f *Field[T]) measureOnDevice(view array.View, own measure, unit float64) (complex128, error) {
	totals := []float64{0, 0, math.Inf(-1)}
	err := elementwise.Apply[T](f.state().Grid(), &measuring, []array.View{view}, []float64{float64(own), unit}, totals)
	if own == moduli {
		return complex(totals[2], 0), err
	}
	return complex(totals[0], totals[1]), err
}

// combine is collective.
func (l *rowLoop[T]) combine(c *comm.Comm) (complex128, error) {
	if l.op == comm.Max {
		l.total[0] = math.Inf(-1)
	}
	for _, z := range l.results {
		if l.op == comm.Sum {
			l.total[0], l.total[1] = l.total[0]+real(z), l.total[1]+imag(z)
		} else {
			l.total[0] = max(l.total[0], real(z))
		}
	}
	err := comm.Allreduce(c, l.total[:], l.total[:], l.op)
	if err == nil && l.total[2] > 0 {
		return 0, errors.New("decomp: another rank's field is closed or in use, or its call is wrong")
	}
	return complex(l.total[0], l.total[1]), err
}
