package transpose_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/transpose"
)

// BenchmarkCycle times X to Y to Z and back on two goroutine ranks.
func BenchmarkCycle(b *testing.B) {
	for _, n := range []int{16, 256} {
		for _, procs := range []decomp.Procs{{1, 2}, {2, 1}} {
			for _, opts := range methods {
				b.Run(fmt.Sprint(n, "/", procs, "/", opts), func(b *testing.B) {
					b.SetBytes(int64(4 * n * n * n * 8))
					require.NoError(b, comm.Run(2, func(c *comm.Comm) error {
						return timeCycle(b, c, decomp.Config{Size: [3]int{n, n, n}, Procs: procs}, opts)
					}))
				})
			}
		}
	}
}

func timeCycle(b *testing.B, c *comm.Comm, cfg decomp.Config, opts transpose.Options) error {
	g, err := decomp.New(c, cfg)
	if err != nil {
		return err
	}
	defer g.Close()
	cycle, err := transpose.Cycle[float64](g, opts)
	if err != nil {
		return err
	}
	if err = cmp.Or(cycle(), c.Barrier()); c.Rank() == 0 {
		b.ResetTimer()
	}
	for i := 0; i < b.N && err == nil; i++ {
		err = cycle()
	}
	return err
}
