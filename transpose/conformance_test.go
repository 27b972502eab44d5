package transpose_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/ranktest"
	"github.com/pencilfft/pencil/internal/transposetest"
	"github.com/pencilfft/pencil/transpose"
)

var methods = []transpose.Options{
	{Method: transpose.Shm},
	{Method: transpose.Alltoallv},
	{Method: transpose.Pipelined, Chunks: 3},
	{Method: transpose.RMA},
	{EqualBlocks: true, NoBackground: true},
}

func TestConformanceOnGoroutines(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.InProcess, Ranks: 6, Nodes: 4}, func(t *ranktest.T, c *comm.Comm) {
		for _, opts := range methods {
			transposetest.Run(t, c, opts)
			opts.NoBackground = !opts.NoBackground
			t.Sizes(c, []int{1, 4}, func(t *ranktest.T, c *comm.Comm) { transposetest.Suite{Options: opts, Draws: 6}.Run(t, c) })
		}
	})
}

func TestConformanceUnderMPI(t *testing.T) {
	body := func(t *ranktest.T, c *comm.Comm) {
		for _, opts := range methods {
			transposetest.Run(t, c, opts)
		}
	}
	ranktest.Run(t, ranktest.Config{Backends: ranktest.MPI}, body)
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Cluster, Env: []string{"OMPI_MCA_osc=sm,ucx"}}, body)
}

// Nodes of 4, 2 and 2 ranks, whose ranks are interleaved.
func TestConformanceOnIrregularNodes(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.VirtualNodes, Ranks: 12, Nodes: 3}, func(t *ranktest.T, c *comm.Comm) {
		key := []int{0, 2, 5, 7, 1, 6, -1, -1, 3, -1, -1, 4}[c.Rank()]
		shuffled, err := c.Split(min(key, 0), key)
		require.NoError(t, err)
		if shuffled != nil {
			transposetest.Run(t, shuffled, transpose.Options{Method: transpose.Shm})
		}
	})
}
