package gpu

import (
	"slices"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/elementwise"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A mapping is a task that takes all the fields of a run at once, through a caller's function.
type mapping struct {
	*elementwise.Function
	kernel *elementwise.Kernel
	box    array.Box // of the points that the function gets
	// launch queues the kernel, once it has been told its arrays.
	launch func()
}

// through returns the tasks of a fused transform. Its maps come before the backward transforms, between
// them and the forward ones, and after those. The first and the last may be nil.
func (r *Runner) through(s *schedule.Schedule, maps [3]*schedule.Op, forward, backward []lineTransform, scale [2]float64) []task {
	// The transforms beside the points share a pass, and no transpose lies between them.
	forward[0].transpose, backward[0].transpose = nil, nil
	// The function between them takes both scales, so ranks that choose different kernels still exchange the same values.
	physical, f := *maps[1], *maps[1].Function
	f.Scale, physical.Function = [2]float64{scale[1], scale[0]}, &f
	middle := r.mapOnChip(&f, &forward[0])
	if middle == nil {
		middle = r.mapAlone(s, &physical)
	} else {
		forward, backward = forward[1:], backward[1:]
	}
	back, _ := r.passes(backward, 1, false)
	there, _ := r.passes(forward, 1, false)
	return slices.Concat(r.mapAlone(s, maps[0]), reversed(back), middle, there, r.mapAlone(s, maps[2]))
}

// mapAlone returns the task, if there is an operation, that does nothing but call its function.
func (r *Runner) mapAlone(s *schedule.Schedule, op *schedule.Op) []task {
	if op == nil {
		return nil
	}
	layout := pitched(r.dense(s, op.In[0]))
	m := r.newMapping(op.Function, layout.Box, func() (*elementwise.Kernel, error) { return elementwise.New(r.Stream, op.Function) })
	m.launch = func() { m.kernel.Run(r.Stream, m.box) }
	return []task{{Needs: Needs{Dst: layout, Src: layout}, name: op.Function.Name, mapping: m}}
}

func (r *Runner) newMapping(f *elementwise.Function, box array.Box, compile func() (*elementwise.Kernel, error)) *mapping {
	m := &mapping{Function: f, box: box}
	if r.builder.Err == nil {
		if m.kernel, r.builder.Err = compile(); m.kernel != nil {
			r.mappings = append(r.mappings, m)
		}
	}
	return m
}

// runMapping queues the first of the remaining tasks, and returns where its results lie. It never
// writes the destinations while it reads the sources, since any of them may be the same field.
func (r *Runner) runMapping(tasks []task, dst, at batch, atSource bool) batch {
	m, to := tasks[0].mapping, dst
	if len(tasks) > 1 || atSource {
		layout := tasks[0].Dst
		if len(tasks) > 1 {
			layout = tasks[1].Src
		}
		to = r.spare(at, layout, m.Outputs)
	}
	for n := range at {
		m.kernel.Set(n, at[n].View)
	}
	for n := range to {
		m.kernel.Set(len(at)+n, to[n].View)
	}
	m.launch()
	return to
}

// mostFields returns how many fields a work array or a transpose holds at once.
func (r *Runner) mostFields() int {
	most := r.plan.Batch
	for _, step := range r.plan.Schedules[0].Steps {
		for _, pass := range step.Passes {
			for _, op := range pass.Ops {
				if op.Kind == schedule.Transform {
					most = max(most, r.plan.Schedules[0].Arrays[op.In[0]].Count)
				}
			}
		}
	}
	return most
}

// Gather waits for the last run, and joins the totals of its functions on this rank to the given ones.
func (r *Runner) Gather(sums, maxima []float64) error {
	for _, m := range r.mappings {
		if err := m.kernel.Gather(r.Stream, sums, maxima); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) mappingBytes() (bytes int) {
	for _, m := range r.mappings {
		bytes += m.kernel.ScratchBytes()
	}
	return bytes
}

func (r *Runner) closeMappings() {
	for _, m := range r.mappings {
		m.kernel.Close()
	}
}
