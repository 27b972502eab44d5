// Package schedule describes a computation on distributed arrays as plain data, and plans it.
//
// A transform, a Poisson solve, a compact derivative and a time step are each a [List] of
// operations on arrays. [New] turns lists into a [Plan]: passes over memory, the transposes
// between them, and a home for every array. It calls no MPI and touches no data, and every
// rank gets the same plan. Packages cpu and gpu run plans, and the cost model adds them up.
package schedule

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
)

// An ArrayID numbers the arrays of one list. Zero stands for no array, which counts as zeros in a sum.
type ArrayID int

// A Shape is the global size of an array and the kind of its values.
type Shape struct {
	Size [3]int
	Real bool
}

// An Array is one of the caller's fields, which operations may overwrite, or else the result
// of one operation, which never changes.
type Array struct {
	Shape
	Pencil decomp.Pencil
	Name   string // of a field
	Count  int    // of the fields that the array stands for, in a list with a Map; zero means the run's batch
	Home   Home   // which the planner chooses, unless the array is a field
}

// An OpKind says what an operation does. Those from Compact to Visit take real arrays only.
type OpKind int

const (
	// Transform sets Out to Factors[0] times a 1D transform of In[0], along the pencil's axis.
	Transform OpKind = iota
	// Solve has a Solver work on the lines that a forward Transform has just made.
	Solve
	// Compact sets Out to Factors[0] times a compact operator of In[0] along the pencil's axis, plus In[1].
	Compact
	// Product sets Out to Factors[0]·In[0]·In[1] + In[2].
	Product
	// Sum sets Out to the sum of Factors[i]·In[i].
	Sum
	// Visit goes through the planes of In with a Reduction, or with Assignments that may change Out.
	Visit
	// Map has a function set the fields of Out from those of In[0], beside a Transform along x or z.
	Map
	// Transpose sets Out to In[0], in another pencil.
	Transpose
	// Call calls a function that reads and writes the field Out.
	Call
	// Await only waits for In[0], so that the next transpose takes no share of the network before that has arrived.
	Await
)

// An Op is one operation. Its arrays are all in one pencil, except for the Out of a Transpose.
type Op struct {
	Kind    OpKind
	Pencil  decomp.Pencil
	Out     ArrayID
	In      []ArrayID
	Factors [3]float64
	// Varying, if set, gives a Sum's factors in place of Factors.
	Varying func() [3]float64

	Transform kernel.Axis // of a Transform, and of the one before a Solve
	Backward  bool
	Solver    Solver
	Operator  Operator

	Reduction   *Reduction
	Assignments []Assignment
	Map         MapFunc
	// Function is a Map on a GPU.
	Function *elementwise.Function
	Call     func() error
}

// A MapFunc gets one part of the box of each field that it reads, and of each that it sets.
// Threads call it at once, each with other parts. Where the parts cut rows, they do so every MapWidth points.
type MapFunc func(thread int, in, out []array.View)

// MapWidth bounds a Map's parts along x in Z pencils, so that they fit the cache however wide the box is.
const MapWidth = 128

// An Operator is a compact scheme on an axis. Odd says that its source changes sign across a wall.
type Operator struct {
	scheme.Operator
	Axis scheme.Axis
	Odd  bool
}

// Len returns the number of points in a line of the result.
func (o Operator) Len() int {
	if o.ToCells {
		return o.Axis.Cells()
	}
	return o.Axis.Nodes
}

// A List is operations in the order in which they take effect. The order also decides what
// overlaps: a transpose runs until an operation needs it to have ended.
type List struct {
	Name   string // of a run, as in "a Forward transform"
	Arrays []Array
	Ops    []Op

	// Borrowed, if set, is a field that a chain may use as a work array.
	Borrowed ArrayID
	// alone says that a chain runs on one rank's threads, and that its destination shares no memory with its source.
	alone bool
	// chain says that one array goes through the operations in turn, from one field to another, and
	// that it undoes its transposes in reverse order, here or in the plan's next list.
	chain  bool
	fields int
}

// NewList returns an empty list.
func NewList(name string) *List { return &List{Name: name, Arrays: make([]Array, 1)} }

// Field declares the next of the fields that each run is given.
func (l *List) Field(name string, s Shape, p decomp.Pencil) ArrayID {
	l.Arrays = append(l.Arrays, Array{Shape: s, Pencil: p, Name: name, Home: Home{Kind: InField, Index: l.fields}})
	l.fields++
	return ArrayID(len(l.Arrays) - 1)
}

// Into has the last operation write its result to a field of that result's shape and pencil.
func (l *List) Into(field ArrayID) {
	l.Arrays, l.Ops[len(l.Ops)-1].Out = l.Arrays[:len(l.Arrays)-1], field
}

// add appends an operation in the pencil of its first source, with a new array for its result.
func (l *List) add(op Op, s Shape, p decomp.Pencil) ArrayID {
	op.Pencil, op.Out = l.Arrays[op.In[0]].Pencil, ArrayID(len(l.Arrays))
	l.Arrays, l.Ops = append(l.Arrays, Array{Shape: s, Pencil: p, Count: l.Arrays[op.In[0]].Count}), append(l.Ops, op)
	return op.Out
}

// Compact returns factor times an operator of a, along the axis of a's pencil, plus another array.
func (l *List) Compact(factor float64, o Operator, a, plus ArrayID) ArrayID {
	result := l.Arrays[a]
	result.Size[result.Pencil] = o.Len()
	return l.add(Op{Kind: Compact, In: []ArrayID{a, plus}, Factors: [3]float64{factor}, Operator: o}, result.Shape, result.Pencil)
}

// Product returns factor·a·b + plus.
func (l *List) Product(factor float64, a, b, plus ArrayID) ArrayID {
	return l.add(Op{Kind: Product, In: []ArrayID{a, b, plus}, Factors: [3]float64{factor}}, l.Arrays[a].Shape, l.Arrays[a].Pencil)
}

// Sum returns p·a + q·b + r·c.
func (l *List) Sum(p float64, a ArrayID, q float64, b ArrayID, r float64, c ArrayID) ArrayID {
	return l.add(Op{Kind: Sum, In: []ArrayID{a, b, c}, Factors: [3]float64{p, q, r}}, l.Arrays[a].Shape, l.Arrays[a].Pencil)
}

// VaryingSum is Sum with the p, q and r that a function gives. A runner calls that when it is made or refreshed.
func (l *List) VaryingSum(factors func() [3]float64, a, b, c ArrayID) ArrayID {
	return l.add(Op{Kind: Sum, In: []ArrayID{a, b, c}, Varying: factors}, l.Arrays[a].Shape, l.Arrays[a].Pencil)
}

// Transpose returns a in the given pencil.
func (l *List) Transpose(a ArrayID, to decomp.Pencil) ArrayID {
	return l.add(Op{Kind: Transpose, In: []ArrayID{a}}, l.Arrays[a].Shape, to)
}

// Call calls a function that reads and writes a field.
func (l *List) Call(call func() error, field ArrayID) {
	l.Ops = append(l.Ops, Op{Kind: Call, Pencil: l.Arrays[field].Pencil, Out: field, In: []ArrayID{field}, Call: call})
}

// Await holds later operations back until a has arrived.
func (l *List) Await(a ArrayID) {
	l.Ops = append(l.Ops, Op{Kind: Await, Pencil: l.Arrays[a].Pencil, In: []ArrayID{a}})
}
