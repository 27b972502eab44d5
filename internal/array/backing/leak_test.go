package backing_test

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/gpu"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/sharedmem/region"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/navier"
	"github.com/pencilfft/pencil/poisson"
	"github.com/pencilfft/pencil/transpose"
)

var (
	oneRank = ranktest.Config{Backends: ranktest.Goroutines, Ranks: 1}
	size    = [3]int{8, 10, 6}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestClosingAGridFreesTheFieldsOfItsPlans(t *testing.T) {
	ranktest.Run(t, oneRank, func(t *ranktest.T, c *comm.Comm) {
		first := must(decomp.New(c, decomp.Config{Size: size, Space: decomp.Shared}))
		defer first.Close()
		before := region.HeldBytes()
		g := must(first.WithSize([3]int{9, 8, 7}))
		further := must(g.WithSize(size))
		transform := must(fft.New[float64, complex128](g, fft.Config{}))
		_, uh, err := transform.NewFields()
		require.NoError(t, err)
		walls := [2]compact.Boundary{compact.FreeSlip, compact.FreeSlip}
		toCells := must(compact.New[float64](g, decomp.X, compact.Config{Operator: compact.InterpolateToCells, Ends: walls}))
		cells := must(decomp.NewField[float64](toCells.ResultGrid(), decomp.X))
		onModes := must(transpose.New[complex128](uh.Grid(), decomp.Z, decomp.Y, transpose.Config{}))
		uy := must(decomp.NewField[complex128](uh.Grid(), decomp.Y))

		require.NoError(t, errors.Join(transform.Close(), toCells.Close()))
		require.NoError(t, onModes.Do(uy, uh), "fields outlast the plan that made them")
		require.NotNil(t, cells.Data())

		require.NoError(t, g.Close())
		assert.Equal(t, before, region.HeldBytes())
		assert.ErrorContains(t, onModes.Do(uy, uh), "the plan is closed")
		_, err = decomp.NewField[float64](further, decomp.X)
		assert.NoError(t, err, "a grid from WithSize is closed only with the one from New")
	})
}

func TestClosingAGridFreesHeapFieldsThatAreStillReferredTo(t *testing.T) {
	ranktest.Run(t, oneRank, func(t *ranktest.T, c *comm.Comm) {
		first := must(decomp.New(c, decomp.Config{Size: size}))
		defer first.Close()
		g := must(first.WithSize(size))
		kept := must(decomp.NewField[float64](g, decomp.X))
		ofKept, ofDropped := weak.Make(&kept.Data()[0]), weak.Make(&must(decomp.NewField[float64](first, decomp.X)).Data()[0])
		require.NoError(t, g.Close())
		runtime.GC()
		assert.Nil(t, ofKept.Value())
		assert.Nil(t, ofDropped.Value())
		runtime.KeepAlive(kept)
	})
}

func TestReturningRankLeavesNoGoroutinesOrSharedMemory(t *testing.T) {
	goroutines, shared := runtime.NumGoroutine(), region.HeldBytes()
	var kept [2]*decomp.Field[float64]
	require.NoError(t, comm.RunWith(comm.Config{Ranks: 2}, func(c *comm.Comm) error {
		g := must(decomp.New(c, decomp.Config{Size: size, Space: decomp.Shared, Threads: 4}))
		transform := must(fft.New[float64, complex128](g, fft.Config{}))
		flow := must(navier.New[float64](g, navier.Config{Viscosity: 1, TimeStep: 0.01}))
		u := flow.Velocity()[0]
		u.Fill(func(_, _, _ int) float64 { return 3 })
		kept[c.Rank()] = u
		uh := must(decomp.NewField[complex128](transform.SpectralGrid(), decomp.Z))
		if err := flow.Step(); err != nil {
			return err
		}
		_, err := transform.StartForward(uh, u)
		return err
	}))
	assert.Equal(t, shared, region.HeldBytes())
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
	assert.InDelta(t, 3, kept[1].Data()[0], 1e-12, "host fields keep their values")
}

// A countingCard counts what a rank has made and not given back.
type countingCard struct {
	cuda.Card
	plans, streams, events, imports atomic.Int32
}

func (c *countingCard) NewPlan(f cuda.FFT) (cuda.Plan, int, error) {
	c.plans.Add(1)
	return c.Card.NewPlan(f)
}

func (c *countingCard) ClosePlan(p cuda.Plan) error {
	c.plans.Add(-1)
	return c.Card.ClosePlan(p)
}

func (c *countingCard) NewStream() (cuda.Stream, error) {
	c.streams.Add(1)
	return c.Card.NewStream()
}

func (c *countingCard) CloseStream(s cuda.Stream) error {
	c.streams.Add(-1)
	return c.Card.CloseStream(s)
}

func (c *countingCard) NewEvent() (cuda.Event, error) {
	c.events.Add(1)
	return c.Card.NewEvent()
}

func (c *countingCard) RecycleEvent(e cuda.Event) {
	c.events.Add(-1)
	c.Card.RecycleEvent(e)
}

func (c *countingCard) Import(h cuda.Handle) (unsafe.Pointer, error) {
	c.imports.Add(1)
	return c.Card.Import(h)
}

func (c *countingCard) CloseImport(p unsafe.Pointer) error {
	c.imports.Add(-1)
	return c.Card.CloseImport(p)
}

func TestReturningRankGivesBackItsDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Backends: ranktest.Goroutines | ranktest.OpenMPI, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		ranks, card := (*communicator.Group)(c), new(countingCard)
		var rank *device.Rank
		ranks.AtExit(func() { // after the library's own hooks
			left := map[string]int32{"plans": card.plans.Load(), "streams": card.streams.Load(), "events": card.events.Load(), "imports": card.imports.Load()}
			if ranks.InProcess() { // between processes, the send buffers go when all have returned
				left["bytes"] = int32(rank.Allocated())
			}
			for what, count := range left {
				if count != 0 {
					ranks.Fail(fmt.Errorf("%d %s are left", count, what))
				}
			}
		})
		rank = must(device.Open(ranks))
		card.Card, rank.Card = rank.Card, card
		card.streams.Store(1) // the rank's own

		d, g := must(gpu.Open(c, gpu.Config{})), must(decomp.New(c, decomp.Config{Size: size, Space: decomp.Device}))
		must(d.NewStream())
		must(d.NewEvent())
		must(gpu.NewPinned[int](d, 3))
		solver := must(poisson.New[float64](g, poisson.Config{Boundaries: poisson.Boundaries{{poisson.Dirichlet, poisson.Dirichlet}}}))
		require.NoError(t, solver.SetWall(decomp.X, poisson.Low, func(_, _, _ int) float64 { return 1 }))
		transform := must(fft.New[float64, complex128](g, fft.Config{}))
		u, uh, err := transform.NewFields()
		require.NoError(t, err)
		must(transform.StartForward(uh, u))
		require.Positive(t, card.plans.Load())
	})
}

