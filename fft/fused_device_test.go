package fft_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/transpose"
)

// mixInCUDA is mix.
func mixInCUDA(outputs int, spectral, products, adds bool) string {
	return fmt.Sprintf(`
constexpr int inputs = sizeof in / sizeof in[0];
for (int n = 0; n < %d; n++) {
	auto value = Real(cos(double(n + i + 2 * j + 3 * k)) + %s) * in[n %% inputs];
	if (%t) value *= in[inputs - 1];
	value += in[inputs - 1];
	if (%t) value += out[n];
	out[n] = value;
	sums[0] += abs2(value), maxima[1] = fmax(maxima[1], abs2(value));
}`, outputs, map[bool]string{false: "0", true: "sin(kx + 2 * ky + 3 * kz)"}[spectral], products, adds)
}

// A fusedTrial also has the counts of sources, inputs, outputs and destinations. A zero at either end leaves out that function.
type fusedTrial struct {
	trial
	Counts [4]int
	Passes string // that the device's plan must have among its own
}

// onBoth calls f with a grid on the host and then with one on the device, and requires the same fields from both.
func onBoth[S decomp.Elem](t *ranktest.T, c *comm.Comm, cfg decomp.Config, f func(g *decomp.Grid) []*decomp.Field[S]) {
	var results [2][]*decomp.Field[S]
	for i, space := range []decomp.Space{decomp.Heap, decomp.Device} {
		cfg.Space = space
		g := must(decomp.New(c, cfg))
		defer g.Close()
		results[i] = f(g)
	}
	for i, want := range results[0] {
		got, scale := gputest.OnHost(t, results[1][i]), max(must(want.MaxAbs()), 1e-3)
		wrong := must(got.MaxRows(func(row []S, _, y, z int) (worst float64) {
			for n, right := range want.Row(y, z) {
				worst = max(worst, math.Sqrt(number.Squared(row[n]-right)))
			}
			return worst
		}))
		require.LessOrEqual(t, wrong, 10*tolerance[S]()*scale, "result %d", i)
		requireGhostsUntouched(t, results[1][i])
	}
}

func checkFusedOnDevice[P, S decomp.Elem](t *ranktest.T, c *comm.Comm, tr fusedTrial) {
	n := tr.Counts
	f := fft.Functions[P, S]{Sources: n[1], Inputs: n[1], Outputs: n[2], Destinations: n[2], Sums: 1, Maxima: 2, Length: [3]float64{1, 2, 3}}
	f.Physical, f.CUDA.Physical = mix[P](true, false), mixInCUDA(n[2], false, true, false)
	if n[0] > 0 {
		f.Sources, f.Before, f.CUDA.Before = n[0], mix[S](false, false), mixInCUDA(n[1], true, false, false)
	}
	if n[3] > 0 {
		f.Destinations, f.After, f.CUDA.After = n[3], mix[S](false, true), mixInCUDA(n[3], true, false, true)
	}
	var totals []float64
	onBoth(t, c, tr.Grid, func(g *decomp.Grid) (results []*decomp.Field[S]) {
		plan := must(fft.New[P, S](g, tr.Config))
		fused := must(plan.Fuse(f))
		if require.NoError(t, plan.Close()); g.Space() == decomp.Device {
			assert.Contains(t, fused.String(), tr.Passes)
		}
		for run := range uint64(2) {
			dst := randomFields[S](plan.SpectralGrid(), plan.SpectralPencil(), f.Destinations, tr.Ghosts[run], run)
			src := randomFields[S](plan.SpectralGrid(), plan.SpectralPencil(), f.Sources, tr.Ghosts[1-run], 2+run)
			if run == 1 {
				src[0] = dst[len(dst)-1]
			}
			require.NoError(t, fused.Run(dst, src))
			results, totals = append(results, dst...), append(totals, fused.Sums()[0], fused.Maxima()[1])
			assert.Equal(t, math.Inf(-1), fused.Maxima()[0])
			if run == 0 { // the sources have survived
				results = append(results, src...)
			}
		}
		return results
	})
	assert.InEpsilonSlice(t, totals[:4], totals[4:], 10*tolerance[S]())
}

func TestRandomFusedPlansOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		t.Sizes(c, []int{1, 4, 6}, func(t *ranktest.T, c *comm.Comm) {
			count := 1 // each costs the emulator several compilations
			if ranktest.Thorough() && t.Backend() == ranktest.Goroutines {
				count = 25
			} else if !gputest.Emulated(c) {
				count = 3
			} else if testing.Short() {
				count = 0
			}
			for seed := range count {
				rng := rand.New(rand.NewPCG(uint64(seed), uint64(200+c.Size())))
				tr := fusedTrial{drawTrial(rng, c.Size(), []transpose.Method{transpose.Auto, transpose.Pipelined}), [4]int{rng.IntN(5), 1 + rng.IntN(3), 1 + rng.IntN(4), rng.IntN(5)}, ""}
				tr.Config.Engine, tr.Config.InPlace, tr.Config.DestroyInput = fft.Auto, false, false
				if rule := fft.Rule(rng.IntN(3)); rule != fft.KeepAll && slices.Min(tr.Grid.Size[:]) > 1 {
					tr.Config.Dealias, tr.Config.Modes = rule, [3]int{}
				}
				checks := []func(*ranktest.T, *comm.Comm, fusedTrial){checkFusedOnDevice[complex128, complex128], checkFusedOnDevice[complex64, complex64]}
				if slices.Contains(tr.Config.Kinds[:], fft.Fourier) {
					checks = append(checks, checkFusedOnDevice[float64, complex128], checkFusedOnDevice[float32, complex64])
				} else {
					checks = append(checks, checkFusedOnDevice[float64, float64], checkFusedOnDevice[float32, float32])
				}
				t.Run(fmt.Sprintf("seed %d: %+v", seed, tr), func(t *ranktest.T) { pick(rng, checks...)(t, c, tr) })
			}
		})
	})
}

// The work arrays hold only the inputs and outputs, however many fields the caller gives.
func TestMoreSourcesAndDestinationsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		t.Sizes(c, []int{1, 2}, func(t *ranktest.T, c *comm.Comm) {
			tr := trial{Grid: decomp.Config{Size: [3]int{6, 5, 7}}}
			checkFusedOnDevice[float64, complex128](t, c, fusedTrial{tr, [4]int{5, 1, 2, 4}, "before"})
		})
	})
}

// Along x, long enough lines go back, through the function and forward in one kernel.
func TestFusedRowsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		along := func(n int, kind fft.Kind, rule fft.Rule, inputs, outputs int) fusedTrial {
			tr := trial{Grid: decomp.Config{Size: [3]int{n, 5, 7}}, Config: fft.Config{Kinds: [3]fft.Kind{kind}, Dealias: rule, Scale: fft.Scale(n % 3)}}
			if tr.Ghosts[1] = [3]int{1, 0, 1}; n%2 == 1 { // the kernel then reads the sources themselves
				tr.Config.Kinds[1], tr.Config.Kinds[2] = fft.None, fft.None
			}
			return fusedTrial{tr, [4]int{0, inputs, outputs, 0}, "x-fused"}
		}
		checkFusedOnDevice[float64, complex128](t, c, along(64, fft.Fourier, fft.TwoThirds, 3, 5))
		if gputest.Emulated(c) && testing.Short() {
			return
		}
		checkFusedOnDevice[complex64, complex64](t, c, along(49, fft.DCT1, fft.KeepAll, 2, 1))
		if gputest.Emulated(c) && !ranktest.Thorough() {
			return
		}
		tiny := along(4, fft.Fourier, fft.KeepAll, 2, 3) // one thread has a whole line
		tiny.Grid.Size = [3]int{4, 210, 168}
		checkFusedOnDevice[float64, complex128](t, c, tiny)
		for i, n := range []int{48, 63, 250, 512, 1024} {
			t.Run(fmt.Sprint(n, "-points"), func(t *ranktest.T) {
				checkFusedOnDevice[float64, complex128](t, c, along(n, fft.Fourier, fft.Rule(i%3), 1+i%3, 5-i))
				checkFusedOnDevice[float32, complex64](t, c, along(n, fft.Fourier, fft.Rule((i+2)%3), 6-i, 3))
				checkFusedOnDevice[complex128, complex128](t, c, along(n, fft.Fourier, fft.Rule(i/2), 2, 1+i%2))
			})
		}
		for kind := fft.DCT1; kind < fft.None; kind++ {
			t.Run(kind.String(), func(t *ranktest.T) {
				for _, n := range []int{60, 75} {
					n += map[fft.Kind]int{fft.DCT1: 1, fft.DST1: -1}[kind]
					checkFusedOnDevice[complex128, complex128](t, c, along(n, kind, fft.Rule(n%2), 1+int(kind)%2, 2))
				}
			})
		}
		onlyCosines := along(96, fft.DCT2, fft.ThreeHalves, 2, 3)
		onlyCosines.Config.Kinds = [3]fft.Kind{fft.DCT2, fft.DST2, fft.DCT1}
		checkFusedOnDevice[float64, float64](t, c, onlyCosines)
		manyRows := along(64, fft.Fourier, fft.TwoThirds, 1, 2) // for the blocks that gather totals to take at once
		manyRows.Grid.Size = [3]int{64, 343, 150}
		checkFusedOnDevice[float64, complex128](t, c, manyRows)
		tooMany := along(512, fft.Fourier, fft.KeepAll, 1, 70) // for one block
		tooMany.Passes = "physical"
		checkFusedOnDevice[float64, complex128](t, c, tooMany)
	})
}

