package fft

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/queue"
	"github.com/pencilfft/pencil/transpose"
)

// Functions are the caller's work in a [Fused] plan. Each is called once for each of the rank's rows
// along x, or for each piece of a long one, in no fixed order, on several threads at once. A panic in one fails the job with its message.
// All ranks must give the same counts, none of which may pass 1024.
type Functions[P, S decomp.Elem] struct {
	// Inputs fields go to physical space, and Outputs come back.
	Inputs, Outputs int
	// Physical sets the Outputs rows Out from the Inputs rows In.
	Physical func(*Rows[P])

	// Before, if set, makes the Inputs spectra: it sets their rows Out from the rows In of the
	// sources, which it must not change. Without it, the sources are those spectra.
	Before func(*Rows[S])
	// After, if set, takes the Outputs spectra as rows In. Its rows Out are the destinations' own. It
	// may read and change both. Without it, the destinations are set to those spectra.
	After func(*Rows[S])
	// Sources and Destinations are the numbers of fields that Run takes. Zero means Inputs, and Outputs.
	Sources, Destinations int

	// Length is the box's extent, for the rows' wavenumbers. Zero means 2π.
	Length [3]float64
	// Sums and Maxima are how many of each the functions gather.
	Sums, Maxima int

	// CUDA has the functions for a grid in device memory, where Go functions cannot run. A program may give both.
	CUDA CUDA
}

// Rows are the same row along x of several fields. They are valid until the function that is given them returns.
type Rows[T decomp.Elem] struct {
	// In and Out hold a row of each field, all of one length.
	In, Out [][]T
	// I, J and K are the global index of the rows' first point.
	I, J, K int
	// In spectral space, element i has the wavenumbers (Kx[i], Ky, Kz) of [Plan.Wavenumbers].
	Kx []float64
	// Ky is as Kx says.
	Ky float64
	// Kz is as Kx says.
	Kz float64
	// Sums start at zero and Maxima at minus infinity, and the function may put its row's values
	// there. [Fused.Sums] and [Fused.Maxima] then give the results over all rows of all ranks.
	Sums, Maxima []float64
	// Thread is the calling thread, from 0 to below the grid's Threads, for any scratch of the function's own.
	Thread int
}

// A Fused plan takes spectra to physical space, has a function work on them there, and takes its results
// back. The function gets each row while it is in cache, and the physical fields are never stored.
// Goroutines may use it as they may a [Plan].
type Fused[P, S decomp.Elem] struct {
	signature access.Signature
	queue     *queue.Queue
	totals    *totals
	text      string
}

// Fuse plans Backward, the functions and Forward as one, with p's grid and configuration but for
// Batch, InPlace and DestroyInput. The result needs nothing more of p, which may be closed, and is itself
// closed with the grid. Fuse is collective, and returns the same error on every rank.
func (p *Plan[P, S]) Fuse(f Functions[P, S]) (*Fused[P, S], error) {
	g := p.physical.Grid
	if err := access.CheckGrid(g); err != nil {
		return nil, fail(err)
	}
	f.Sources, f.Destinations, f.Length = cmp.Or(f.Sources, f.Inputs), cmp.Or(f.Destinations, f.Outputs), withDefaults(f.Length)
	counts := fmt.Sprintf("{Inputs %d, Outputs %d, Sources %d, Destinations %d, Sums %d, Maxima %d, Before %t, After %t}",
		f.Inputs, f.Outputs, f.Sources, f.Destinations, f.Sums, f.Maxima, f.has(before, g), f.has(after, g))
	err := access.Group(g).Agree("fft", fail(f.check(g)),
		communicator.Setting{Name: "the plan to fuse", Value: fmt.Sprintf("%T %v %+v", p, g.Size(), p.config)},
		communicator.Setting{Name: "the functions", Value: counts}, communicator.Setting{Name: "the lengths", Value: f.Length})
	if err != nil {
		return nil, err
	}
	if g.Space() == decomp.Device {
		return p.fuseOnDevice(&f)
	}
	modes, points := p.spectral.Grid.Box(p.spectral.Pencil), g.Box(p.physical.Pencil)
	t, err := newTotals(g, f.Sums, f.Maxima, modes, points, modes)
	if err != nil {
		return nil, err
	}
	wavenumbers := p.Wavenumbers(f.Length)
	list := p.transform.Through(
		schedule.Mapping{Count: f.Inputs, Map: byRows(f.Before, f.Sources, f.Inputs, g.Threads(), wavenumbers, t, 0)},
		schedule.Mapping{Count: f.Outputs, Map: byRows(f.Physical, f.Inputs, f.Outputs, g.Threads(), [3][]float64{}, t, 1)},
		schedule.Mapping{Count: f.Destinations, Map: byRows(f.After, f.Outputs, f.Destinations, g.Threads(), wavenumbers, t, 2)}, f.Sources)
	return p.newFused(&f, list, t)
}

// newFused is collective, and takes over the totals.
func (p *Plan[P, S]) newFused(f *Functions[P, S], list *schedule.List, t *totals) (*Fused[P, S], error) {
	planner := p.queue.Plan.Config
	planner.Batch = 1
	q, err := queue.New(p.physical.Grid, planner, list)
	if err != nil {
		t.close()
		return nil, err
	}
	q.Guard.OnClose(t.close)
	q.Dst, q.Src = make([]access.Field, f.Destinations), make([]access.Field, f.Sources)
	signature := access.NewSignature(p.spectral.Grid, p.spectral.Pencil, p.spectral.Grid, p.spectral.Pencil, access.Unpaired)
	signature.Dst.Reads = guard.Box
	return &Fused[P, S]{signature: signature, queue: q, totals: t, text: fmt.Sprintf("%d fields to %d, %s", f.Inputs, f.Outputs, p.describe(q))}, nil
}