// The program may free memory of its own as soon as the rank has returned.
func TestReturningRankWaitsForTheCard(t *testing.T) {
	gputest.Emulate(t, ranktest.Config{Backends: ranktest.Goroutines | ranktest.OpenMPI, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		ranks := (*communicator.Group)(c)
		var modes []complex128 // the emulator's memory is the host's
		var free func() error
		ranks.AtExit(func() {
			if c.Rank() == 0 && modes[0] != 8*10*6 {
				ranks.Fail(fmt.Errorf("the zero mode is %v when the rank has returned", modes[0]))
			}
			if err := free(); err != nil {
				ranks.Fail(err)
			}
		})
		d, g := must(gpu.Open(c, gpu.Config{})), must(decomp.New(c, decomp.Config{Size: size, Space: decomp.Device}))
		transform, card := must(fft.New[float64, complex128](g, fft.Config{})), device.Of(ranks).Card
		n := transform.SpectralGrid().Box(decomp.Z).Len()
		own := must(card.Alloc(16 * n))
		modes, free = unsafe.Slice((*complex128)(own), n), func() error { return card.Free(own) }
		u, uh := must(decomp.NewField[float64](g, decomp.X)), must(decomp.WrapBuffer(transform.SpectralGrid(), decomp.Z, must(gpu.Wrap[complex128](d, uintptr(own), n)), [3]int{}))
		u.Fill(func(_, _, _ int) float64 { return 1 })
		must(transform.StartForward(uh, u))
	})
}
