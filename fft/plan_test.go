package fft_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/transpose"
)

func planError[P, S decomp.Elem](g *decomp.Grid, cfg fft.Config) error {
	_, err := fft.New[P, S](g, cfg)
	return err
}

func TestMistakes(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		b := newBed[complex128, complex128](t, c, decomp.Config{Size: [3]int{1, 6, 4}}, fft.Config{})
		defer b.grid.Close()
		g, r2c := b.grid, planError[float64, complex128]
		long, err := g.WithSize([3]int{1, 1, fft.MaxLength + 1})
		require.NoError(t, err)
		walls := fft.Config{Kinds: [3]fft.Kind{fft.None, fft.DCT2, fft.DST2}}
		for _, mistake := range []struct {
			err  error
			want string
		}{
			{planError[float32, complex128](g, fft.Config{}), "differ in precision"},
			{planError[complex128, float64](g, fft.Config{}), "name the physical type first"},
			{planError[float64, float64](g, fft.Config{}), "needs a complex spectrum"},
			{r2c(g, walls), "use float64 as the spectral type"},
			{r2c(nil, fft.Config{}), "nil"},
			{r2c(long, fft.Config{}), "at most 4194304"},
			{r2c(g, fft.Config{Physical: decomp.Y}), "use X or Z"},
			{r2c(g, fft.Config{Kinds: [3]fft.Kind{fft.DCT1}}), "at least 2 points"},
			{r2c(g, fft.Config{Kinds: [3]fft.Kind{0, 12}}), "12 is not a kind"},
			{r2c(g, fft.Config{Scale: 3}), "not a scale"},
			{r2c(g, fft.Config{Kinds: [3]fft.Kind{0, fft.DST4}, Engine: fft.Gonum}), "gonum engine has no dst4"},
			{r2c(g, fft.Config{Modes: [3]int{0, 7}}), "7 modes along Y"},
			{r2c(g, fft.Config{Modes: [3]int{0, 4}, Kinds: [3]fft.Kind{0, fft.None}}), "Y is not transformed"},
			{r2c(g, fft.Config{Modes: [3]int{0, 4}, Dealias: fft.TwoThirds}), "either Dealias or Modes"},
			{r2c(g, fft.Config{Batch: -1}), "a batch of -1 fields"},
			{r2c(g, fft.Config{Scale: fft.Scale(c.Rank())}), "configuration"},
			{b.Forward(b.u, b.u), "destination.*X.*Z"},
			{b.Backward(b.u, nil), "source"},
			{b.ForwardBatch(nil, nil), "set Config.Batch"},
			{b.Dealias(b.u), "spectrum"},
			{b.Derivative(b.uh, b.uh, decomp.Y, -1), "must be positive"},
		} {
			assert.Regexp(t, "^fft: .*"+mistake.want, fmt.Sprint(mistake.err))
		}
		alias, err := decomp.Alias[complex128](g, decomp.Z, b.u, [3]int{})
		require.NoError(t, err)
		assert.ErrorContains(t, b.Forward(alias, b.u), "set Config.InPlace")

		require.NoError(t, b.Forward(b.uh, b.u), "a mistake leaves the plan usable")
		require.NoError(t, b.Close())
		assert.ErrorContains(t, b.Forward(b.uh, b.u), "closed")
	})
}

func TestTransformsAllocateNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("thousands of transforms")
	}
	eachGrid(t, ranktest.InProcess, func(t *ranktest.T, c *comm.Comm, procs [2]int) {
		for i, method := range hostMethods {
			b := newBed[float64, complex128](t, c, decomp.Config{Size: [3]int{18, 7, 9}, Procs: procs, Threads: 1 + i%2},
				fft.Config{Options: transpose.Options{Method: method}, DestroyInput: method == transpose.Auto})
			var failure error
			pair := func() {
				request, err := b.StartForward(b.uh, b.u)
				failure = errors.Join(failure, err, request.Wait(), b.Backward(b.u, b.uh))
			}
			const warmUp, runs = 10, 50
			for range warmUp {
				pair()
			}
			if c.Rank() == 0 { // it counts every rank's allocations
				assert.Zero(t, testing.AllocsPerRun(runs, pair), "%v", b.Plan)
			}
			for run := 0; run <= runs && c.Rank() != 0; run++ {
				pair()
			}
			require.NoError(t, errors.Join(failure, c.Barrier(), b.grid.Close()))
		}
	})
}

