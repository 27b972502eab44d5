package cpu

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/exchange"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/pass"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/internal/team"
)

// A fusedPass is one trip through memory: a pass, or several that each plane goes through in turn.
type fusedPass struct {
	*Runner
	passes []*linePass // those in which this rank has lines
	box    decomp.Box  // of one of them; all have the same planes
	alongZ bool
	// count is the fields that go through the passes one after another: zero for the run's batch, and 1 if
	// one of the passes is a Map, since each pass then takes all of its fields before the next.
	count int
	// from and to are the transposes of a chain that the first pass loads from and the last stores to, or nil.
	from, to *exchange.FusedExchange

	// The part that the threads are working on.
	position, zLo, zHi int
	parts              team.Parts // planes, or else so many slices of the lines
	slices             int
	attending          bool // the first thread keeps data moving between its planes
}

// A linePass is a schedule's pass, made ready for this rank's threads.
type linePass struct {
	*pass.Pass // nil for a visit or a map
	mapped     *mapPass
	fields     int // that each run takes, from its position on
	visit      func(arrays []array.View, k int)
	arrays     [2][]*schedule.Array // by kernel.Side
	threads    []threadJob
	stream     bool
	distant    [2]bool
	// staged keeps the result in the source's plane, to be streamed out whole.
	// It is for rows that are not aligned, which a tile cannot stream.
	staged bool
}

// A threadJob is what one thread needs of a pass, on cache lines of its own.
type threadJob struct {
	pass.Job
	pieces pass.Arrays
	_      [128]byte
}

func (r *Runner) newFusedPass(s *schedule.Schedule, passes []schedule.Pass) *fusedPass {
	f := &fusedPass{Runner: r, alongZ: passes[0].Axis == decomp.Z, parts: team.NewParts(r.team.Threads())}
	hasMap := slices.ContainsFunc(passes, schedule.Pass.HasMap)
	if f.count = s.Arrays[passes[0].Src[0]].Count; hasMap {
		f.count = 1
	}
	if last := passes[len(passes)-1]; r.plan.Chain {
		f.from, f.to = r.exchangeOf(s.Arrays[passes[0].Src[0]].Home), r.exchangeOf(s.Arrays[last.Dst[0]].Home)
	}
	for i := range passes {
		p := &passes[i]
		box := decomp.Box(r.plan.Dense(s.Arrays[p.Src[0]], r.ranks.Rank()).Box)
		if box.Empty() {
			continue
		}
		l := &linePass{visit: p.Ops[0].Visit, fields: 1, threads: make([]threadJob, r.team.Threads())}
		for side, arrays := range [...][]schedule.ArrayID{kernel.Source: p.Src, kernel.Destination: p.Dst} {
			for _, a := range arrays {
				l.arrays[side] = append(l.arrays[side], &s.Arrays[a])
			}
			for thread := range l.threads {
				l.threads[thread].pieces[side] = f.pieces(l, kernel.Side(side), p.Axis, thread)
			}
		}
		f.chooseTraffic(l, s, passes, i)
		if p.HasMap() {
			var err error
			if l.mapped, err = r.newMapPass(s, p, l.job(0)); err != nil {
				r.shortage = fmt.Errorf("%s: %w", r.plan.Package, err)
			}
		} else if l.visit == nil {
			if hasMap {
				l.fields = s.Arrays[p.Src[0]].Count
			}
			memory.InTurn(func() {
				program, parameters := Program(r.plan, s, p, r.ranks.Rank())
				l.Pass = pass.New(program, p.Axis, l.job(0), parameters, r.tiles)
				r.programs = append(r.programs, program)
			})
			r.scratch += l.ScratchBytes()
		}
		f.passes, f.box = append(f.passes, l), box
	}
	return f
}

func (r *Runner) exchangeOf(h schedule.Home) *exchange.FusedExchange {
	if h.Kind != schedule.InTranspose {
		return nil
	}
	set := len(r.fused) - 1
	for r.plan.Sets[set].First > h.Index {
		set--
	}
	if h.Index -= r.plan.Sets[set].First; h.Backward {
		return r.fused[set].Backward[h.Index]
	}
	return r.fused[set].Forward[h.Index]
}

// pieces returns the memory that a thread loads or stores in a pass. Fields and buffers get their addresses in bind.
func (f *fusedPass) pieces(l *linePass, side kernel.Side, axis decomp.Pencil, thread int) (views []array.View) {
	for _, a := range l.arrays[side] {
		v := f.plan.Dense(*a, f.ranks.Rank())
		switch {
		case a.Home.Kind == schedule.InTranspose && side == kernel.Source:
			return f.from.Loads()
		case a.Home.Kind == schedule.InTranspose:
			return f.to.Stores()
		case a.Home.Kind == schedule.InPlane:
			if v = f.plan.Plane(*a, f.ranks.Rank()); f.count != 1 {
				v.FieldStride = 0 // the fields take turns
			}
			v.Data = unsafe.Pointer(unsafe.SliceData(f.planes[thread][a.Home.Index]))
		}
		views = append(views, v)
	}
	if l.visit != nil {
		return views
	}
	return pass.Join(axis, views)
}