func (f *Functions[P, S]) check(g *decomp.Grid) error {
	if err := f.checkSpace(g); err != nil {
		return err
	}
	switch {
	case !f.has(between, g):
		return errors.New("a fused plan needs a Physical function")
	case min(f.Inputs, f.Outputs, f.Sources, f.Destinations) < 1 || max(f.Inputs, f.Outputs, f.Sources, f.Destinations) > exchange.MaxBatch:
		return fmt.Errorf("%d inputs, %d outputs, %d sources and %d destinations: each count must be from 1 to %d",
			f.Inputs, f.Outputs, f.Sources, f.Destinations, exchange.MaxBatch)
	case min(f.Sums, f.Maxima) < 0 || max(f.Sums, f.Maxima) > exchange.MaxBatch:
		return fmt.Errorf("%d sums and %d maxima: each count must be from 0 to %d", f.Sums, f.Maxima, exchange.MaxBatch)
	case !f.has(before, g) && f.Sources != f.Inputs:
		return fmt.Errorf("%d sources cannot be %d inputs; give a Before function that makes those", f.Sources, f.Inputs)
	case !f.has(after, g) && f.Destinations != f.Outputs:
		return fmt.Errorf("%d outputs cannot be %d destinations; give an After function that sets those", f.Outputs, f.Destinations)
	}
	return cmp.Or(checkLength(f.Length[0]), checkLength(f.Length[1]), checkLength(f.Length[2]))
}

// byRows returns the map that calls f, if there is one, on each row. Its sums and maxima go to a part of the totals.
func byRows[T decomp.Elem](f func(*Rows[T]), inputs, outputs, threads int, wavenumbers [3][]float64, t *totals, part int) schedule.MapFunc {
	if f == nil {
		return nil
	}
	type state struct {
		Rows[T]
		rows [][]T
		_    [128]byte // keeps the threads' cache lines apart
	}
	states := make([]state, threads)
	for i := range states {
		states[i].rows = make([][]T, inputs+outputs, inputs+outputs+128/int(unsafe.Sizeof([]T{}))+1)
	}
	return func(thread int, in, out []array.View) {
		s, box := &states[thread], &in[0].Box
		for k := box.Lo[2]; k < box.Hi[2]; k++ {
			for j := box.Lo[1]; j < box.Hi[1]; j++ {
				s.Rows = Rows[T]{In: s.rows[:inputs:inputs], Out: s.rows[inputs:], I: box.Lo[0], J: j, K: k, Thread: thread}
				for n := range in {
					s.In[n] = array.Row[T](&in[n], j, k)
				}
				for n := range out {
					s.Out[n] = array.Row[T](&out[n], j, k)
				}
				if wavenumbers[0] != nil {
					if k+1 < box.Hi[2] { // the processor cannot foresee the step from one plane to the next
						prefetchRows(in, j, k+1)
						prefetchRows(out, j, k+1)
					}
					s.Kx, s.Ky, s.Kz = wavenumbers[0][box.Lo[0]:box.Hi[0]], wavenumbers[1][j], wavenumbers[2][k]
				}
				s.Sums, s.Maxima = t.row(part, box.Lo[0], j, k)
				f(&s.Rows)
			}
		}
		clear(s.rows)
	}
}

// longestPrefetch is the bytes of a row after which the processor has seen where it goes. Of longer bursts, it would drop most.
const longestPrefetch = 192

func prefetchRows(views []array.View, j, k int) {
	for n := range views {
		if v := &views[n]; v.FieldStride == 0 { // a field of the caller's, and not scratch
			array.Prefetch(v.At([3]int{v.Box.Lo[0], j, k}, 0), min(v.Stride[0]*(v.Box.Hi[0]-v.Box.Lo[0]), longestPrefetch))
		}
	}
}

// Run takes the sources through the plan into the destinations. They are all spectra of the plan that was
// fused, with any ghosts. Every source has been read before any destination is written, so a field may be both.
// Run is collective and does not allocate. A field that does not fit is an error on this rank alone, before anything is sent.
func (f *Fused[P, S]) Run(dst, src []*decomp.Field[S]) error {
	if err := access.Begin(f.queue.Operands, &f.signature, dst, src); err != nil {
		return err
	}
	defer f.queue.End()
	if err := f.queue.Do(0); err != nil {
		return err
	}
	return f.totals.gather()
}

// Sums returns the sums of the last Run, in the plan's own slice. They are the same on every
// rank, and do not depend on the number of threads.
func (f *Fused[P, S]) Sums() []float64 { return f.totals.sums }

// Maxima is like Sums. A maximum is NaN if one of its values was.
func (f *Fused[P, S]) Maxima() []float64 { return f.totals.maxima }

// Counters returns this rank's totals for the plan's exchanges.
func (f *Fused[P, S]) Counters() transpose.Counters {
	return transpose.Counters(f.queue.Runner.Counters())
}

// ScratchBytes returns the size of this rank's work arrays, buffers and tiles.
func (f *Fused[P, S]) ScratchBytes() int { return f.queue.Runner.ScratchBytes() + f.totals.bytes }

// String describes the plan, as [Plan.String] does.
func (f *Fused[P, S]) String() string { return f.text }

// Explain lists in words what Run does, pass by pass. The text is for people, and may change.
func (f *Fused[P, S]) Explain() string { return f.queue.Plan.Explain() }

// Close frees the plan. It does not wait for other ranks, and may be repeated.
func (f *Fused[P, S]) Close() error {
	if f != nil {
		f.queue.Guard.Close()
	}
	return nil
}
