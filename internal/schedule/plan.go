package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/scheme"
	"github.com/pencilfft/pencil/internal/memory"
)

// MaxLength is the longest axis of a transform.
const MaxLength = 1 << 22

// Config is what a plan depends on, beside its lists.
type Config struct {
	Package string // starts every error
	Procs   [2]int
	// ZProcs, unless zero, is the process grid of a chain's Z pencils. See [Transform3D.ZProcs].
	ZProcs    [2]int
	RealBytes int // 4 or 8
	// Portable and Gonum are the engines that a user can name in place of the fastest. A GPU runs neither.
	Portable, Gonum bool
	// Device plans for a GPU, where a chain's passes always fuse if no transpose is between them, and other passes never do.
	Device bool
	// Batch is how many sets of fields a run takes. Only a chain takes more than one.
	Batch int
	// Overlap lets a transpose run until its arrays are needed. In a chain, the method decides that.
	Overlap bool
	Options exchange.Options
}

// A Plan is the schedules of some lists. They run one at a time, and share their scratch and transposes.
type Plan struct {
	Config
	Schedules []*Schedule // one for each list
	// Chain says that the plan is a transform or a solve. Its passes then load from and store to the
	// transposes' own blocks, so no step starts or waits, and there are no buffers.
	Chain           bool
	Transposes      []exchange.Spec
	Buffers, Planes int
	// Sets divides a chain's transposes. There is one set, unless a Map parts the way back from the way forward.
	Sets []TransposeSet
}

// A TransposeSet is the transposes from First up to the next set's. They carry one batch, and share work arrays.
type TransposeSet struct{ First, Batch int }

// A Schedule is a planned list. When its last step has run, no transpose is in flight.
type Schedule struct {
	Name     string
	Arrays   []Array
	Borrowed ArrayID // zero unless the last of a chain's transposes can use that field
	Steps    []Step

	partNames []string
}

// NameOf names a run with so many fields. Ranks compare these names, and so find that their counts differ.
func (s *Schedule) NameOf(fields int) string {
	if fields <= len(s.partNames) {
		return s.partNames[fields-1]
	}
	return s.Name
}

// A StepKind says what a step does.
type StepKind int

const (
	// Compute is one trip through memory: a pass, or several that each plane goes through in turn.
	Compute StepKind = iota
	// Start starts a transpose.
	Start
	// Wait waits for one.
	Wait
	// Invoke carries out a Call.
	Invoke
)

// A Step is one thing that a runner does.
type Step struct {
	Kind      StepKind
	Passes    []Pass // of Compute
	Op        *Op    // of the others
	Transpose int    // of Start and Wait: an index into the plan's Transposes
}

// A Pass loads a few lines of its sources into a tile, does all its operations on them and stores
// its destinations, until it has done all lines. A Visit is a pass by itself.
type Pass struct {
	Axis     decomp.Pencil // of the lines
	Ops      []Op
	Src, Dst []ArrayID
}

// HasMap reports whether one of the operations is a Map.
func (p Pass) HasMap() bool {
	return slices.ContainsFunc(p.Ops, func(op Op) bool { return op.Kind == Map })
}

// A HomeKind is a kind of memory.
type HomeKind int

const (
	// InTile is for an array that never leaves its pass, or that the plan has no use for.
	InTile HomeKind = iota
	// InField is the caller's memory.
	InField
	// InPlane is for an array that never leaves its step. Each thread holds one plane of it, in cache.
	InPlane
	// InBuffer holds all of the rank's part.
	InBuffer
	// InTranspose is the blocks of one of a chain's transposes: work arrays, the rank's own or its node
	// peers', and message buffers.
	InTranspose
)

// A Home is where an array lies.
type Home struct {
	Kind     HomeKind
	Index    int  // among those of its kind
	Backward bool // InTranspose: the transpose runs in reverse
}

