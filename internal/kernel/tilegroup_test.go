package kernel

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// A partial tile's unused lines are given no parameters, and Weigh makes addresses of them all.
func TestAPartialTileIgnoresWhatTheScratchHeld(t *testing.T) {
	const n = 12
	weights, err := NewWeights(n, [2]int{3, 1}, 8)
	require.NoError(t, err)
	weights.Set(2, 0, 0, slices.Repeat([]float64{0.5}, n))
	for _, isa := range Supported() {
		b, axis := NewBuilder(Machine{ISA: isa, RealBytes: 8}), Axis{Kind: Fourier, Points: n, Modes: n}
		in := b.Points(axis)
		modes := b.Weigh(b.Forward(axis, in, 1.0/n), weights, func(k int) int { return k })
		p := b.Program(in, b.Backward(axis, modes, 1))
		src, dst := newGuarded[float64](n, 1, false, true), newGuarded[float64](n, 1, false, true)
		for j := range n {
			src.set(0, j, complex(float64(j), 0))
		}

		var scratch Scratch
		a := p.TileGroup(RunTiles, false, &scratch)
		copy(unsafe.Slice((*float64)(scratch.memory), scratch.bytes/8), slices.Repeat([]float64{1e13}, scratch.bytes/8)) // another group's values
		a.Claim()
		for s := range a.sides {
			for j := range n {
				a.Offsets(Side(s))[j] = j * src.element * 8
			}
			a.Commit(Side(s))
		}
		a.SetParameter(0, 0, 2)
		a.SetParameter(1, 0, 0)
		a.Run(dst.pointer(), src.pointer(), 1, false)
		for j := range n {
			require.InDelta(t, float64(j)/2, dst.at(0, j)[0], 1e-13, isa)
		}
	}
}
