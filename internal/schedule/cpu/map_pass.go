package cpu

import (
	"fmt"
	"runtime/debug"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/pass"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/team"
)

// A mapPass runs a Map with the transform before it, the one after it, or both. The Map's function needs
// rows along x of all its fields at once, so the pass goes by sections of the box that stay in cache:
// a few rows of one plane for lines along x, and for lines along z all rows of one y, cut short if they are long.
type mapPass struct {
	*Runner
	op      *schedule.Op
	axis    decomp.Pencil
	box     decomp.Box
	rows    int                // along y in a section
	arrays  [2]*schedule.Array // the Map's own, by kernel.Side
	next    [2]*pass.Pass      // the transform on that side, or nil if the array is the caller's fields
	threads []mapThread
}

// A mapThread is one thread's state, on cache lines of its own.
type mapThread struct {
	job     pass.Job
	section [2][]array.View // one view, of a section of all the side's fields
	fields  [2][]array.View // what the function is given
	_       [128]byte
}

// sectionRows is enough lines along x to fill any tile.
const sectionRows = 32

// splitMap returns a pass's Map, if it has one, and the transform on each side of that as a pass by itself.
func splitMap(p *schedule.Pass) (op *schedule.Op, sides [2]*schedule.Pass) {
	var own [2]*schedule.Pass
	for i := range p.Ops {
		side := kernel.Source
		if op != nil {
			side = kernel.Destination
		}
		if o := &p.Ops[i]; o.Kind == schedule.Map {
			op = o
		} else {
			own[side] = &schedule.Pass{Axis: p.Axis, Ops: p.Ops[i : i+1], Src: o.In, Dst: []schedule.ArrayID{o.Out}}
		}
	}
	return op, own
}

// section returns how a section of an array lies in a thread's scratch, without its address.
func (r *Runner) section(a *schedule.Array, axis decomp.Pencil, rows int) array.View {
	v := r.plan.Plane(*a, r.ranks.Rank())
	if v.FieldStride = v.Stride[1] * rows; axis == decomp.Z {
		row := min(v.Stride[1], schedule.MapWidth*v.Stride[0]|128)
		v.Stride[1], v.Stride[2], v.FieldStride = row, row, row*(v.Size()[2]|1)
	}
	return v
}

// newMapPass takes a job like those that run will get.
func (r *Runner) newMapPass(s *schedule.Schedule, p *schedule.Pass, like *pass.Job) (*mapPass, error) {
	op, sides := splitMap(p)
	m := &mapPass{Runner: r, op: op, axis: p.Axis, rows: 1, threads: make([]mapThread, r.team.Threads())}
	m.arrays = [2]*schedule.Array{&s.Arrays[op.In[0]], &s.Arrays[op.Out]}
	m.box = r.plan.Dense(*m.arrays[0], r.ranks.Rank()).Box
	for side, transform := range sides {
		if transform == nil {
			continue
		}
		memory.InTurn(func() {
			program, _ := Program(r.plan, s, transform, r.ranks.Rank())
			job := innerJob(kernel.Side(side), like, []array.View{r.section(m.arrays[side], p.Axis, 1)})
			if m.next[side] = pass.New(program, p.Axis, &job, nil, r.tiles); p.Axis == decomp.X {
				m.rows = min(max(m.rows, program.Lines()), sectionRows)
			}
		})
		r.scratch += m.next[side].ScratchBytes()
	}
	for i := range m.threads {
		for side, a := range m.arrays {
			m.threads[i].fields[side] = make([]array.View, a.Count)
			if m.next[side] == nil {
				continue
			}
			v := r.section(a, p.Axis, m.rows)
			bytes, err := memory.Bytes(v.FieldStride * a.Count)
			if err != nil {
				return nil, err
			}
			v.Data, r.scratch = unsafe.Pointer(&bytes[0]), r.scratch+len(bytes)
			m.threads[i].section[side] = []array.View{v}
		}
	}
	return m, nil
}

// run does the job's share of the sections in its planes. The job's arrays are the transforms' other ends.
func (m *mapPass) run(thread int, job *pass.Job) {
	defer m.failOnPanic()
	t, all := &m.threads[thread], m.box
	// Sections are numbered along y, and then along z or x, whichever the lines do not run along.
	other, width, lo, hi := 2, 1, job.ZLo, job.ZHi
	if m.axis == decomp.Z {
		other, width, lo, hi = 0, schedule.MapWidth, all.Lo[0], all.Hi[0]
	}
	alongY := number.CeilDiv(all.Size()[1], m.rows)
	first, end := team.Share(alongY*number.CeilDiv(hi-lo, width), job.Share, job.Shares)
	for n := first; n < end && m.ranks.Err() == nil; n++ {
		box := all
		box.Lo[1], box.Lo[other] = all.Lo[1]+n%alongY*m.rows, lo+n/alongY*width
		box.Hi[1], box.Hi[other] = min(box.Lo[1]+m.rows, all.Hi[1]), min(box.Lo[other]+width, hi)
		for side, a := range m.arrays {
			for i := range t.fields[side] {
				if m.next[side] == nil {
					t.fields[side][i] = m.fields[a.Home.Index][i].Part(box, 0)
				} else {
					t.section[side][0].Box = box
					t.fields[side][i] = t.section[side][0].Part(box, i)
				}
			}
		}
		m.transform(thread, kernel.Source, job, box)
		m.op.Map(thread, t.fields[kernel.Source], t.fields[kernel.Destination])
		m.transform(thread, kernel.Destination, job, box)
	}
	clear(t.fields[kernel.Source])
	clear(t.fields[kernel.Destination])
}

// transform takes each field's section through the transform on one side of the Map, if there is one.
func (m *mapPass) transform(thread int, side kernel.Side, outer *pass.Job, box decomp.Box) {
	if m.next[side] == nil {
		return
	}
	t := &m.threads[thread]
	t.job = innerJob(side, outer, t.section[side])
	t.job.Within, t.job.ZLo, t.job.ZHi = box, box.Lo[2], box.Hi[2]
	for t.job.Field = range m.arrays[side].Count {
		m.next[side].Run(thread, &t.job)
	}
}

// innerJob returns the job of the transform on one side: between that side of the whole pass's job and a section.
func innerJob(side kernel.Side, outer *pass.Job, section []array.View) pass.Job {
	job := pass.Job{Shares: 1, Apart: true, Several: outer.Several, Whole: outer.Whole, Padded: outer.Padded, Stream: outer.Stream && side == kernel.Destination}
	job.Arrays[side], job.Arrays[1-side], job.Distant[side] = outer.Arrays[side], section, outer.Distant[side]
	return job
}

// failOnPanic fails the job if the Map's function has panicked. The run then ends as after any other failure.
func (m *mapPass) failOnPanic() {
	if cause := recover(); cause != nil {
		m.ranks.Fail(fmt.Errorf("%s: panic: %v\n%s", m.plan.Package, cause, debug.Stack()))
	}
}
