package kernel

import (
	"fmt"
	"testing"
)

// BenchmarkTile times a complex transform of one tile that stays in cache.
func BenchmarkTile(b *testing.B) {
	for _, isa := range Supported() {
		for _, n := range []int{32, 64, 96, 128, 192, 200, 256, 257, 384, 512, 1024} {
			b.Run(fmt.Sprint(isa, "/", n), func(b *testing.B) {
				p := problem{axis: Axis{Kind: Fourier, Points: n, Modes: n}}.program(Machine{isa, 8}, false, 1)
				a, lines := p.across(1), make([]float64, n*p.RowBytes()/8+8)
				start := guarded[float64]{data: lines}.pointer()
				for side := range a.sides {
					for j := range n {
						a.Offsets(Side(side))[j] = j * p.RowBytes()
					}
					a.Commit(Side(side))
				}
				for b.Loop() {
					a.Run(start, start, p.Lines(), false)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n*p.Lines()), "ns/point")
			})
		}
	}
}