// job returns a thread's job, with the arrays and the traffic filled in.
func (l *linePass) job(thread int) *pass.Job {
	t := &l.threads[thread]
	if t.Arrays, t.Stream, t.Distant = t.pieces, l.stream, l.distant; l.staged {
		t.Arrays[kernel.Destination] = t.pieces[kernel.Source]
	}
	if l.visit == nil && t.Arrays[kernel.Source][0].Data == t.Arrays[kernel.Destination][0].Data {
		// In place, the lines are in cache by the time they are stored.
		t.Stream, t.Distant[kernel.Destination] = false, false
	}
	return &t.Job
}

// bind points the passes at their buffers, and at the run's fields at the current position of the batch.
// Unbinding lets the collector have the fields.
func (f *fusedPass) bind(unbind bool) {
	for _, l := range f.passes {
		for side, arrays := range l.arrays {
			for i, a := range arrays {
				if a.Home.Kind != schedule.InField && a.Home.Kind != schedule.InBuffer {
					continue
				}
				var v array.View
				if !unbind {
					v = f.whole(a, f.position).View
				}
				for thread := range l.threads {
					piece := &l.threads[thread].pieces[side][i]
					piece.Data, piece.Stride = v.Data, v.Stride
				}
			}
		}
	}
}

// run takes the passes through a batch. Between a chain's transposes it goes slab by slab, so that
// each slab travels while the next is computed.
func (f *fusedPass) run() error {
	slabs := 1
	f.attending = f.polls
	for _, e := range [...]*exchange.FusedExchange{f.from, f.to} {
		if e != nil && !f.alongZ {
			slabs, f.attending = max(slabs, e.Chunks()), f.attending || e.NeedsAttention()
		}
	}
	if f.to != nil {
		if err := f.to.Open(); err != nil {
			return err
		}
	}
	defer f.bind(true)
	for slab := range slabs {
		f.zLo, f.zHi = exchange.SlabEnd(f.box, slab-1, slabs), exchange.SlabEnd(f.box, slab, slabs)
		if slab == slabs-1 {
			f.zHi = math.MaxInt
		}
		if f.from != nil {
			if err := f.from.Await(f.zHi); err != nil {
				return err
			}
		}
		for f.position = 0; f.position < cmp.Or(f.count, len(f.fields[0])) && len(f.passes) > 0; f.position++ {
			f.bind(false)
			f.divide()
			f.team.Run(f)
		}
		if f.to != nil {
			if err := f.to.Stored(f.zHi); err != nil {
				return err
			}
		}
	}
	if f.from != nil {
		return f.from.Release()
	}
	return nil
}

const (
	// slicesOfThread is how often at most a thread attends to transposes, or turns to help another, in a pass that is not by planes.
	slicesOfThread = 16
	slicePoints    = 4096 // at least, so that a slice is worth its start
)

// byPlanes reports whether each plane must go through the passes by itself.
func (f *fusedPass) byPlanes() bool {
	first := f.passes[0]
	return len(f.passes) > 1 || first.visit != nil || first.arrays[kernel.Source][0].Home.Kind == schedule.InPlane
}

// divide cuts the current slab into the threads' parts.
func (f *fusedPass) divide() {
	slab, threads := f.box, f.team.Threads()
	slab.Lo[2], slab.Hi[2] = f.zLo, min(f.zHi, f.box.Hi[2])
	switch {
	case f.byPlanes():
		f.slices = slab.Hi[2] - slab.Lo[2]
	case threads == 1 && !f.attending:
		f.slices = 1
	default:
		f.slices = threads * min(max(slab.Len()/(threads*slicePoints), 1), slicesOfThread)
	}
	f.parts.Reset(f.slices)
}

// Work does parts of the current slab until none is left.
func (f *fusedPass) Work(thread, _ int) {
	defer kernel.Fence()
	for part := f.parts.Next(thread); part >= 0; part = f.parts.Next(thread) {
		if f.byPlanes() {
			for _, l := range f.passes {
				for n := range l.fields {
					l.run(thread, f.position+n, f.zLo+part, f.zLo+part+1, 0, 1)
				}
			}
		} else {
			f.passes[0].run(thread, f.position, f.zLo, min(f.zHi, f.box.Hi[2]), part, f.slices)
		}
		f.attend(thread)
	}
}

// run does one of some even shares of the lines in the planes from zLo up to zHi.
func (l *linePass) run(thread, position, zLo, zHi, share, shares int) {
	job := l.job(thread)
	if l.visit != nil {
		l.visit(job.Arrays[kernel.Source], zLo)
		return
	}
	job.Field, job.ZLo, job.ZHi, job.Share, job.Shares = position, zLo, zHi, share, shares
	if l.mapped != nil {
		l.mapped.run(thread, job)
		return
	}
	if l.Run(thread, job); !l.staged {
		return
	}
	for _, piece := range l.threads[thread].pieces[kernel.Destination] {
		if box := piece.Box; zLo >= box.Lo[2] && zLo < box.Hi[2] {
			box.Lo[2], box.Hi[2] = zLo, zHi
			array.Copy(piece.Part(box, position), job.Arrays[kernel.Source][0].Part(box, position), array.Streaming)
		}
	}
}

// attend keeps the transposes in flight moving, if no background goroutine does.
func (f *fusedPass) attend(thread int) {
	switch {
	case thread != 0 || !f.attending:
	case f.fused != nil:
		f.fused[0].Attend()
	default:
		for moved := true; moved; {
			moved = f.ranks.Progress()
		}
	}
}
