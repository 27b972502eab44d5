package schedule

import (
	"slices"

	"github.com/pencilfft/pencil/decomp"
)

// coincide reports whether every rank has the same box in two pencils.
func (p *Plan) coincide(a, b decomp.Pencil) bool {
	return a == b || (min(a, b) > decomp.X || p.Procs[0] == 1) && (max(a, b) < decomp.Z || p.Procs[1] == 1)
}

// dropTransposes returns a list's operations without the transposes between pencils that coincide.
// Whatever read the result of one reads its source instead, unless that is overwritten meanwhile.
func (p *Plan) dropTransposes(l *List) (ops []Op) {
	lastRead, standIn := make([]int, len(l.Arrays)), make([]ArrayID, len(l.Arrays))
	for i, op := range l.Ops {
		for _, a := range op.In {
			lastRead[a], standIn[a] = i, a
		}
	}
	for i, op := range l.Ops {
		op.In = slices.Clone(op.In)
		for n, a := range op.In {
			op.In[n] = standIn[a]
		}
		if op.Kind == Transpose && op.Out == op.In[0] {
			continue // a field into itself
		}
		overwrites := func(later Op) bool { return later.Out == op.In[0] }
		if to := l.Arrays[op.Out]; op.Kind == Transpose && p.coincide(op.Pencil, to.Pencil) && to.Home.Kind != InField &&
			!slices.ContainsFunc(l.Ops[i:max(i, lastRead[op.Out])+1], overwrites) {
			standIn[op.Out] = op.In[0]
			continue
		}
		ops = append(ops, op)
	}
	return ops
}

// MostOnDevice is the most operations in a pass on a GPU, where they must fit a kernel's parameters.
const MostOnDevice = 18

// fuseOps makes a pass of each run of operations that can share a tile, and a step of each pass and of each other operation.
func (p *Plan) fuseOps(s *Schedule, ops []Op) (steps []Step) {
	for first := 0; first < len(ops); {
		op, end := &ops[first], first+1
		switch op.Kind {
		case Transpose:
			steps = append(steps, Step{Kind: Start, Op: op})
		case Await:
			steps = append(steps, Step{Kind: Wait, Op: op})
		case Call:
			steps = append(steps, Step{Kind: Invoke, Op: op})
		default:
			for end < len(ops) && sharesTile(ops[first:end], &ops[end]) && (!p.Device || end-first < MostOnDevice) {
				end++
			}
			steps = append(steps, Step{Kind: Compute, Passes: []Pass{newPass(s, ops[first:end], ops[end:])}})
		}
		first = end
	}
	return steps
}

// sharesTile reports whether next can join a pass, and saves a load by doing so.
func sharesTile(pass []Op, next *Op) bool {
	arithmetic := func(op *Op) bool { return op.Kind == Compact || op.Kind == Product || op.Kind == Sum }
	last := &pass[len(pass)-1]
	if last.Kind == Solve || next.Kind == Solve || last.Kind == Map || next.Kind == Map {
		return true
	}
	return last.Pencil == next.Pencil && arithmetic(last) && arithmetic(next) &&
		slices.ContainsFunc(next.In, func(a ArrayID) bool { return a != 0 && (Reads(pass, a) || writes(pass, a)) })
}

// Reads reports whether one of the operations reads an array.
func Reads(ops []Op, a ArrayID) bool {
	return slices.ContainsFunc(ops, func(op Op) bool { return slices.Contains(op.In, a) })
}

func writes(ops []Op, a ArrayID) bool {
	return slices.ContainsFunc(ops, func(op Op) bool { return op.Out == a })
}

// newPass finds what a pass must load, and what it must store for the later operations or the caller.
func newPass(s *Schedule, ops, later []Op) Pass {
	p := Pass{Axis: decomp.Y, Ops: ops} // pointwise work takes lines along y, which load with no shuffling
	for i, op := range ops {
		if op.Kind <= Compact {
			p.Axis = op.Pencil
		} else if op.Reduction != nil && op.Reduction.ByY {
			p.Axis = decomp.Z // its planes hold whole lines along z
		}
		for _, a := range op.In {
			if op.Kind == Visit || a != 0 && !writes(ops[:i], a) && !slices.Contains(p.Src, a) {
				p.Src = append(p.Src, a)
			}
		}
		a := op.Out
		if a != 0 && !slices.Contains(p.Dst, a) && (s.Arrays[a].Home.Kind == InField || Reads(later, a) || !Reads(ops, a)) {
			p.Dst = append(p.Dst, a)
		}
	}
	return p
}

// largestPlane bounds the scratch that a thread gives to one plane.
const largestPlane = 32 << 20

// fusePasses joins neighbouring passes along x and y into one step, which takes each plane through
// them all while it is in cache. With Overlap, a pass that must wait for a transpose begins a step of
// its own, so that the passes before it run meanwhile.
func (p *Plan) fusePasses(s *Schedule, steps []Step) (fused []Step) {
	arriving := map[ArrayID]bool{}
	for _, step := range steps {
		if step.Kind == Start {
			arriving[step.Op.Out] = p.Overlap
		}
		waits := false
		for _, a := range step.reads() {
			waits, arriving[a] = waits || arriving[a], false
		}
		if n := len(fused) - 1; n >= 0 && step.Kind == Compute && fused[n].Kind == Compute && !waits &&
			(p.Device && p.Chain || !p.Device && p.sharePlanes(s, &fused[n].Passes[0], &step.Passes[0])) {
			fused[n].Passes = append(fused[n].Passes, step.Passes[0])
		} else {
			fused = append(fused, step)
		}
	}
	return fused
}

// sharePlanes reports whether every rank has the same planes in two passes, and they are worth taking in turn.
func (p *Plan) sharePlanes(s *Schedule, first, next *Pass) bool {
	a, b := s.Arrays[first.Src[0]], s.Arrays[next.Src[0]]
	return first.Axis != decomp.Z && next.Axis != decomp.Z && (first.Ops[0].Pencil == decomp.Z) == (next.Ops[0].Pencil == decomp.Z) &&
		a.Size[2] == b.Size[2] && b.Size[0] > 1 && b.Size[2] > 1 && b.Size[0]*b.Size[1]*p.ElemSize(b.Shape)*max(b.Count, 1) <= largestPlane
}

// reads returns the arrays that a step reads from memory.
func (s *Step) reads() (arrays []ArrayID) {
	if s.Op != nil {
		return s.Op.In
	}
	for _, pass := range s.Passes {
		arrays = append(arrays, pass.Src...)
	}
	return arrays
}

// writes returns the arrays that a step writes to memory.
func (s *Step) writes() (arrays []ArrayID) {
	if s.Op != nil {
		return []ArrayID{s.Op.Out}
	}
	for _, pass := range s.Passes {
		arrays = append(arrays, pass.Dst...)
	}
	return arrays
}