func TestScratch(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines | ranktest.MPI}, func(t *ranktest.T, c *comm.Comm) {
		scratch := func(procs [2]int, cfg fft.Config) float64 {
			cfg.Options.Method = transpose.Shm
			b := newBed[complex128, complex128](t, c, decomp.Config{Size: [3]int{192, 144, 112}, Procs: procs, Threads: 1, Space: decomp.Shared}, cfg)
			defer b.grid.Close()
			return float64(b.ScratchBytes()) / float64(16*len(b.u.Data()))
		}
		for _, procs := range [][2]int{{1, 4}, {2, 2}, {4, 1}} {
			assert.InDelta(t, 1, scratch(procs, fft.Config{}), 0.15, "local arrays on %v", procs)
		}
		assert.Less(t, scratch([2]int{1, 4}, fft.Config{DestroyInput: true}), 0.1)
	})
}

func TestALoneRankNeedsNoWorkArray(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		b := newBed[complex128, complex128](t, c, decomp.Config{Size: [3]int{96, 72, 56}, Threads: 1}, fft.Config{})
		assert.Less(t, b.ScratchBytes(), 16*len(b.u.Data())/10)
	})
}

// Rank 0 starts both plans' transforms, and closes one plan, before any other rank has begun.
func TestStartDoesNotWait(t *testing.T) { ranktest.Run(t, ranktest.Config{}, startDoesNotWait) }

func startDoesNotWait(t *ranktest.T, c *comm.Comm) {
	points := randomArray(rand.New(rand.NewPCG(1, 1)), [3]int{10, 7, 9}, true)
	want := oracle{size: points.size, isReal: true}.forward(points)
	for _, method := range hostMethods {
		grid, cfg := decomp.Config{Size: points.size, Procs: [2]int{2, 2}}, fft.Config{Options: transpose.Options{Method: method}}
		beds := []bed[float64, complex128]{newBed[float64, complex128](t, c, grid, cfg), newBed[float64, complex128](t, c, grid, cfg)}
		if c.Rank() != 0 {
			require.NoError(t, c.Barrier())
		}
		var requests []fft.Request
		for _, b := range beds {
			fill(b.u, points)
			request, err := b.StartForward(b.uh, b.u)
			require.NoError(t, err)
			requests = append(requests, request)
		}
		if c.Rank() == 0 {
			done, err := requests[0].Test()
			require.NoError(t, errors.Join(err, beds[0].Close(), c.Barrier()))
			require.False(t, done)
		}
		for i := range beds {
			which := (i + c.Rank()) % 2
			require.NoError(t, requests[which].Wait())
			requireHolds(t, want, beds[which].uh, "the spectrum")
			require.NoError(t, beds[which].grid.Close())
		}
	}
}

func TestFailureEndsTheJob(t *testing.T) {
	ranktest.RunFailing(t, ranktest.Config{}, func(c *comm.Comm) error {
		b := newBed[float64, complex128](t, c, decomp.Config{Size: [3]int{16, 12, 10}, Procs: [2]int{2, 2}}, fft.Config{})
		for round := 0; ; round++ {
			if round == 5 && c.Rank() == 2 {
				return errors.New("the solution blew up")
			}
			request, err := b.StartForward(b.uh, b.u)
			if err := errors.Join(err, request.Wait(), b.Backward(b.u, b.uh)); err != nil {
				return err
			}
		}
	}, func(t *testing.T, output string) { assert.Contains(t, output, "the solution blew up") })
}

// returnMidTransform leaves runs behind, under which neither MPI nor the fields' memory may go.
func returnMidTransform(t *ranktest.T, c *comm.Comm, space decomp.Space) {
	b := newBed[float64, complex128](t, c, decomp.Config{Size: [3]int{16, 12, 10}, Space: space}, fft.Config{})
	var last fft.Request
	for range 20 {
		var err error
		last, err = b.StartForward(b.uh, b.u)
		require.NoError(t, err)
	}
	(*communicator.Group)(c).AtExit(func() {
		done, err := last.Test()
		assert.True(t, done)
		assert.NoError(t, err)
	})
}

func TestReturningRankFinishesItsTransforms(t *testing.T) {
	ranktest.Run(t, ranktest.Config{}, func(t *ranktest.T, c *comm.Comm) { returnMidTransform(t, c, decomp.Heap) })
}

