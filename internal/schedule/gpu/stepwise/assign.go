package stepwise

import (
	_ "embed"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/schedule"
)

//go:embed assign.cu
var assignSource string

// assignment is the kernel's Assignment.
type assignment struct {
	to, from                   unsafe.Pointer
	size, toStride, fromStride [3]int
	offset, factor             float64
}

// newAssignments returns the function that queues a visit's assignments. own is the rank's box of the visited array.
func (r *Runner) newAssignments(visited *schedule.Array, all []schedule.Assignment, own decomp.Box) func() {
	var parts []schedule.Assignment
	for _, a := range all {
		if a.Box = a.Box.Intersect(own); a.Box.Empty() {
			continue
		}
		for _, l := range [...]*schedule.Layer{a.To, a.From} {
			if _, made := r.layers[l]; l != nil && !made {
				r.layers[l] = array.Dense(a.Box, r.plan.RealBytes, device.Address(r.tables.AllocZeroed(a.Box.Len()*r.plan.RealBytes)))
			}
		}
		parts = append(parts, a)
	}
	kernel, args := r.kernel(assignSource, "assign"), new(assignment)
	return func() {
		for _, a := range parts {
			view := func(l *schedule.Layer) array.View {
				if l != nil {
					return r.layers[l]
				}
				return r.view(visited).Part(a.Box, 0)
			}
			to, from := view(a.To), view(a.From)
			*args = assignment{to: to.Data, from: from.Data, size: a.Box.Size(), toStride: to.Stride, fromStride: from.Stride}
			args.offset, args.factor = a.Terms()
			device.Launch(r.branch.Stream, *kernel, device.Cover(a.Box.Len()), args)
		}
	}
}
