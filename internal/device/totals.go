package device

import (
	_ "embed"
	"unsafe"

	"github.com/pencilfft/pencil/internal/communicator"
)

// TotalsSource is the CUDA side of [Partials]. Its kernels have a grid of one dimension.
//
//go:embed totals.cu
var TotalsSource string

// MostPartials is the most blocks in a launch that gathers totals.
const MostPartials = 2048

// Partials are the sums and maxima of each block of a launch. The host combines them in order, so
// the result is the same in every run. One goroutine at a time may use them.
type Partials struct {
	memory *Memory
	host   []float64
}

// NewPartials returns room for so many totals from each block.
func (r *Rank) NewPartials(totals int) (*Partials, error) {
	m, err := r.Alloc(8 * totals * MostPartials)
	if err != nil {
		return nil, err
	}
	return &Partials{m, make([]float64, totals*MostPartials)}, nil
}

// Ptr returns what the kernel gives to its Totals' store.
func (p *Partials) Ptr() unsafe.Pointer { return p.memory.Ptr() }

// Bytes returns the size of the device memory.
func (p *Partials) Bytes() int { return 8 * len(p.host) }

// Gather waits for s, and then joins the totals of a launch of so many blocks to sums and maxima,
// whose lengths are the kernel's counts.
func (p *Partials) Gather(s *Stream, blocks int, sums, maxima []float64) error {
	width := len(sums) + len(maxima)
	values := p.host[:blocks*width]
	if err := s.CopyNow(communicator.Bytes(values), p.memory.Bytes()[:8*len(values)]); err != nil {
		return err
	}
	for ; len(values) > 0; values = values[width:] {
		for i := range sums {
			sums[i] += values[i]
		}
		for i := range maxima {
			maxima[i] = max(maxima[i], values[len(sums)+i])
		}
	}
	return nil
}

// Close frees the memory, after the queued work. It does nothing to a nil *Partials.
func (p *Partials) Close() {
	if p != nil {
		p.memory.Release()
	}
}
