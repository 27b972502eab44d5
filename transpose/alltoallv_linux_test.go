//go:build amd64 || arm64

package transpose_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/communicator/mpi"
	"github.com/pencilfft/pencil/internal/dl"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/internal/testing/transposetest"
	"github.com/pencilfft/pencil/transpose"
)

func TestAlltoallvMakesTheCallsOfMPI(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("ranks that share a core never block")
	}
	ranktest.Each(t, ranktest.Config{Backends: ranktest.OpenMPI | ranktest.MPICH, Ranks: 2}, func(t *testing.T, cfg ranktest.Config) {
		cfg.Env = []string{ranktest.Interpose(t, cfg, "testdata/count_calls.c")}
		ranktest.Run(t, cfg, func(t *ranktest.T, c *comm.Comm) {
			library, err := dl.Open(os.Getenv(mpi.LibraryVariable), dl.Private)
			require.NoError(t, err)
			blocking := dl.Func[func() int](library.Symbol("blocking_calls"))
			nonblocking := dl.Func[func() int](library.Symbol("nonblocking_calls"))
			opts := transpose.Options{Method: transpose.Alltoallv}
			layout := decomp.Config{Size: [3]int{10, 7, 9}, Procs: [2]int{1, 2}}

			f := newFixture(t, c, layout, decomp.Y, decomp.Z, opts)
			f.run(t)
			assert.Equal(t, [2]int{1, 0}, [2]int{blocking(), nonblocking()})

			if c.Rank() == 0 {
				f.run(t)
			} else {
				started, err := f.Start(f.dst, f.src)
				require.NoError(t, err)
				require.NoError(t, started.Wait())
			}
			assert.Equal(t, [2]int{1, 1}, [2]int{blocking(), nonblocking()}, "a blocking call matches no other")

			limit := mpi.SetChunkLimit(256)
			newFixture(t, c, layout, decomp.Y, decomp.Z, opts).run(t)
			mpi.SetChunkLimit(limit)
			assert.Equal(t, [2]int{1, 1}, [2]int{blocking(), nonblocking()}, "counts that do not fit go as messages")

			transposetest.Run(t, c, opts)
			assert.Greater(t, blocking(), 10)
		})
	})
}
