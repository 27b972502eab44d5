package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	. "github.com/pencilfft/pencil/internal/schedule"
)

// A problem is random lists on the same fields, which are their first arrays. No two operations have
// the same Factors[0], so it names them. Calls have no functions.
type problem struct {
	Config
	nodes     [3]int
	lists     []*List
	operators map[float64]compact.Config // by Factors[0]
}

const fieldCount = 5

var schemes = [...]scheme.Operator{ // by compact.Operator
	scheme.Derivative, scheme.SecondDerivative, scheme.DerivativeToCells, scheme.DerivativeToNodes, scheme.InterpolateToCells, scheme.InterpolateToNodes,
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func anyPencil(r *rand.Rand) decomp.Pencil { return pick(r, decomp.X, decomp.Y, decomp.Z) }

// newProblem returns a problem whose axes are often shorter than the process grid's.
func newProblem(r *rand.Rand) *problem {
	p := &problem{operators: map[float64]compact.Config{}}
	p.Config = Config{Procs: [2]int{pick(r, 1, 1, 2, 3), pick(r, 1, 1, 2, 3)}, RealBytes: 8, Batch: 1, Overlap: r.IntN(2) == 0}
	var mesh [3]scheme.Axis
	for i := range mesh {
		p.nodes[i] = pick(r, 1, 2, 5, 6, 7, 19)
		mesh[i] = scheme.Axis{Nodes: p.nodes[i], Length: float64(p.nodes[i]), Alpha: 0.3}
		if p.nodes[i] >= 5 && r.IntN(2) == 0 {
			mesh[i].Ends = [2]scheme.Boundary{pick(r, scheme.FreeSlip, scheme.NoSlip), pick(r, scheme.FreeSlip, scheme.NoSlip)}
		}
	}
	pencils := [fieldCount]decomp.Pencil{decomp.X, decomp.Y, decomp.Z, anyPencil(r), anyPencil(r)}
	for n := range 1 + r.IntN(3) {
		l := NewList(fmt.Sprint("list ", n))
		for i, pencil := range pencils {
			l.Field(fmt.Sprint("field ", i), Shape{Size: p.nodes, Real: true}, pencil)
		}
		for range 1 + r.IntN(40) {
			p.addOp(r, l, mesh)
		}
		p.lists = append(p.lists, l)
	}
	return p
}

func (p *problem) addOp(r *rand.Rand, l *List, mesh [3]scheme.Axis) {
	// Recent arrays come up most, which makes long passes.
	a := ArrayID(len(l.Arrays) - 1 - r.IntN(min(pick(r, 1, 4, 99), len(l.Arrays)-1)))
	like := func(model Array, choices ...ArrayID) []ArrayID {
		for id, b := range l.Arrays {
			if b.Shape == model.Shape && b.Pencil == model.Pencil {
				choices = append(choices, ArrayID(id))
			}
		}
		return choices
	}
	source, f, field := l.Arrays[a], (0.5+r.Float64())*pick(r, 1., -1), ArrayID(1+r.IntN(fieldCount))
	b, optional := pick(r, like(source)...), pick(r, like(source, 0)...)
	var out ArrayID
	switch r.IntN(16) {
	case 0, 1, 2, 3:
		axis, kind := mesh[source.Pencil], pick(r, compact.Derivative, compact.SecondDerivative, compact.DerivativeToCells, compact.InterpolateToCells)
		if source.Size[source.Pencil] < axis.Nodes {
			kind = pick(r, compact.DerivativeToNodes, compact.InterpolateToNodes)
		}
		o := Operator{Operator: schemes[kind], Axis: axis, Odd: r.IntN(2) == 0}
		ends := [2]compact.Boundary{compact.Boundary(axis.Ends[0]), compact.Boundary(axis.Ends[1])}
		p.operators[f] = compact.Config{Operator: kind, Length: axis.Length, Ends: ends, Odd: o.Odd, Alpha: axis.Alpha}
		source.Size[source.Pencil] = o.Len()
		out = l.Compact(f, o, a, pick(r, like(source, 0)...))
	case 4:
		out = l.Product(f, a, b, optional)
	case 5, 6:
		out = l.Sum(f, a, r.Float64(), optional, r.Float64(), pick(r, 0, b))
	case 7, 8, 9, 10:
		out = l.Transpose(a, anyPencil(r))
	case 11, 12:
		reduction := &Reduction{Quantity: SquaredTotal, Sign: r.Float64(), ByY: r.IntN(4) == 0}
		for axis, n := range source.Size {
			for range n {
				reduction.Weights[axis] = append(reduction.Weights[axis], 0.5+r.Float64())
			}
		}
		l.Reduce(reduction, a, b)
	case 13:
		var box decomp.Box
		for axis, n := range p.nodes {
			box.Lo[axis], box.Hi[axis] = r.IntN(n)/2, n-r.IntN(n)/2
		}
		factor := pick(r, 0, 1, r.Float64())
		l.Assign(field, Assignment{Box: box, Terms: func() (float64, float64) { return f, factor }})
	case 14:
		l.Call(nil, field)
	default:
		l.Await(a)
	}
	l.Ops[len(l.Ops)-1].Factors[0] = f
	if fields := slices.DeleteFunc(like(l.Arrays[out]), func(a ArrayID) bool { return a == 0 || a > fieldCount }); len(fields) > 0 && r.IntN(4) == 0 {
		l.Into(pick(r, fields...))
	}
}
