package guard_test

import (
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/fieldio"
	"github.com/pencilfft/pencil/gpu"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/navier"
	"github.com/pencilfft/pencil/transpose"
)

var (
	threeRanks = ranktest.Config{Backends: ranktest.Goroutines, Ranks: 3}
	// In X pencils the first rank has no points, and must still find each mistake.
	thin = decomp.Config{Size: [3]int{6, 5, 2}, Procs: [2]int{1, 3}}
)

// calls has, by name, the calls that only read a field and those that write it.
type calls struct{ reading, writing map[string]func() error }

// callsOn makes plans of its own for f, and is collective.
func callsOn(t *ranktest.T, f *field) calls {
	g, p := f.Grid(), f.Pencil()
	same, across := newField(g, p, 7), newField(g, decomp.Z-p, 8)
	away := must(transpose.New[float64](g, p, decomp.Z-p, transpose.Config{}))
	back := must(transpose.New[float64](g, decomp.Z-p, p, transpose.Config{}))
	cfg := cosines
	cfg.Physical = decomp.Z - p
	transform := must(fft.New[float64, float64](g, cfg))
	cfg.DestroyInput = true
	destroying := must(fft.New[float64, float64](g, cfg))
	alias := must(decomp.Alias[float64](g, p, f, [3]int{}))
	whole, path := make([]float64, 6*5*2), filepath.Join(t.Dir(), "field")
	require.NoError(t, fieldio.Write(path, same))

	c := calls{map[string]func() error{
		"transpose":      func() error { return away.Do(across, f) },
		"Backward":       func() error { return transform.Backward(across, f) },
		"EnergySpectrum": func() error { _, _, err := transform.EnergySpectrum([3]float64{1, 1, 1}, f); return err },
		"Copy":           func() error { return decomp.Copy(same, f) },
		"Write":          func() error { return fieldio.Write(path, f) },
		"Gather":         func() error { return fieldio.Gather(whole, f, 1) },
		"an alias":       func() error { return away.Do(across, alias) },
	}, map[string]func() error{
		"transpose":    func() error { return back.Do(f, across) },
		"Start":        func() error { r, err := back.Start(f, across); return errors.Join(err, r.Wait()) },
		"Forward":      func() error { return transform.Forward(f, across) },
		"DestroyInput": func() error { return destroying.Backward(across, f) },
		"Dealias":      func() error { return transform.Dealias(f) },
		"Copy":         func() error { return decomp.Copy(f, same) },
		"Fill":         func() error { return panicOf(func() { f.Fill(wave(9)) }) },
		"Read":         func() error { return fieldio.Read(f, path) },
		"Scatter":      func() error { return fieldio.Scatter(f, whole, 1) },
		"an alias":     func() error { return back.Do(alias, across) },
	}}
	if p == decomp.X {
		solver := newPlans(g)[2]
		c.reading["Solve"] = func() error { return solver.do(same, f) }
		c.writing["Solve"] = func() error { return solver.do(f, same) }
	}
	if g.Space() == decomp.Device {
		d := must(gpu.Open(g.Comm(), gpu.Config{}))
		b, other := f.Buffer(), same.Buffer()
		host, wrapped := make([]float64, b.Len()), must(decomp.WrapBuffer(g, p, must(gpu.Wrap[float64](d, b.Pointer(), b.Len())), ghosts))
		c.reading["Download"] = func() error { return b.Download(host) }
		c.reading["gpu.Copy"] = func() error { return gpu.Copy(d.Stream(), other, b) }
		c.reading["Sendrecv"] = func() error { return gpu.Sendrecv(d, other, g.Comm().Rank(), b, g.Comm().Rank()) }
		c.writing["Upload"] = func() error { return b.Upload(host) }
		c.writing["gpu.Copy"] = func() error { return gpu.Copy(d.Stream(), b, other) }
		c.writing["a wrapped field"] = func() error { return back.Do(wrapped, across) }
		return c
	}
	elsewhere := must(decomp.New(g.Comm(), thin))
	wrapped := must(decomp.Wrap(elsewhere, p, f.Data(), ghosts))
	c.writing["a wrapped field"] = func() error { return panicOf(func() { wrapped.Fill(wave(9)) }) }
	if p == decomp.X {
		ddx := must(compact.New[float64](g, p, compact.Config{}))
		c.reading["Apply"] = func() error { return ddx.Apply(same, f) }
		c.writing["Apply"] = func() error { return ddx.Apply(f, same) }
	}
	return c
}

