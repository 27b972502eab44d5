package schedule_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/exchange"
	. "github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/schedule/queue"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/internal/testing/schemetest"
)

// evaluate does an operation on global arrays. A call adds noise.
func (p *problem) evaluate(op *Op, in []schemetest.Array) schemetest.Array {
	if op.Kind == Compact {
		in[0] = in[0].Times(schemetest.Matrix(p.operators[op.Factors[0]], p.nodes[op.Pencil]), int(op.Pencil))
	}
	return schemetest.NewArray(in[0].Size, func(i, j, k int) float64 {
		var x [3]float64
		for n, a := range in {
			if a.Data != nil {
				x[n] = a.At(i, j, k)
			}
		}
		for _, a := range op.Assignments {
			if offset, factor := a.Terms(); a.Box.Contains(i, j, k) {
				x[0] = offset + factor*x[0]
			}
		}
		f := op.Factors
		return [...]float64{
			Compact: f[0]*x[0] + x[1], Product: f[0]*x[0]*x[1] + x[2], Sum: f[0]*x[0] + f[1]*x[1] + f[2]*x[2],
			Transpose: x[0], Visit: x[0], Call: x[0] + schemetest.Noise(i, j, k), Await: 0,
		}[op.Kind]
	})
}

// squaredTotals returns the results of such a reduction of two global arrays.
func squaredTotals(r *Reduction, a, b schemetest.Array) []float64 {
	totals := make([]float64, a.Size[r.Axis()])
	for n := range a.Data {
		i, j, k := n%a.Size[0], n/a.Size[0]%a.Size[1], n/a.Size[0]/a.Size[1]
		term := a.At(i, j, k) + r.Sign*b.At(i, j, k)
		totals[[...]int{i, j, k}[r.Axis()]] += r.Weights[0][i] * r.Weights[1][j] * r.Weights[2][k] * term * term
	}
	return totals
}

func tolerance(want []float64) float64 { return 1e-9 * max(floats.Norm(want, math.Inf(1)), 1e-3) }

// checkRunner is collective. It runs a problem that is this rank's own, and checks what its calls and reductions see.
func checkRunner(t *ranktest.T, c *comm.Comm, p *problem, grid decomp.Config) {
	grid.Size, grid.Procs, p.Device = p.nodes, p.Procs, grid.Space == decomp.Device
	g, err := decomp.New(c, grid)
	require.NoError(t, err)
	defer g.Close()
	var fields [fieldCount + 1]*decomp.Field[float64]
	var operands [][]access.Field
	arrays, totals, callsDue := map[ArrayID]schemetest.Array{}, map[*Reduction][]float64{}, 0
	for a := ArrayID(1); a <= fieldCount; a++ {
		fields[a], err = decomp.NewFieldWith[float64](g, p.lists[0].Arrays[a].Pencil, decomp.FieldConfig{Ghosts: [3]int{int(a % 2), int(a % 3), 0}})
		require.NoError(t, err)
		arrays[a] = schemetest.NewArray(p.nodes, func(i, j, k int) float64 { return schemetest.Noise(i+20*int(a), j, k) })
		fields[a].Fill(arrays[a].At)
		operands = append(operands, []access.Field{access.Of(fields[a])})
		p.lists[len(p.lists)-1].Call(nil, a) // to see how the field ends
	}
	call := func(f *decomp.Field[float64], want schemetest.Array) func() error {
		callsDue++
		return func() error {
			got, worst := gputest.OnHost(t, f), 0.0
			f.Fill(func(i, j, k int) float64 {
				worst = max(worst, math.Abs(got.At(i, j, k)-want.At(i, j, k)))
				return got.At(i, j, k) + schemetest.Noise(i, j, k)
			})
			require.LessOrEqual(t, worst, tolerance(want.Data))
			callsDue--
			return nil
		}
	}
	for _, l := range p.lists {
		for i := range l.Ops {
			op, in := &l.Ops[i], []schemetest.Array(nil)
			for _, a := range op.In {
				in = append(in, arrays[a])
			}
			if op.Kind == Call {
				op.Call = call(fields[op.Out], in[0])
			} else if op.Reduction != nil {
				totals[op.Reduction] = squaredTotals(op.Reduction, in[0], in[1])
			}
			if op.Out != 0 {
				arrays[op.Out] = p.evaluate(op, slices.Clone(in))
			}
		}
	}

	plan, err := New(p.Config, p.lists...)
	require.NoError(t, err)
	runner, err := queue.NewListRunner(g, plan, "the plan", 0)
	require.NoError(t, err)
	defer runner.Close()
	for n, l := range p.lists {
		require.NoError(t, runner.Run(n, operands))
		for _, op := range l.Ops {
			if r := op.Reduction; r != nil {
				require.NoError(t, comm.Allreduce(c, r.Results, r.Results, comm.Sum))
				require.InDeltaSlice(t, totals[r], r.Results, tolerance(totals[r]))
			}
		}
	}
	require.Zero(t, callsDue)
}

// checkRunners is collective over as many ranks as any problem has.
func checkRunners(t *ranktest.T, c *comm.Comm, problems int, space decomp.Space) {
	for seed := range problems {
		p := newProblem(rand.New(rand.NewPCG(uint64(seed), 1)))
		p.Options = exchange.Options{Method: exchange.Method(seed % 4), NoBackground: seed%3 == 0}
		t.Run(fmt.Sprint("seed ", seed), func(t *ranktest.T) {
			t.Sizes(c, []int{p.Procs[0] * p.Procs[1]}, func(t *ranktest.T, c *comm.Comm) {
				checkRunner(t, c, p, decomp.Config{Space: space, Threads: 1 + seed/4%2})
			})
		})
	}
}

var mostRanks = ranktest.Config{Backends: ranktest.Goroutines, Ranks: 9}

// The runners' tests are here, and not in their packages, to share the planner's lists.
func TestRunnerOnRandomLists(t *testing.T) {
	ranktest.Run(t, mostRanks, func(t *ranktest.T, c *comm.Comm) {
		checkRunners(t, c, ranktest.Cases(100), decomp.Heap)
	})
}

func TestRandomListsOnDevice(t *testing.T) {
	ranktest.Large(t) // each problem has a dozen kernels of its own to compile
	gputest.Run(t, mostRanks, func(t *ranktest.T, c *comm.Comm) {
		checkRunners(t, c, 20, decomp.Device)
	})
}
