package team

import "sync/atomic"

// Parts hands the numbered parts of a job to a team's workers. Each worker gets its even share in order,
// and then what is left of the others', so a core that is slowed by its neighbours holds nobody up.
type Parts []cursor

type cursor struct {
	next atomic.Int64
	end  int
	_    [128]byte // keeps the workers' cache lines apart
}

// NewParts returns none, for so many workers.
func NewParts(workers int) Parts { return make(Parts, workers) }

// Reset starts anew with n parts. No worker may be taking any.
func (p Parts) Reset(n int) {
	for worker := range p {
		lo, hi := Share(n, worker, len(p))
		p[worker].next.Store(int64(lo))
		p[worker].end = hi
	}
}

// Next returns a part that nobody has had, or -1 if there is none.
func (p Parts) Next(worker int) int {
	for n := range p {
		if c := &p[(worker+n)%len(p)]; int(c.next.Load()) < c.end {
			if part := int(c.next.Add(1)) - 1; part < c.end {
				return part
			}
		}
	}
	return -1
}