// expect makes the calls in the same order on all ranks. Each must fail with want, or succeed if that is empty.
func expect(t *ranktest.T, want string, calls map[string]func() error) {
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		if err := calls[name](); want == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, want, name)
		}
	}
}

func TestStartedOperationsKeepTheirFields(t *testing.T) {
	inEachSpace(t, threeRanks, thin, func(t *ranktest.T, g *decomp.Grid) {
		for _, p := range newPlans(g) {
			src, dst, want := newField(g, decomp.X, 1), newField(g, p.pencil, 2), newField(g, p.pencil, 2)
			onSrc, onDst := callsOn(t, src), callsOn(t, dst)
			require.NoError(t, p.do(want, src))

			r := must(p.start(dst, src))
			expect(t, "still being written by a started "+p.name, onDst.reading)
			expect(t, "still being written by a started "+p.name, onDst.writing)
			expect(t, "still being read by a started "+p.name, onSrc.writing)
			expect(t, "", onSrc.reading)
			require.NoError(t, r.Wait())
			require.Equal(t, gputest.Data(t, want), gputest.Data(t, dst), p.name)
			expect(t, "", onDst.writing)
			expect(t, "", onSrc.writing)
		}
	})
}

func TestHaloUpdateKeepsItsGhostsAndLetsTheBoxBeRead(t *testing.T) {
	inEachSpace(t, threeRanks, thin, func(t *ranktest.T, g *decomp.Grid) {
		u, want := newField(g, decomp.X, 1), newField(g, decomp.X, 1)
		all, alongY, alongZ := newHalo(u, ghosts), newHalo(u, [3]int{0, 1, 0}), newHalo(u, [3]int{0, 0, 1})
		require.NoError(t, errors.Join(alongY.Do(want), alongZ.Do(want)))
		on := callsOn(t, u)
		withGhosts := map[string]func() error{"another update": func() error { return all.Do(u) }}
		for _, name := range []string{"Copy", "an alias", "Download", "gpu.Copy", "Sendrecv"} {
			if call := on.reading[name]; call != nil {
				withGhosts[name] = call
				delete(on.reading, name)
			}
		}

		first, second, again := must(alongY.Start(u)), must(alongZ.Start(u)), must(alongZ.Start(u))
		expect(t, "by a started halo", on.writing)
		expect(t, "by a started halo", withGhosts)
		expect(t, "", on.reading)
		if g.Space() == decomp.Device {
			require.NoError(t, u.Buffer().Slice(0, 1).Download(make([]float64, 1)), "a corner that neither update fills")
		}
		require.NoError(t, errors.Join(again.Wait(), first.Wait(), second.Wait()))
		require.Equal(t, gputest.Data(t, want), gputest.Data(t, u))
		expect(t, "", withGhosts)
	})
}

func TestQueuedOperationsMayShareFields(t *testing.T) {
	inEachSpace(t, threeRanks, thin, func(t *ranktest.T, g *decomp.Grid) {
		cfg := cosines
		cfg.Scale = fft.ScaleBackward
		transform := must(fft.New[float64, float64](g, cfg))
		u, uh, back := newField(g, decomp.X, 1), newField(g, decomp.Z, 2), newField(g, decomp.X, 3)
		must(transform.StartForward(uh, u))
		require.NoError(t, must(transform.StartBackward(back, uh)).Wait())
		assert.InDeltaSlice(t, gputest.Data(t, u), gputest.Data(t, back), 1e-13)
		require.NoError(t, decomp.Copy(u, back), "the later transform's end implies the earlier one's")
		must(transform.StartForward(uh, u))
		require.NoError(t, errors.Join(transform.Backward(u, uh), transform.Dealias(uh)))

		// Two that are in flight together are not in a queue.
		both := must(transpose.New[float64](g, decomp.X, decomp.Z, transpose.Config{InFlight: 2}))
		first := must(both.Start(uh, u))
		require.ErrorContains(t, errorOf(both.Start(uh, back)), "the destination is still being written")
		other := newField(g, decomp.Z, 4)
		require.NoError(t, must(both.Start(other, u)).Wait())
		require.ErrorContains(t, decomp.Copy(other, uh), "the source is still being written")
		for done := false; !done; runtime.Gosched() {
			done = must(first.Test())
		}
		require.NoError(t, decomp.Copy(other, uh))
	})
}

