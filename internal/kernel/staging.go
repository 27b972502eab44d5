package kernel

import "unsafe"

// staging is how a [TileGroup] streams where a vector is narrower than a cache line. Results wait
// after its tiles, a few rows at a time, to leave in whole runs.
type staging struct {
	stagingRows []int
	batches     []stagedBatch // nil if the group does not stream in this way
}

// stagedRows is enough for any step's iteration.
const stagedRows = 32

// A stagedBatch is the iterations of the last step whose results wait together, and the rows of those that the field has.
type stagedBatch struct {
	first, count int
	entries      []int // of the step's table
	from, to     []int // where they wait, and where they go
}

func (a *TileGroup) planStaging(pitch int) {
	for i := range stagedRows {
		a.stagingRows = append(a.stagingRows, i*pitch)
	}
	last := &a.steps[len(a.steps)-1]
	writes := len(last.dst) / last.count
	for first, most := 0, stagedRows/writes; first < last.count; first += most {
		b := stagedBatch{first: first, count: min(most, last.count-first)}
		for i, element := range a.out.fused[first*writes:][:b.count*writes] {
			if element != noElement {
				b.entries, b.from = append(b.entries, first*writes+i), append(b.from, i*pitch)
			}
		}
		b.to = make([]int, len(b.from))
		a.batches = append(a.batches, b)
	}
}

func (a *TileGroup) commitStaging() {
	for _, b := range a.batches {
		for i, entry := range b.entries {
			b.to[i] = a.sides[Destination].fused[entry]
		}
	}
}

// storeStaged does the last step a batch at a time, and streams its results.
func (a *TileGroup) storeStaged(dst unsafe.Pointer) {
	last := &a.steps[len(a.steps)-1]
	reads, waiting := len(last.src)/last.count, unsafe.Add(a.memory, a.bytes)
	for i := range a.batches {
		b := &a.batches[i]
		if len(b.to) > 0 {
			a.call.coefficients = last.coefficientsOf(b.first)
			a.run(last.store, waiting, a.stagingRows, a.memory, last.src[b.first*reads:], b.count)
			a.run(a.routines.streamRuns, dst, b.to, waiting, b.from, len(b.to))
		}
	}
}
