package decomp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/gpu"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
)

// A Variable is a field, a number or a buffer that CUDA source sees under a name. It is a plain value, which goroutines may share.
type Variable elementwise.Variable

// FieldVariable is the field's value at each point, to read or to write. The field must have the size and the pencil of the points.
func FieldVariable[T Elem](f *Field[T]) Variable { return Variable(elementwise.Field(f.state())) }

// NumberVariable is a double or a long long. Each run reads *value anew, and compiles nothing.
func NumberVariable[T float64 | int](value *T) Variable { return Variable(elementwise.Number(value)) }

// BufferVariable is a pointer to the buffer's values, as for a profile along one axis.
func BufferVariable[T Elem](b gpu.Buffer[T]) Variable {
	return Variable(elementwise.Buffer[T](device.Span(b)))
}

// LoopConfig is the work of a [Loop]. All ranks must give the same text and counts, and variables of the same names and types.
type LoopConfig struct {
	// Body is the statements of CUDA C++ that run for each point, in no fixed order. They see its global index
	// i, j and k, and the variables. The type Real is float if every field has single precision, and otherwise
	// double. Complex has the parts re and im, the arithmetic operators, conj, timesI and abs2.
	Body string
	// Header has any constants and __device__ functions for Body.
	Header string
	// Variables are what Body sees under their names.
	Variables map[string]Variable
	// Sums and Maxima are the lengths of Body's arrays sums and maxima. At each point they start at zero and at minus
	// infinity, and Body may put the point's values there.
	Sums, Maxima int
}

// A Loop is [Field.EachRow], [Field.SumRows] and [Field.MaxRows] for fields in device memory, where Go functions
// cannot run. It steps over ghosts. One goroutine at a time may run it, and any may close it.
type Loop struct {
	guard  *guard.Plan
	branch *device.Branch
	kernel *elementwise.Kernel
	box    Box
	uses   []guard.Use

	ranks        *comm.Comm // nil if there is nothing to gather
	sums, maxima []float64  // one more sum counts the ranks that failed
}

// NewLoop compiles a loop over the points of a pencil of g, which must be in device memory. It is collective, and
// returns the same error on every rank. The loop is closed with its grid.
func NewLoop(g *Grid, p Pencil, cfg LoopConfig) (*Loop, error) {
	if err := g.checkOpen(); err != nil {
		return nil, err
	}
	ranks := g.ranks().Private
	f, err := cfg.function(g, p)
	err = ranks.Agree("decomp", cmp.Or(p.check(), err), communicator.Setting{Name: "the loop's points", Value: fmt.Sprint(Size(g.Size()), " in ", p)},
		communicator.Setting{Name: "the loop's source, counts or variables", Value: f.Checksum()})
	if err != nil {
		return nil, err
	}
	l := &Loop{
		guard: guard.New("decomp", ranks, guard.Serial), box: g.Box(p), uses: elementwise.Uses(f.Variables),
		sums: make([]float64, cfg.Sums+1), maxima: make([]float64, cfg.Maxima),
	}
	l.guard.OnClose(l.free)
	l.guard.OnClose(g.state().OwnPlan(l.Close, true))
	if l.branch, err = device.Of(ranks).NewBranch(); err == nil {
		l.kernel, err = elementwise.New(l.branch.Stream, f)
	}
	if err = ranks.Agree("decomp", fail(err)); err == nil && cfg.Sums+cfg.Maxima > 0 {
		var own *communicator.Group
		own, err = ranks.Dup()
		l.ranks = (*comm.Comm)(own)
	}
	if err != nil {
		l.guard.Close()
		return nil, err
	}
	return l, nil
}

func (cfg *LoopConfig) function(g *Grid, p Pencil) (*elementwise.Function, error) {
	if g.Space() != Device {
		return nil, fmt.Errorf("decomp: the grid is in %v memory, but CUDA source runs on a GPU; use EachRow, or a grid with the space Device", g.Space())
	}
	if strings.TrimSpace(cfg.Body) == "" {
		return nil, errors.New("decomp: the loop has no Body")
	}
	variables, err := elementwise.Bind(device.Of(g.ranks().Private), cfg.Variables)
	if err != nil {
		return nil, fail(err)
	}
	if stray := elementwise.Stray(variables, elementwise.Place{Grid: g.state(), Pencil: int(p)}); stray != "" {
		return nil, fmt.Errorf("decomp: %s is not a field of the loop's grid, of size %v, in the %v pencil", stray, Size(g.Size()), p)
	}
	f := &elementwise.Function{Name: "Body", Body: cfg.Body, Header: cfg.Header, RealBytes: elementwise.RealBytes(variables), Variables: variables, Sums: cfg.Sums, Maxima: cfg.Maxima}
	if err := f.Check(); err != nil {
		return nil, fail(err)
	}
	return f, nil
}

// Run queues the loop on the rank's current stream, and does not allocate. With sums or maxima it is collective, and
// waits for the card. A variable that is closed is an error, and so is a field that a started operation needs.
func (l *Loop) Run() error {
	if err := l.guard.Enter(); err != nil {
		return err
	}
	defer l.guard.Leave()
	for _, u := range l.uses {
		l.guard.Add(u)
	}
	err := l.guard.Claim()
	if err == nil {
		l.branch.Fork()
		l.kernel.Run(l.branch.Stream, l.box)
		l.branch.End()
		l.branch.Join()
		err = l.branch.Rank().Err()
	}
	if l.ranks == nil {
		return err
	}
	return l.gather(err)
}

// gather is collective even after a mistake, or the other ranks would take this rank's next run for this one.
func (l *Loop) gather(mistake error) error {
	clear(l.sums)
	for i := range l.maxima {
		l.maxima[i] = math.Inf(-1)
	}
	if mistake == nil {
		mistake = l.kernel.Gather(l.branch.Stream, l.Sums(), l.maxima)
	}
	failed := &l.sums[len(l.sums)-1]
	if mistake != nil {
		*failed = 1
	}
	err := comm.Allreduce(l.ranks, l.sums, l.sums, comm.Sum)
	if err == nil && len(l.maxima) > 0 {
		err = comm.Allreduce(l.ranks, l.maxima, l.maxima, comm.Max)
	}
	if err = cmp.Or(mistake, err); err == nil && *failed > 0 {
		return errors.New("decomp: another rank's variable is closed or in use")
	}
	return err
}

// Sums returns the sums of the last Run over all points of all ranks, in the loop's own slice.
// They are the same on every rank, and in every run with the same values.
func (l *Loop) Sums() []float64 { return l.sums[: len(l.sums)-1 : len(l.sums)-1] }

// Maxima is like Sums. A maximum is NaN if one of its values was.
func (l *Loop) Maxima() []float64 { return l.maxima }

// Close frees the loop, but not its fields. It does not wait for other ranks, and may be repeated.
func (l *Loop) Close() error {
	if l != nil && l.guard != nil {
		l.guard.Close()
	}
	return nil
}

func (l *Loop) free() {
	l.branch.Close()
	l.kernel.Close()
	if l.ranks != nil {
		_ = l.ranks.Close() // which has nothing that can fail
	}
}

// fail adds the package's name to an error, if there is one.
func fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("decomp: %w", err)
}
