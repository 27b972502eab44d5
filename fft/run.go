package fft

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/chain"
	"github.com/pencilfft/pencil/transpose"
)

// Forward transforms src into dst. The fields may have any ghosts, which are left
// alone. A field that does not fit is an error on this rank alone, before anything
// is sent.
func (p *Plan[P, S]) Forward(dst *decomp.Field[S], src *decomp.Field[P]) error {
	return p.ForwardBatch([]*decomp.Field[S]{dst}, []*decomp.Field[P]{src})
}

// Backward is the inverse of Forward, up to [Config.Scale]. Into real points, it
// takes the spectrum to be that of real points, and ignores what such a spectrum
// cannot hold.
func (p *Plan[P, S]) Backward(dst *decomp.Field[P], src *decomp.Field[S]) error {
	return p.BackwardBatch([]*decomp.Field[P]{dst}, []*decomp.Field[S]{src})
}

// ForwardBatch is Forward for Config.Batch pairs of fields.
func (p *Plan[P, S]) ForwardBatch(dst []*decomp.Field[S], src []*decomp.Field[P]) error {
	return p.do(chain.Forward, p.bindForward(dst, src))
}

// BackwardBatch is Backward for Config.Batch pairs of fields.
func (p *Plan[P, S]) BackwardBatch(dst []*decomp.Field[P], src []*decomp.Field[S]) error {
	return p.do(chain.Backward, p.bindBackward(dst, src))
}

// StartForward is like Forward, but returns at once and runs on a goroutine of its
// own. Until the request ends, src must not be written and dst must not be used.
// A plan's transforms run one after another, in the order in which they started.
func (p *Plan[P, S]) StartForward(dst *decomp.Field[S], src *decomp.Field[P]) (Request, error) {
	return p.StartForwardBatch([]*decomp.Field[S]{dst}, []*decomp.Field[P]{src})
}

// StartBackward is to Backward as StartForward is to Forward.
func (p *Plan[P, S]) StartBackward(dst *decomp.Field[P], src *decomp.Field[S]) (Request, error) {
	return p.StartBackwardBatch([]*decomp.Field[P]{dst}, []*decomp.Field[S]{src})
}

// StartForwardBatch is StartForward for Config.Batch pairs of fields. It does not keep the slices.
func (p *Plan[P, S]) StartForwardBatch(dst []*decomp.Field[S], src []*decomp.Field[P]) (Request, error) {
	return p.start(chain.Forward, p.bindForward(dst, src))
}

// StartBackwardBatch is StartBackward for Config.Batch pairs of fields. It does not keep the slices.
func (p *Plan[P, S]) StartBackwardBatch(dst []*decomp.Field[P], src []*decomp.Field[S]) (Request, error) {
	return p.start(chain.Backward, p.bindBackward(dst, src))
}

func (p *Plan[P, S]) bindForward(dst []*decomp.Field[S], src []*decomp.Field[P]) error {
	return chain.Bind(p.operands, dst, p.spectral, src, p.physical, p.config.InPlace)
}

func (p *Plan[P, S]) bindBackward(dst []*decomp.Field[P], src []*decomp.Field[S]) error {
	return chain.Bind(p.operands, dst, p.physical, src, p.spectral, p.config.InPlace)
}

// do runs the operands, unless binding them found a mistake.
func (p *Plan[P, S]) do(d chain.Direction, mistake error) error {
	defer p.operands.Forget()
	if mistake != nil {
		return fail(mistake)
	}
	return p.chain.Do(d, p.operands.Dst, p.operands.Src)
}

func (p *Plan[P, S]) start(d chain.Direction, mistake error) (Request, error) {
	defer p.operands.Forget()
	if mistake != nil {
		return Request{}, fail(mistake)
	}
	return p.chain.Start(d, p.operands.Dst, p.operands.Src)
}

// A Request is a transform that has started. See [transpose.Request].
type Request = transpose.Request
