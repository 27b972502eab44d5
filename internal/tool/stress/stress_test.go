package stress

import (
	"cmp"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/transpose"
)

func TestCasesLeaveNothingBehind(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.VirtualNodes | ranktest.MPICH, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		methods, refusals, err := Usable(c, false)
		require.NoError(t, err)
		assert.Len(t, refusals, 1, "offload has no proxies")
		s, err := Run(c, Config{Seed: 1, Cases: 2 * warmCases, Timeout: time.Minute, MaxSize: 8, Methods: methods, Starting: func(uint64) {}})
		require.NoError(t, err)
		assert.Equal(t, 2*warmCases, s.Cases)
		// A closed plan's threads and windows may take a moment to go, which a leak in every case would dwarf.
		assert.InDelta(t, s.Warm.Descriptors, s.Last.Descriptors, 10)
		assert.InDelta(t, s.Warm.Goroutines, s.Last.Goroutines, 10)
		assert.InDelta(t, s.Warm.HeapBytes, s.Last.HeapBytes, 1<<20)
	})
}

func TestChecksSeeStaleData(t *testing.T) {
	require.NoError(t, comm.Run(1, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{7, 6, 5}})
		require.NoError(t, err)
		defer g.Close()
		b := bed{draw: draw{rand.New(rand.NewPCG(1, 2))}, grid: g, cfg: Config{Methods: []transpose.Method{transpose.Auto}}}
		for _, newTask := range []func(bed) (*task, error){newTranspose[float32], newHalo[float64], drawTransform, newSolve[float32], newAlltoallv, newBricks[float32], newBricks[complex128]} {
			task, err := newTask(b)
			require.NoError(t, err)
			require.NoError(t, task.fill(0))
			require.NoError(t, task.do())
			assert.NoError(t, task.check(0))
			assert.ErrorContains(t, task.check(1), "wrong value", task.name)
		}
		return nil
	}))
}

// A draw whose answer is ill-conditioned would blame a sound machine.
func TestDrawnSolvesPass(t *testing.T) {
	draws := 30
	if ranktest.Thorough() {
		draws = 3000
	} else if testing.Short() {
		draws = 4
	}
	require.NoError(t, comm.Run(1, func(c *comm.Comm) error {
		for seed := range draws {
			b := bed{draw: draw{rand.New(rand.NewPCG(uint64(seed), 3))}, cfg: Config{MaxSize: 24, Methods: []transpose.Method{transpose.Auto}}}
			cfg, err := b.drawGrid(1), error(nil)
			cfg.Size[seed%3] += MinMaxSize - 1
			b.grid, err = decomp.New(c, cfg)
			require.NoError(t, err)
			task, err := pick(b.draw, newSolve[float32], newSolve[float64])(b)
			require.NoError(t, err, seed)
			assert.NoError(t, cmp.Or(task.fill(0), task.do(), task.check(0)), "seed %d: %s", seed, task.name)
			require.NoError(t, b.grid.Close())
		}
		return nil
	}))
}
