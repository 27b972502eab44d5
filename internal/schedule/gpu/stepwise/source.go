package stepwise

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/pencilfft/pencil/internal/schedule"
)

var (
	//go:embed pass.cu
	passSource string
	//go:embed solve.cu
	solveSource string
)

// A writer writes the kernel of a pass. It loads each source as late as it can and stores each
// result at once, so that few arrays take up registers at a time.
type writer struct {
	*schedule.Pass
	homes  func(schedule.ArrayID) schedule.Home
	alongX bool

	body   strings.Builder
	values map[schedule.ArrayID]*value
	count  int // of the variables
	// arrays, operators and factors list the kernel's arguments.
	arrays    []schedule.ArrayID
	operators []schedule.Operator
	factors   []factor
	mostLive  int // arrays in registers
}

// A value is a variable of the kernel's type Values.
type value struct {
	name   string
	spread bool // over the line, as it is loaded and stored along x, and not in segments; see Values in pass.cu
}

// A factor is an operation's Factors[n].
type factor struct {
	op *schedule.Op
	n  int
}

func (w *writer) line(format string, arguments ...any) {
	fmt.Fprintf(&w.body, "\t"+format+"\n", arguments...)
}

func (w *writer) newValue(spread bool) *value {
	w.count++
	return &value{fmt.Sprint("v", w.count), spread}
}

func (w *writer) array(a schedule.ArrayID) int {
	if !slices.Contains(w.arrays, a) {
		w.arrays = append(w.arrays, a)
	}
	return slices.Index(w.arrays, a)
}

func (w *writer) factor(op *schedule.Op, n int) string {
	w.factors = append(w.factors, factor{op, n})
	return fmt.Sprintf("Real(a.factors[%d])", len(w.factors)-1)
}

// load returns the variable that holds an array, and loads it if none does. It returns nil for the array 0.
func (w *writer) load(a schedule.ArrayID) *value {
	if a != 0 && w.values[a] == nil {
		w.values[a] = w.newValue(w.alongX)
		w.line("Values %s = place.load(a.arrays[%d]);", w.values[a].name, w.array(a))
	}
	return w.values[a]
}

func (w *writer) arrange(v *value, spread bool) {
	if v != nil && v.spread != spread {
		w.line("block.rearrange<%t>(%s);", v.spread, v.name)
		v.spread = spread
	}
}

func (w *writer) store(a schedule.ArrayID) {
	for _, src := range w.Src { // which the result may overwrite
		if w.homes(src) == w.homes(a) {
			w.load(src)
		}
	}
	w.arrange(w.values[a], w.alongX)
	w.line("place.store(a.arrays[%d], %s);", w.array(a), w.values[a].name)
}

func (w *writer) solve(o schedule.Operator, x *value) *value {
	y, index, reach := w.newValue(false), len(w.operators), stencilReach(o.Operator)
	if w.operators = append(w.operators, o); reach == 0 {
		w.arrange(x, false)
		w.line("Values %s = block.weigh(a.operators[%d], %s);", y.name, index, x.name)
	} else {
		w.line("Values %s = block.solve<%d, %t>(a.operators[%d], %s);", y.name, reach, x.spread, index, x.name)
	}
	return y
}

// operation writes the statements for the pass's Ops[i].
func (w *writer) operation(i int) {
	op, later := &w.Ops[i], w.Ops[i+1:]
	var in []*value
	for _, a := range op.In {
		in = append(in, w.load(a))
	}
	live := 1
	for a := range w.values {
		if schedule.Reads(later, a) || op.Kind == schedule.Compact && op.In[1] == a {
			live++
		}
	}
	w.mostLive = max(w.mostLive, live)
	if op.Kind == schedule.Compact {
		in[0] = w.solve(op.Operator, in[0])
	}

	// The result takes the arrangement that needs the fewest changes.
	stored := slices.Contains(w.Dst, op.Out) && !slices.ContainsFunc(later, func(next schedule.Op) bool { return next.Out == op.Out })
	votes := map[bool]int{}
	for _, v := range in {
		if v != nil {
			votes[v.spread]++
		}
	}
	if stored {
		votes[w.alongX]++
	}
	out := w.newValue(votes[true] > votes[false])
	var terms []string
	for n, v := range in {
		w.arrange(v, out.spread)
		switch {
		case v == nil:
		case n == 0 || op.Kind == schedule.Sum:
			terms = append(terms, w.factor(op, n)+" * "+v.name+".at[q]")
		case n == 1 && op.Kind == schedule.Product:
			terms[0] += " * " + v.name + ".at[q]"
		default:
			terms = append(terms, v.name+".at[q]")
		}
	}
	w.line("Values %s;", out.name)
	w.line("EACH(q, POINTS) %s.at[q] = %s;", out.name, strings.Join(terms, " + "))
	if w.values[op.Out] = out; stored {
		w.store(op.Out)
	}
}

// write writes the operations.
func (w *writer) write() {
	w.values = map[schedule.ArrayID]*value{}
	for i := range w.Ops {
		w.operation(i)
	}
}

// source returns the kernel "pass". shape holds a block's lines, its segments and their pitch, as
// expressions. The kernel leaves room in a multiprocessor's registers for so many threads.
func (w *writer) source(shape [3]string, threads int) string {
	library, start := passSource, "\tconst Place place(a);\n"
	if len(w.operators) > 0 {
		library, start = library+solveSource, start+"\tconst Block block(a, place);\n"
	}
	return fmt.Sprintf(`#define POINTS %d
#define ALONG_X %t
#define LINES %s
#define SEGMENTS %s
#define PITCH %s
#define ARRAYS %d
#define OPERATORS %d
#define FACTORS %d
%s
extern "C" __global__ void __launch_bounds__(%d, 1) pass(const Arguments a) {
%s%s}
`, points, w.alongX, shape[0], shape[1], shape[2], len(w.arrays), max(len(w.operators), 1), len(w.factors), library, threads, start, &w.body)
}