func TestTransformsThatCannotFinishEndTheJob(t *testing.T) {
	ranktest.RunFailing(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(c *comm.Comm) error {
		grid := decomp.Config{Size: [3]int{8, 6, 4}}
		beds := []bed[float64, complex128]{newBed[float64, complex128](t, c, grid, fft.Config{}), newBed[float64, complex128](t, c, grid, fft.Config{})}
		own := beds[c.Rank()]
		_, err := own.StartForward(own.uh, own.u)
		return err
	}, func(t *testing.T, output string) { assert.Contains(t, output, "wait for every request") })
}

// A wait that lasts long enough sleeps, and a goroutine's first sleep allocates.
func TestWaitingForALateRankAllocatesNothing(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: runtime.GOMAXPROCS(0) + 2}, func(t *ranktest.T, c *comm.Comm) {
		b := newBed[float64, complex128](t, c, decomp.Config{Size: [3]int{8, 8, 8}}, fft.Config{})
		var failure error
		forward := func() {
			if c.Rank() == 1 {
				time.Sleep(5 * time.Millisecond)
			}
			request, err := b.StartForward(b.uh, b.u)
			failure = errors.Join(failure, err, request.Wait())
		}
		const runs = 50
		for range runs {
			forward()
		}
		if c.Rank() == 0 {
			assert.Zero(t, testing.AllocsPerRun(runs, forward))
		}
		for run := 0; run <= runs && c.Rank() != 0; run++ {
			forward()
		}
		require.NoError(t, errors.Join(failure, c.Barrier(), b.grid.Close()))
	})
}

func TestThousandsOfPlans(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines | ranktest.MPI, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{8, 8, 8}, Procs: [2]int{2, 1}})
		require.NoError(t, err)
		defer g.Close()
		usage := func(plans int) (heap, descriptors, goroutines int) {
			for i := range plans {
				var cfg fft.Config
				// This method splits a communicator, which is slow in an MPI with more ranks than cores.
				if i%30 == 0 || t.Backend() == ranktest.Goroutines && i%2 == 0 {
					cfg.Options.Method = transpose.Alltoallv
				}
				plan, err := fft.New[float64, complex128](g, cfg)
				require.NoError(t, err)
				require.NoError(t, plan.Close())
			}
			require.NoError(t, c.Barrier())
			defer c.Barrier() //nolint:errcheck // the next collective reports it
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			open, _ := os.ReadDir("/dev/fd")
			return int(stats.HeapAlloc), len(open), runtime.NumGoroutine()
		}
		heap, descriptors, goroutines := usage(100)
		plans := 300
		if t.Backend() == ranktest.MPICH || ranktest.Thorough() { // MPICH has about 2000 communicators
			plans = 3000
		}
		laterHeap, laterDescriptors, laterGoroutines := usage(plans)
		assert.LessOrEqual(t, laterHeap, heap+1<<20)
		assert.LessOrEqual(t, laterDescriptors, descriptors+4)
		assert.LessOrEqual(t, laterGoroutines, goroutines+4)
	})
}

func TestConcurrentPlanning(t *testing.T) {
	var all sync.WaitGroup
	for _, n := range []int{5, 12, 17, 30, 47, 64, 77, 96} {
		points := randomArray(rand.New(rand.NewPCG(2, uint64(n))), [3]int{n, 2, 3}, false)
		want := oracle{size: points.size}.forward(points)
		all.Go(func() {
			assert.NoError(t, comm.Run(1, func(c *comm.Comm) error {
				for range ranktest.Cases(100) {
					b := newBed[complex128, complex128](t, c, decomp.Config{Size: points.size}, fft.Config{})
					fill(b.u, points)
					if err := b.Forward(b.uh, b.u); err != nil {
						return err
					}
					requireHolds(t, want, b.uh, "the spectrum")
					b.grid.Close()
				}
				return nil
			}))
		})
	}
	all.Wait()
}

func TestTune(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		grid := decomp.Config{Size: [3]int{12, 10, 8}, Procs: [2]int{2, 1}}
		best, err := transpose.Tune(c, grid, transpose.Options{}, fft.Workload[float32, complex64](fft.Config{Batch: 2}))
		require.NoError(t, err)
		assert.Equal(t, grid.Procs, best.Procs)
		b := newBed[float32, complex64](t, c, grid, fft.Config{Options: best.Options})
		defer b.grid.Close()
		assert.Equal(t, best.Options.Method, b.Options().Method)
	})
}
