package gpu

import (
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A task is one of three things: a pass, a mapping or, with neither, a transpose.
type task struct {
	Needs
	name      string
	pass      Pass
	transpose schedule.Home
	mapping   *mapping
}

func passTask(name string, p Pass) task { return task{Needs: p.Needs(), name: name, pass: p} }

// A lineTransform is one of a schedule's transforms, seen from the side of its points in either direction.
type lineTransform struct {
	*schedule.Op
	points, modes array.View
	transpose     []task      // the one between this transform and the next towards the points, if any
	blocks        []array.Box // of the result, in order along the lines, if a transpose then packs them
}

// plain reports whether cuFFT can do the transform on the array itself.
func (t *lineTransform) plain() bool {
	a := t.Transform
	return a.Kind == kernel.Fourier && a.Modes == a.Points && a.Zeros == 0 && (!a.Real || t.Pencil == decomp.X && a.Points > 1)
}

func (r *Runner) dense(s *schedule.Schedule, a schedule.ArrayID) array.View {
	return r.plan.Dense(s.Arrays[a], r.rank)
}

// tasksOf turns a schedule into tasks. It gathers each direction's scales into one, since cuFFT
// cannot scale and a kernel of ours must.
func (r *Runner) tasksOf(s *schedule.Schedule) []task {
	var forward, backward []lineTransform // both from the points to the spectrum
	var solver schedule.Solver
	var arrival []task
	var maps [3]*schedule.Op // before, between and after the transforms
	scale := [2]float64{1, 1}
	for _, step := range s.Steps {
		for _, pass := range step.Passes {
			var departure []task
			if home := s.Arrays[pass.Dst[0]].Home; home.Kind == schedule.InTranspose {
				spec, to := r.plan.Transposes[home.Index], s.Arrays[pass.Dst[0]]
				if to.Pencil = spec.To; home.Backward {
					to.Pencil = spec.From
				}
				departure = []task{{Needs: Needs{Dst: r.plan.Dense(to, r.rank), Src: pitched(r.dense(s, pass.Dst[0]))}, transpose: home}}
			}
			for i := range pass.Ops {
				op := &pass.Ops[i]
				in, out := r.dense(s, op.In[0]), r.dense(s, op.Out)
				var blocks []array.Box
				if departure != nil && i == len(pass.Ops)-1 {
					blocks = r.blocksAlong(op.Pencil, out.Box, departure[0].transpose)
				}
				switch {
				case op.Kind == schedule.Solve:
					solver = op.Solver
				case op.Kind == schedule.Map:
					maps[min(len(backward), 1)+min(len(forward), 1)] = op // by how many directions have come before it
				case op.Backward:
					backward, scale[1] = slices.Insert(backward, 0, lineTransform{op, out, in, departure, blocks}), scale[1]*op.Factors[0]
				default:
					forward, scale[0] = append(forward, lineTransform{op, in, out, arrival, blocks}), scale[0]*op.Factors[0]
				}
			}
			arrival = departure
		}
	}
	switch {
	case solver != nil:
		return r.roundTrip(forward, backward, solver, scale)
	case maps[1] != nil:
		return r.through(s, maps, forward, backward, scale)
	case forward != nil:
		return r.transform(forward, scale[0])
	}
	return reversed(r.transform(backward, scale[1]))
}

// blocksAlong returns the blocks that a transpose packs, in order, if they only cut the lines of a box along an axis.
func (r *Runner) blocksAlong(axis decomp.Pencil, whole array.Box, transpose schedule.Home) []array.Box {
	blocks := r.Packed(transpose.Index, transpose.Backward)
	cutsAcross := func(b array.Box) bool {
		b.Lo[axis], b.Hi[axis] = whole.Lo[axis], whole.Hi[axis]
		return b != whole
	}
	if len(blocks) > mostBlocks || slices.ContainsFunc(blocks, cutsAcross) {
		return nil
	}
	slices.SortFunc(blocks, func(a, b array.Box) int { return a.Lo[axis] - b.Lo[axis] })
	return blocks
}

func reversed(tasks []task) []task {
	slices.Reverse(tasks)
	return tasks
}

// transform returns the tasks of a whole transform, from the points to the spectrum. If possible,
// the scale goes to a kernel that has other work to do.
func (r *Runner) transform(all []lineTransform, scale float64) (tasks []task) {
	last := &all[len(all)-1]
	if tasks, scale = r.passes(all, scale, false); last.modes.Bytes() > 0 && (scale != 1 || len(tasks) == 0) {
		tasks = append(tasks, passTask("scale", r.builder.Scale(last.modes, scale)))
	}
	return tasks
}

// roundTrip returns the tasks of a solve.
func (r *Runner) roundTrip(forward, backward []lineTransform, solver schedule.Solver, scale [2]float64) []task {
	n := len(forward) - 1
	var middle []task
	if last := &forward[n]; solver.Divides() && r.generates(last) {
		solve := r.builder.SolveAlong(&backward[n], solver.Division(last.modes.Box), scale)
		middle = slices.Concat(last.transpose, []task{passTask(last.Pencil.String()+"-fused", solve)}, backward[n].transpose)
		forward, backward = forward[:n], backward[:n]
	} else if last.modes.Bytes() > 0 {
		middle = r.builder.solveTasks(last.modes, last.Pencil, solver.Division(last.modes.Box), scale)
	}
	there, _ := r.passes(forward, 1, true)
	back, _ := r.passes(backward, 1, true)
	return slices.Concat(there, middle, reversed(back))
}

// solveTasks returns what a solve does to the spectrum, where that shares no kernel with a transform.
func (b *passBuilder) solveTasks(l array.View, axis decomp.Pencil, d schedule.Division, scale [2]float64) []task {
	switch {
	case d.Green != nil:
		return []task{passTask("green", b.Weigh(l, axis, d, scale))}
	case d.Band != nil:
		return b.bandTasks(l, axis, d, scale)
	}
	return []task{passTask("divide", b.Divide(l, axis, d, scale))}
}

// A kernel is generated for lines of at least fewestPoints, or for a local array of at least
// fewestElements. For less, it would never save the time that it takes to compile.
const fewestPoints, fewestElements = 48, 1 << 16

func (t *lineTransform) repaysCompiling() bool {
	size := t.points.Size()
	elements := size[0] * size[1] * size[2]
	return elements >= fewestElements || elements > 0 && t.Transform.Points >= fewestPoints
}

// generates reports whether a generated kernel does the transform.
func (r *Runner) generates(t *lineTransform) bool {
	if !t.repaysCompiling() {
		return false
	}
	_, ok := r.builder.codeFor(t)
	return ok
}

// passes returns the tasks of some transforms, in their order, and what is left of the scale,
// which they apply if they can. hermitian is as in [passBuilder.Fourier].
func (r *Runner) passes(all []lineTransform, scale float64, hermitian bool) (tasks []task, left float64) {
	for len(all) > 0 {
		t, count, by := &all[0], 1, 1.0
		tasks = append(tasks, t.transpose...)
		switch size := t.points.Size(); {
		case r.generates(t):
			var planes *planePass
			if len(all) > 1 && all[1].transpose == nil && r.generates(&all[1]) {
				planes = r.builder.shapePlanes(t, &all[1])
			}
			if planes != nil {
				count = 2
			}
			// All ranks must apply the scale between the same two transposes. A rank with a smaller array may
			// give a plain axis to cuFFT, which cannot scale, so a plain one takes it only after the last transpose.
			if !t.plain() || !all[count-1].plain() || !slices.ContainsFunc(all[count:], func(t lineTransform) bool { return t.transpose != nil }) {
				by, scale = scale, 1
			}
			if planes != nil {
				tasks = append(tasks, passTask("xy", planes.build(by)))
			} else {
				tasks = append(tasks, passTask(t.Pencil.String(), r.builder.Along(t, by)))
			}
		case t.plain():
			var first, last decomp.Pencil
			if first, last, count = r.merge(all); t.points.Bytes() > 0 && slices.Max(size[first:last+1]) > 1 {
				tasks = append(tasks, passTask("xyz"[first:last+1], r.builder.Fourier(t.points, first, last, t.Backward, hermitian)))
			}
		case t.Transform.Kind != kernel.None:
			if t.points.Bytes() > 0 {
				tasks = append(tasks, passTask(t.Pencil.String(), r.builder.Transform(t.points, t.Pencil, t.Transform, t.Backward, scale)))
			}
			scale = 1
		}
		all = all[count:]
	}
	return tasks, scale
}

// merge returns the axes that one plan of cuFFT's can do, and for how many of the transforms, of which the first is plain.
func (r *Runner) merge(all []lineTransform) (first, last decomp.Pencil, count int) {
	first, last = all[0].Pencil, all[0].Pencil
	for count = 1; count < len(all) && all[count].plain() && !r.generates(&all[count]) && all[count].transpose == nil; count++ {
		// cuFFT overwrites the source of a transform into real points. If z goes first and alone, that source is a work array and needs no copy.
		axis := all[count].Pencil
		if axis != first-1 && axis != last+1 || axis == decomp.Z && all[0].Backward && all[0].Transform.Real {
			break
		}
		first, last = min(first, axis), max(last, axis)
	}
	return first, last, count
}