// New plans some lists. Its error lacks the package's name.
func New(cfg Config, lists ...*List) (*Plan, error) {
	if cfg.Batch < 1 || cfg.Batch > exchange.MaxBatch {
		return nil, fmt.Errorf("a batch of %d fields: the count must be from 1 to %d", cfg.Batch, exchange.MaxBatch)
	}
	p := &Plan{Config: cfg, Chain: lists[0].chain}
	var undone []int // a chain's transposes that have run forward only
	for _, l := range lists {
		for _, op := range l.Ops {
			if n := op.Transform.Points; n > MaxLength {
				return nil, fmt.Errorf("%v has %d points, but a transform takes at most %d along an axis", op.Pencil, n, MaxLength)
			}
		}
		s := &Schedule{Name: l.Name, Arrays: slices.Clone(l.Arrays), Borrowed: l.Borrowed}
		for n := 1; n < cfg.Batch; n++ {
			s.partNames = append(s.partNames, fmt.Sprint(l.Name, ", batch ", n))
		}
		steps := p.fusePasses(s, p.fuseOps(s, p.dropTransposes(l)))
		if p.Chain {
			steps, undone = p.linkChain(s, steps, undone)
		}
		if l.alone && l.Borrowed == 0 {
			s.workInDestination(steps[len(steps)-1].Passes)
		}
		p.place(s, steps)
		p.Schedules = append(p.Schedules, s)
	}
	if lists[0].alone && !slices.ContainsFunc(p.Schedules, (*Schedule).usesTransposes) {
		p.Transposes = nil
	}
	for _, s := range p.Schedules {
		if a := s.Arrays[s.Borrowed]; s.Borrowed != 0 && (len(p.Transposes) == 0 || !p.carries(p.Transposes[len(p.Transposes)-1], a.Shape)) {
			s.Borrowed = 0
		}
	}
	return p, nil
}

func (p *Plan) carries(t exchange.Spec, s Shape) bool {
	return t.Size == s.Size && t.ElemSize == p.ElemSize(s)
}

// Machine returns what the plan's tile programs run on.
func (p *Plan) Machine() kernel.Machine {
	if p.Portable {
		return kernel.Machine{ISA: kernel.Portable, RealBytes: p.RealBytes}
	}
	return kernel.Machine{ISA: kernel.Best(), RealBytes: p.RealBytes}
}

// ElemSize returns the bytes in one value.
func (p *Plan) ElemSize(s Shape) int {
	if s.Real {
		return p.RealBytes
	}
	return 2 * p.RealBytes
}

// Dense returns how a rank's part of an array lies in a buffer, without its address.
func (p *Plan) Dense(a Array, rank int) array.View {
	layout := decomp.Layout{Size: a.Size, Procs: p.Procs}
	if a.Pencil == decomp.Z {
		layout.Procs = cmp.Or(p.ZProcs, p.Procs)
	}
	return array.Dense(layout.Box(a.Pencil, rank), p.ElemSize(a.Shape), nil)
}

// KeepsLinesWhole reports whether no transpose before or after a pass cuts its lines.
func (p *Plan) KeepsLinesWhole(s *Schedule, pass *Pass) bool {
	return !slices.ContainsFunc(slices.Concat(pass.Src, pass.Dst), func(id ArrayID) bool {
		a := s.Arrays[id]
		if a.Home.Kind != InTranspose {
			return false
		}
		cuts := func(pencil decomp.Pencil) bool { // the last rank has points in every pencil
			a.Pencil = pencil
			return p.Dense(a, p.Procs[0]*p.Procs[1]-1).Size()[pass.Axis] < a.Size[pass.Axis]
		}
		return cuts(p.Transposes[a.Home.Index].From) || cuts(p.Transposes[a.Home.Index].To)
	})
}

// Plane is like Dense for an array InPlane, whose planes all have one address.
func (p *Plan) Plane(a Array, rank int) array.View {
	v := p.Dense(a, rank)
	// An odd number of line pairs spreads a column over all the cache's sets.
	v.Stride[1], v.Stride[2] = memory.RoundUp(v.Stride[1], 128)|128, 0
	if a.Count > 0 {
		v.FieldStride = v.Stride[1] * (v.Size()[1] | 1)
	}
	return v
}

// ScratchSizes returns the bytes in each of a rank's buffers, and in each of one thread's planes.
func (p *Plan) ScratchSizes(rank int) (buffers, planes []int) {
	buffers, planes = make([]int, p.Buffers), make([]int, p.Planes)
	for _, s := range p.Schedules {
		for _, a := range s.Arrays {
			if i := a.Home.Index; a.Home.Kind == InBuffer {
				buffers[i] = max(buffers[i], p.Dense(a, rank).Bytes())
			} else if a.Home.Kind == InPlane && p.Dense(a, rank).Bytes() > 0 {
				v := p.Plane(a, rank)
				planes[i] = max(planes[i], v.Stride[1]*v.Size()[1], v.FieldStride*a.Count)
			}
		}
	}
	return buffers, planes
}

// TimeStep returns the plans of a Navier-Stokes step on so many nodes with one kind of ends, and of the
// pressure solve that each of its Invoke steps runs. They can be read but not run. Package navier sets it, for the cost model.
var TimeStep func(cfg Config, nodes [3]int, ends scheme.Boundary) (step, solve *Plan, err error)