// A field that took the addresses of a closed source would seem to be in use.
func TestClosedSourceIsNotTakenForANewField(t *testing.T) {
	inEachSpace(t, ranktest.Config{Backends: ranktest.Goroutines | ranktest.OpenMPI, Ranks: 2}, decomp.Config{Size: thin.Size}, func(t *ranktest.T, g *decomp.Grid) {
		xz := must(transpose.New[float64](g, decomp.X, decomp.Z, transpose.Config{}))
		src, dst := newField(g, decomp.X, 1), newField(g, decomp.Z, 2)
		r := must(xz.Start(dst, src))
		require.NoError(t, src.Close())
		for range 3 {
			require.NoError(t, newField(g, decomp.X, 3).Close())
		}
		require.NoError(t, r.Wait())
		require.Equal(t, gputest.Data(t, newField(g, decomp.Z, 1)), gputest.Data(t, dst))
	})
}

func TestSolversFieldsAreKeptToo(t *testing.T) {
	ranktest.Run(t, threeRanks, func(t *ranktest.T, c *comm.Comm) {
		g := must(decomp.New(c, decomp.Config{Size: [3]int{8, 8, 8}}))
		defer g.Close()
		flow := must(navier.New[float64](g, navier.Config{Viscosity: 1, TimeStep: 0.01}))
		xz := must(transpose.New[float64](g, decomp.X, decomp.Z, transpose.Config{}))
		zx := must(transpose.New[float64](g, decomp.Z, decomp.X, transpose.Config{}))
		u, uz, path := flow.Velocity()[0], newField(g, decomp.Z, 1), filepath.Join(t.Dir(), "restart")

		r := must(xz.Start(uz, u))
		require.NoError(t, errors.Join(errorOf(flow.Diagnostics()), flow.Save(path)))
		require.ErrorContains(t, flow.Step(), "still being read")
		require.ErrorContains(t, flow.Restore(path), "still being read")
		require.NoError(t, r.Wait())
		r = must(zx.Start(u, uz))
		require.ErrorContains(t, errorOf(flow.Diagnostics()), "still being written")
		require.ErrorContains(t, flow.Save(path), "still being written")
		require.NoError(t, errors.Join(r.Wait(), flow.Step()))

		transform := must(fft.New[float64, complex128](g, fft.Config{}))
		_, uh, err := transform.NewFields()
		require.NoError(t, err)
		duh := must(decomp.NewField[complex128](uh.Grid(), uh.Pencil()))
		r = must(transform.StartForward(uh, u))
		require.ErrorContains(t, transform.Derivative(duh, uh, decomp.X, 1), "the source is still being written")
		require.ErrorContains(t, transform.Derivative(uh, duh, decomp.X, 1), "the destination is still being written")
		require.NoError(t, r.Wait())
	})
}

func TestDeviceKernelMayReadASourceButNotADestination(t *testing.T) {
	gputest.Run(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 1}, func(t *ranktest.T, c *comm.Comm) {
		d, g := must(gpu.Open(c, gpu.Config{})), must(decomp.New(c, decomp.Config{Size: thin.Size, Space: decomp.Device}))
		defer g.Close()
		kernel := must(d.Compile(`extern "C" __global__ void nothing(double *) {}`, "nothing"))
		launch := func(f *field) error {
			return kernel.Launch(d.Stream(), gpu.Shape{Threads: [3]int{1, 1, 1}}, f.Buffer())
		}
		src, dst, u := newField(g, decomp.X, 1), newField(g, decomp.Z, 2), newField(g, decomp.X, 3)
		moving := must(must(transpose.New[float64](g, decomp.X, decomp.Z, transpose.Config{})).Start(dst, src))
		updating := must(newHalo(u, ghosts).Start(u))
		require.ErrorContains(t, launch(dst), "argument 0 of nothing is still being written")
		require.NoError(t, errors.Join(launch(src), launch(u), moving.Wait(), updating.Wait(), launch(dst)))
	})
}
