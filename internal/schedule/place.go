package schedule

import (
	"cmp"
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/exchange"
)

// linkChain puts a transpose between each two of a chain's fused passes, and returns only
// their steps. Where the pencils coincide it has just the rank's own block, and so is a work array.
// One that undoes the last of undone is that transpose in reverse, in the same memory.
func (p *Plan) linkChain(s *Schedule, steps []Step, undone []int) ([]Step, []int) {
	steps = slices.DeleteFunc(steps, func(step Step) bool { return step.Kind != Compute })
	for i := 1; i < len(steps); i++ {
		before, after := &steps[i-1].Passes[len(steps[i-1].Passes)-1], &steps[i].Passes[0]
		a, backward := s.Arrays[after.Src[0]], before.Ops[len(before.Ops)-1].Backward
		home := Home{Kind: InTranspose, Index: len(p.Transposes)}
		if last := len(undone) - 1; backward && last >= 0 {
			home.Index, home.Backward, undone = undone[last], true, undone[:last]
		} else {
			if !backward {
				undone = append(undone, home.Index)
			}
			if len(undone) == 1 || home.Index == 0 {
				p.Sets = append(p.Sets, TransposeSet{First: home.Index, Batch: cmp.Or(a.Count, p.Batch)})
			}
			p.Transposes = append(p.Transposes, exchange.Spec{Size: a.Size, From: before.Axis, To: after.Axis, ElemSize: p.ElemSize(a.Shape), ZProcs: p.ZProcs, AlignedRows: a.Count > 0})
		}
		s.Arrays[before.Dst[0]].Home, s.Arrays[after.Src[0]].Home = home, home
	}
	return steps, undone
}

// workInDestination moves a lone rank's work arrays into the destination, if they have its shape, given the last step's passes.
// That pays where those then run across rows in place, which spares them the fetching of lines to store to.
func (s *Schedule) workInDestination(last []Pass) {
	if len(last) > 1 || last[0].Axis == decomp.X {
		return
	}
	dst := s.Arrays[destination]
	for i := range s.Arrays {
		if a := &s.Arrays[i]; a.Home.Kind == InTranspose && a.Shape == dst.Shape {
			a.Home = dst.Home
		}
	}
}

func (s *Schedule) usesTransposes() bool {
	return slices.ContainsFunc(s.Arrays, func(a Array) bool { return a.Home.Kind == InTranspose })
}

// A placer goes through one schedule's steps in order. It gives arrays their planes and buffers,
// and puts each transpose's wait before the first step that needs it.
type placer struct {
	*Plan
	*Schedule
	inFlight []Step
	// taken holds the planes and buffers of the arrays that a later pass or step will read.
	taken map[Home]bool
}

// place fills in the schedule's steps, and the homes that its arrays still lack.
func (p *Plan) place(s *Schedule, steps []Step) {
	pl := placer{Plan: p, Schedule: s, taken: map[Home]bool{}}
	lastStep := make([]int, len(s.Arrays)) // to touch each array
	for i := range steps {
		for _, a := range slices.Concat(steps[i].reads(), steps[i].writes()) {
			lastStep[a] = i
		}
	}
	for i, step := range steps {
		reads, writes := step.reads(), step.writes()
		pl.wait(func(t *Op) bool {
			return slices.Contains(reads, t.Out) || slices.Contains(writes, t.Out) || slices.Contains(writes, t.In[0])
		})
		switch step.Kind {
		case Wait:
		case Start:
			pl.start(step)
		default:
			for n := range step.Passes {
				pl.placePass(step.Passes[n:], func(a ArrayID) bool { return lastStep[a] > i })
			}
			s.Steps = append(s.Steps, step)
		}
		// A buffer is free only after the step, in which threads are at different planes.
		clear(pl.taken)
		for a, last := range lastStep {
			if last > i {
				pl.taken[s.Arrays[a].Home] = true
			}
		}
	}
	pl.wait(func(*Op) bool { return true })
}

// wait adds the waits for those transposes in flight that a step needs.
func (pl *placer) wait(needs func(transpose *Op) bool) {
	pl.inFlight = slices.DeleteFunc(pl.inFlight, func(t Step) bool {
		if t.Kind = Wait; needs(t.Op) {
			pl.Steps = append(pl.Steps, t)
		}
		return needs(t.Op)
	})
}

func (pl *placer) start(step Step) {
	to := &pl.Arrays[step.Op.Out]
	if to.Home.Kind == InTile {
		to.Home = pl.take(InBuffer, &pl.Buffers)
	}
	spec := exchange.Spec{Size: to.Size, From: step.Op.Pencil, To: to.Pencil, ElemSize: pl.ElemSize(to.Shape)}
	if step.Transpose = slices.Index(pl.Transposes, spec); step.Transpose < 0 {
		step.Transpose, pl.Transposes = len(pl.Transposes), append(pl.Transposes, spec)
	}
	pl.Steps, pl.inFlight = append(pl.Steps, step), append(pl.inFlight, step)
	pl.wait(func(*Op) bool { return !pl.Overlap })
}

// placePass finds homes for the destinations of the first of a step's remaining passes.
func (pl *placer) placePass(passes []Pass, outlivesStep func(ArrayID) bool) {
	// A pass loads whole lines before it stores them, so it can overwrite the sources that it is the last to read.
	dying := slices.DeleteFunc(slices.Clone(passes[0].Src), func(a ArrayID) bool {
		return outlivesStep(a) || slices.ContainsFunc(passes[1:], func(later Pass) bool { return slices.Contains(later.Src, a) })
	})
	for _, a := range passes[0].Dst {
		dst, kind, count := &pl.Arrays[a], InPlane, &pl.Planes
		if dst.Home.Kind != InTile {
			continue
		}
		if outlivesStep(a) || len(passes) == 1 {
			kind, count = InBuffer, &pl.Buffers
		}
		i := slices.IndexFunc(dying, func(b ArrayID) bool {
			src := &pl.Arrays[b]
			return src.Home.Kind == kind && src.Shape == dst.Shape && !pl.moving(src.Home)
		})
		if i < 0 {
			dst.Home = pl.take(kind, count)
		} else {
			dst.Home = pl.Arrays[dying[i]].Home
			dying = slices.Delete(dying, i, i+1)
		}
	}
	for _, a := range dying {
		if home := pl.Arrays[a].Home; home.Kind == InPlane {
			delete(pl.taken, home)
		}
	}
}

// take returns the first free one of so many planes or buffers. It adds one rather than wait for a transpose.
func (pl *placer) take(kind HomeKind, count *int) Home {
	home := Home{Kind: kind}
	for pl.taken[home] || pl.moving(home) {
		home.Index++
	}
	pl.taken[home], *count = true, max(*count, home.Index+1)
	return home
}

// moving reports whether a transpose in flight reads or writes a home.
func (pl *placer) moving(h Home) bool {
	return slices.ContainsFunc(pl.inFlight, func(t Step) bool { return pl.Arrays[t.Op.In[0]].Home == h || pl.Arrays[t.Op.Out].Home == h })
}
