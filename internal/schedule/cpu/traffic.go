package cpu

import (
	"cmp"
	"slices"

	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/kernel/pass"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
)

// chooseTraffic decides how the i-th of the passes meets memory: it fetches ahead what no earlier one has
// touched, and streams what no other touches. A lone field's plane is left to the processor, since fetching it
// only takes misses from the data that needs them.
func (f *fusedPass) chooseTraffic(l *linePass, s *schedule.Schedule, passes []schedule.Pass, i int) {
	var before, all []schedule.Home
	for n, p := range passes {
		if n == i {
			before = slices.Clone(all)
		}
		for _, a := range slices.Concat(p.Src, p.Dst) {
			all = append(all, s.Arrays[a].Home)
		}
	}
	var cold [2]int
	l.stream = true
	for side, arrays := range l.arrays {
		for _, a := range arrays {
			if a.Home.Kind != schedule.InPlane && !slices.Contains(before, a.Home) {
				cold[side] += f.plan.Dense(*a, f.ranks.Rank()).Bytes() * cmp.Or(a.Count, f.plan.Batch)
			}
			before = append(before, a.Home)
			if kernel.Side(side) == kernel.Destination && (a.Home.Kind == schedule.InPlane || slices.Contains(all[slices.Index(all, a.Home)+1:], a.Home)) {
				l.stream = false
			}
		}
		l.distant[side] = pass.Distant(cold[side])
		if f.count == 1 && len(arrays) == 1 && arrays[0].Home.Kind == schedule.InPlane { // the planes of many fields may overfill the cache
			l.distant[side] = pass.Distant(f.plan.Plane(*arrays[0], f.ranks.Rank()).FieldStride * arrays[0].Count / 2)
		}
	}
	if l.visit != nil {
		return
	}
	nodeRanks := len(f.ranks.NodeRanks(f.ranks.NodeOf(f.ranks.Rank())))
	l.stream = l.stream && pass.Streams(cold[kernel.Destination]*nodeRanks)
	src, dst := l.arrays[kernel.Source], l.arrays[kernel.Destination]
	fromPlane, toPlane, single := src[0].Home.Kind == schedule.InPlane, dst[0].Home.Kind == schedule.InPlane, len(src) == 1 && len(dst) == 1
	l.staged = l.stream && i == len(passes)-1 && single && fromPlane && !passes[i].HasMap() &&
		src[0].Shape == dst[0].Shape && f.plan.Dense(*dst[0], f.ranks.Rank()).Stride[1]%memory.Alignment != 0
	// Beside a Map, a row of a transpose's work array is a whole row of the pencil, unless that has a process grid of its own.
	padded := src[0].Count > 0 && f.plan.ZProcs == [2]int{} && (passes[i].HasMap() ||
		!slices.ContainsFunc(slices.Concat(src, dst), func(a *schedule.Array) bool { return a.Home.Kind == schedule.InField }))
	for thread := range l.threads {
		job := &l.threads[thread].Job
		job.Padded, job.Apart = padded, single && fromPlane != toPlane && !l.staged
		job.Whole, job.FromPlane = f.plan.KeepsLinesWhole(s, &passes[i]), fromPlane
		job.Several = pass.Streams(max(cold[0], cold[1]) * nodeRanks)
	}
}