// The functions read a number that changes between runs, and read and write fields in both spaces.
func TestFusedVariablesOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 4, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		onBoth(t, c, decomp.Config{Size: [3]int{32, 9, 7}}, func(g *decomp.Grid) []*decomp.Field[float64] {
			plan := must(fft.New[float64, complex128](g, fft.Config{Dealias: fft.ThreeHalves, Scale: fft.ScaleForward}))
			points := randomFields[float64](plan.PhysicalGrid(), decomp.X, 2, [3]int{1, 0, 2}, 1)
			damping := randomFields[float64](plan.SpectralGrid(), decomp.Z, 1, [3]int{0, 1, 0}, 2)[0]
			uh, factor := randomFields[complex128](plan.SpectralGrid(), decomp.Z, 1, [3]int{}, 3), 0.0
			fused := must(plan.Fuse(fft.Functions[float64, complex128]{
				Inputs: 1, Outputs: 1,
				Physical: func(r *fft.Rows[float64]) {
					for i, u := range r.In[0] {
						r.Out[0][i] = factor * u * points[0].Row(r.J, r.K)[i]
						points[1].Row(r.J, r.K)[i] += u
					}
				},
				After: func(r *fft.Rows[complex128]) {
					for i, z := range r.In[0] {
						r.Out[0][i] += z * complex(damping.Row(r.J, r.K)[i], 0)
					}
				},
				CUDA: fft.CUDA{
					Physical: "out[0] = factor * in[0] * mask; history += in[0];", After: "out[0] += in[0] * damping;",
					Variables: map[string]decomp.Variable{
						"factor": decomp.NumberVariable(&factor), "damping": decomp.FieldVariable(damping),
						"mask": decomp.FieldVariable(points[0]), "history": decomp.FieldVariable(points[1]),
					},
				},
			}))
			for factor = 0.5; factor < 2; factor += 0.5 {
				require.NoError(t, fused.Run(uh, uh))
			}
			if require.NoError(t, damping.Close()); g.Space() == decomp.Device {
				assert.Contains(t, fused.String(), "x-fused")
				assert.EqualError(t, fused.Run(uh, uh), `fft: the variable "damping" is closed, or its grid is`)
			}
			return points
		})
	})
}

func TestMistakesInFusedPlansOnDevice(t *testing.T) {
	type functions = fft.Functions[float64, complex128]
	gputest.Run(t, ranktest.Config{Ranks: 4}, func(t *ranktest.T, c *comm.Comm) {
		g := must(decomp.New(c, decomp.Config{Size: [3]int{4, 1, 3}, Procs: [2]int{2, 2}, Space: decomp.Device})) // some ranks have no points
		defer g.Close()
		plan, stray := must(fft.New[float64, complex128](g, fft.Config{})), must(decomp.NewField[float64](g, decomp.Y))
		const good = "out[0] = in[0];"
		for _, mistake := range []struct {
			functions
			want string
		}{
			{functions{CUDA: fft.CUDA{Physical: "\n" + good + "\n\tout[0] *= missing;"}}, "fft: line 3 of Physical does not compile: out[0] *= missing;\n"},
			{functions{CUDA: fft.CUDA{Physical: good, After: "in[0] = 1;"}}, "fft: line 1 of After does not compile: in[0] = 1;\n"},
			{functions{Physical: mix[float64](true, false)}, "give Physical as CUDA.Physical too"},
			{functions{CUDA: fft.CUDA{Physical: good}, After: mix[complex128](true, false)}, "give After as CUDA.After too"},
			{functions{CUDA: fft.CUDA{Physical: fmt.Sprint("out[0] = ", c.Rank(), ";")}}, "disagree on the source or variables of CUDA.Physical"},
			{functions{CUDA: fft.CUDA{Physical: good, Variables: map[string]decomp.Variable{"f": decomp.FieldVariable(stray)}}}, `"f" is neither a physical field of the plan nor a spectrum`},
			{functions{CUDA: fft.CUDA{Physical: good, After: good}, Destinations: 128}, "After reads and writes 129 fields"},
		} {
			mistake.Inputs, mistake.Outputs = 1, 1
			_, err := plan.Fuse(mistake.functions)
			require.ErrorContains(t, err, mistake.want)
			length := []int{len(err.Error())}
			require.NoError(t, comm.Allreduce(c, length, length, comm.Min))
			assert.Len(t, err.Error(), length[0])
		}
		if !gputest.Emulated(c) { // g++ lets this pass
			_, err := plan.Fuse(functions{Inputs: 2, Outputs: 1, CUDA: fft.CUDA{Physical: "out[0] = in[2];"}})
			assert.ErrorContains(t, err, "subscript out of range")
		}
		onHost := must(decomp.New(c, decomp.Config{Size: g.Size()}))
		defer onHost.Close()
		_, err := must(fft.New[float64, complex128](onHost, fft.Config{})).Fuse(functions{Inputs: 1, Outputs: 1, CUDA: fft.CUDA{Physical: good}})
		assert.ErrorContains(t, err, "give CUDA.Physical as a Go function too")
	})
}
