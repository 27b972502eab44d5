package fft_test

import (
	"cmp"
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
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/transpose"
)

func drawDeviceTrial(rng *rand.Rand, ranks int) trial {
	tr := drawTrial(rng, ranks, []transpose.Method{transpose.Auto})
	tr.Grid.Space, tr.Config.Engine = decomp.Device, fft.Auto
	if rng.IntN(2) == 0 { // cuFFT then works in the fields themselves
		tr.Ghosts = [2][3]int{}
	}
	return tr
}

func TestRandomTransformsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		gputest.Everywhere(t, c, func(t *ranktest.T, c *comm.Comm) {
			count := 6
			if t.Backend() == ranktest.Goroutines && ranktest.Thorough() {
				count = 60 / c.Size()
			}
			runTrials(t, c, count, drawDeviceTrial)
			runTrials(t, c, count/2, func(rng *rand.Rand, ranks int) trial { return flattened(rng, drawDeviceTrial(rng, ranks)) })
		})
	})
}

func TestReturningRankFinishesItsTransformsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) { returnMidTransform(t, c, decomp.Device) })
}

// Plain Fourier axes merge into cuFFT's plans in a different way on each process grid.
func TestFourierOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 4, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		for _, procs := range [][2]int{{1, 1}, {1, 2}, {2, 1}, {2, 2}} {
			t.Sizes(c, []int{procs[0] * procs[1]}, func(t *ranktest.T, c *comm.Comm) {
				rng := rand.New(rand.NewPCG(1, 2))
				for _, size := range [][3]int{{17, 13, 11}, {10, 6, 16}, {2, 1, 5}} {
					for _, physical := range []decomp.Pencil{decomp.X, decomp.Z} {
						tr := trial{Grid: decomp.Config{Size: size, Procs: procs, Space: decomp.Device}, Config: fft.Config{Physical: physical}}
						checkTrial[float64, complex128](t, c, rng, tr)
						checkTrial[complex64, complex64](t, c, rng, tr)
						tr.Config.InPlace, tr.Config.Scale = true, pick(rng, fft.ScaleForward, fft.ScaleBackward)
						checkTrial[float32, complex64](t, c, rng, tr)
						checkTrial[complex128, complex128](t, c, rng, tr)
					}
				}
				if !gputest.Emulated(c) {
					grid := decomp.Config{Size: [3]int{256, 100, 128}, Procs: procs, Space: decomp.Device}
					checkImpulse[float64, complex128](t, c, grid, decomp.X)
					checkImpulse[float32, complex64](t, c, grid, decomp.Z)
				}
			})
		}
	})
}

func TestEngineOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 2, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		b := newBed[float64, complex128](t, c, decomp.Config{Size: [3]int{8, 6, 7}, Space: decomp.Device}, fft.Config{})
		defer b.grid.Close()
		assert.ErrorContains(t, planError[float64, complex128](b.grid, fft.Config{Engine: fft.Portable}), "run on the host alone")
		assert.Contains(t, b.String(), "passes=xy,z engine=cufft")
	})
}

// lineTrial transforms along one axis alone, with a Fourier transform of n or 2n points inside.
func lineTrial(rng *rand.Rand, axis, n int, kind fft.Kind, cut bool) trial {
	tr := trial{Grid: decomp.Config{Size: [3]int{7, 5, 3}, Space: decomp.Device}, Config: fft.Config{Kinds: [3]fft.Kind{fft.None, fft.None, fft.None}}}
	tr.Grid.Size[axis], tr.Config.Kinds[axis] = n+map[fft.Kind]int{fft.DCT1: 1, fft.DST1: -1}[kind], kind
	tr.Config.Scale, tr.Ghosts[rng.IntN(2)] = fft.ScaleForward, [3]int{rng.IntN(2), 0, 1}
	if cut {
		tr.Config.Modes[axis] = 2*n/3 + rng.IntN(2)
	}
	return tr
}

// checkEitherPrecision checks a trial with real or complex points.
func checkEitherPrecision(t *ranktest.T, c *comm.Comm, rng *rand.Rand, tr trial, realPoints bool) {
	checks := []func(*ranktest.T, *comm.Comm, *rand.Rand, trial){checkTrial[complex128, complex128], checkTrial[complex64, complex64]}
	if realPoints && slices.Contains(tr.Config.Kinds[:], fft.Fourier) {
		checks = append(checks[:0], checkTrial[float64, complex128], checkTrial[float32, complex64])
	} else if realPoints {
		checks = append(checks[:0], checkTrial[float64, float64], checkTrial[float32, float32])
	}
	t.Run(fmt.Sprintf("real %t: %+v", realPoints, tr), func(t *ranktest.T) { pick(rng, checks...)(t, c, rng, tr) })
}

var transformKinds = []fft.Kind{fft.Fourier, fft.DCT1, fft.DCT2, fft.DCT3, fft.DCT4, fft.DST1, fft.DST2, fft.DST3, fft.DST4}

// Lengths with the factors 2, 3, 5 and 7 take a generated kernel, which treats x apart.
func TestLineKernelsOnDevice(t *testing.T) {
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		rng := rand.New(rand.NewPCG(3, 4))
		checkTrial[float64, float64](t, c, rng, lineTrial(rng, 0, 70, fft.DST2, false))
		if testing.Short() { // each costs two compilations
			return
		}
		checkTrial[complex64, complex64](t, c, rng, lineTrial(rng, 1, 63, fft.DST4, true))
		checkTrial[float64, complex128](t, c, rng, lineTrial(rng, 0, 75, fft.Fourier, true))
		checkTrial[float32, float32](t, c, rng, lineTrial(rng, 2, 50, fft.DST1, false))
		if gputest.Emulated(c) && !ranktest.Thorough() {
			return
		}
		for i, kind := range transformKinds {
			for j, lengths := range [][]int{{50, 64, 96, 140, 256, 384, 490}, {63, 75, 105, 343, 405}} {
				checkEitherPrecision(t, c, rng, lineTrial(rng, 0, pick(rng, lengths...), kind, rng.IntN(3) == 0), (i+j)%3 > 0)
				checkEitherPrecision(t, c, rng, lineTrial(rng, 1+j, pick(rng, lengths...), kind, rng.IntN(3) == 0), (i+j)%3 != 1)
			}
		}
		longest := lineTrial(rng, 0, 8192, fft.Fourier, false) // which fills a block
		longest.Grid.Size[1], longest.Grid.Size[2] = 2, 1
		checkTrial[complex128, complex128](t, c, rng, longest)
	})
}

// Short lines take a generated kernel only in a large array. Up to 20 points it has one stage, and no barrier.
func TestShortLineKernelsOnDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("each costs two compilations")
	}
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		rng := rand.New(rand.NewPCG(11, 12))
		for i, test := range []struct {
			axis, n    int
			kind       fft.Kind
			realPoints bool
		}{
			{2, 4, fft.Fourier, true}, {1, 2, fft.Fourier, false}, {0, 15, fft.DST3, true}, {0, 32, fft.Fourier, false}, {2, 20, fft.DCT1, false},
		} {
			if i > 0 && gputest.Emulated(c) && !ranktest.Thorough() {
				return
			}
			tr := lineTrial(rng, test.axis, test.n, test.kind, false)
			tr.Grid.Size[(test.axis+1)%3], tr.Grid.Size[(test.axis+2)%3] = 257, 256/test.n+1 // over 65536 elements
			checkEitherPrecision(t, c, rng, tr, test.realPoints)
		}
	})
}

// checkPlanes is checkTrial, on the emulator for a plan that must do x and y in one launch. A card's cache would hold the whole array.
func checkPlanes[P, S decomp.Elem](t *ranktest.T, c *comm.Comm, rng *rand.Rand, tr trial) {
	b := newBed[P, S](t, c, tr.Grid, tr.Config)
	defer b.grid.Close()
	if gputest.Emulated(c) {
		assert.Contains(t, b.String(), "passes=xy engine=generated ", tr)
	}
	checkTrial[P, S](t, c, rng, tr)
}

func planeTrial(size [3]int, x, y fft.Kind, physical decomp.Pencil) trial {
	return trial{
		Grid:   decomp.Config{Size: size, Space: decomp.Device},
		Config: fft.Config{Kinds: [3]fft.Kind{x, y, fft.None}, Physical: physical, Scale: fft.ScaleBackward}, Ghosts: [2][3]int{{1, 0, 1}},
	}
}

// Such lengths along both x and y share one launch. Planes that change their size go round a ring.
func TestPlaneKernelsOnDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("each costs two compilations")
	}
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		rng := rand.New(rand.NewPCG(5, 6))
		checkPlanes[float64, complex128](t, c, rng, planeTrial([3]int{96, 56, 9}, fft.Fourier, fft.Fourier, decomp.X))
		if gputest.Emulated(c) && !ranktest.Thorough() {
			return
		}
		checkPlanes[complex64, complex64](t, c, rng, planeTrial([3]int{75, 64, 11}, fft.DCT4, fft.DCT1, decomp.Z))
		checkPlanes[float32, float32](t, c, rng, planeTrial([3]int{100, 63, 14}, fft.DST3, fft.DCT2, decomp.X))
		checkPlanes[float64, float64](t, c, rng, planeTrial([3]int{64, 69, 12}, fft.DCT2, fft.DST1, decomp.Z))
		checkPlanes[float32, complex64](t, c, rng, planeTrial([3]int{50, 96, 18}, fft.DST2, fft.Fourier, decomp.X))
		tr := planeTrial([3]int{60, 70, 9}, fft.Fourier, fft.Fourier, decomp.X)
		tr.Config.InPlace = true
		checkPlanes[complex128, complex128](t, c, rng, tr)
		tr.Config.InPlace, tr.Config.Modes = false, [3]int{40, 47}
		checkPlanes[complex128, complex128](t, c, rng, tr)
	})
}

// againstHost compares the card with the host on arrays that outgrow its cache. A block that did not wait for another would differ from run to run.
func againstHost[P, S decomp.Elem](t *ranktest.T, c *comm.Comm, size [3]int, cfg fft.Config) {
	cfg.Scale = fft.ScaleBackward
	grid := decomp.Config{Size: size, Procs: [2]int{1, c.Size()}}
	host := newBed[P, S](t, c, grid, cfg)
	defer host.grid.Close()
	grid.Space = decomp.Device
	card := newBed[P, S](t, c, grid, cfg)
	defer card.grid.Close()
	assert.Contains(t, card.String(), "xy")
	rng := rand.New(rand.NewPCG(uint64(c.Rank()), 0))
	for i := range host.u.Data() {
		host.u.Data()[i] = number.Narrow[P](complex(rng.Float64()-0.5, rng.Float64()-0.5))
	}
	require.NoError(t, decomp.Copy(card.u, host.u))
	for range 8 {
		require.NoError(t, cmp.Or(card.Forward(card.uh, card.u), card.Backward(card.u, card.uh)))
	}
	require.NoError(t, cmp.Or(host.Forward(host.uh, host.u), host.Backward(host.u, host.uh)))
	assert.Less(t, rmsError(gputest.Data(t, card.uh), host.uh.Data()), tolerance[P](), cfg)
	assert.Less(t, rmsError(gputest.Data(t, card.u), host.u.Data()), tolerance[P](), cfg)
}

// The ranks' launches share the card, so none has all the blocks running that it asks for.
func TestLargePlanesOnDevice(t *testing.T) {
	t.Run("card", func(t *testing.T) {
		gputest.NeedCard(t)
		ranktest.Run(t, ranktest.Config{Ranks: 3, Backends: ranktest.Goroutines | ranktest.OpenMPI}, func(t *ranktest.T, c *comm.Comm) {
			againstHost[float64, complex128](t, c, [3]int{384, 320, 125}, fft.Config{})
			againstHost[complex64, complex64](t, c, [3]int{512, 210, 168}, fft.Config{Modes: [3]int{0, 141, 0}})
			againstHost[float64, float64](t, c, [3]int{250, 512, 120}, fft.Config{Kinds: [3]fft.Kind{fft.DCT2, fft.DST3, fft.DCT4}})
		})
	})
}

// A kernel stores its result straight into the send buffers of the transpose that follows.
func TestKernelsPackOnDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("it costs four compilations")
	}
	gputest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		rng := rand.New(rand.NewPCG(7, 8))
		tr := trial{Grid: decomp.Config{Size: [3]int{48, 50, 5}, Procs: [2]int{3, 2}, Space: decomp.Device}}
		tr.Config = fft.Config{Batch: 2, Scale: fft.ScaleForward, Options: transpose.Options{Method: transpose.Pipelined}}
		checkTrial[float64, complex128](t, c, rng, tr)
		tr.Config.Options.Method = transpose.Auto
		if t.Backend() != ranktest.Goroutines { // where some peers, or all, have buffers anyway
			checkTrial[float64, complex128](t, c, rng, tr)
		}
		if t.Backend() != ranktest.Goroutines || gputest.Emulated(c) && !ranktest.Thorough() {
			return
		}
		tr.Config.Options.Method, tr.Config.Physical, tr.Config.Kinds = transpose.Alltoallv, decomp.Z, [3]fft.Kind{fft.DCT3, fft.Fourier, fft.DST2}
		tr.Grid.Size, tr.Config.Modes = [3]int{50, 48, 49}, [3]int{0, 5, 30}
		checkTrial[float32, complex64](t, c, rng, tr)
		tr = planeTrial([3]int{96, 56, 54}, fft.Fourier, fft.Fourier, decomp.X)
		tr.Grid.Procs, tr.Config.Options.Method = [2]int{1, 6}, transpose.Pipelined
		checkTrial[float64, complex128](t, c, rng, tr)
	})
}

// exactly returns a transform along x, with exact angles and with sums in twice the precision.
func exactly(kind fft.Kind, points array) array {
	n := points.size[0]
	shift := map[fft.Kind][2]int{fft.DCT2: {1, 0}, fft.DCT3: {0, 1}, fft.DCT4: {1, 1}, fft.DST1: {2, 2}, fft.DST2: {1, 2}, fft.DST3: {2, 1}, fft.DST4: {1, 1}}[kind]
	return newArray(points.size, func(p [3]int) complex128 {
		var sum, lost complex128
		for j := range n {
			w := kernel.Root((2*j+shift[0])*(2*p[0]+shift[1]), 4*kernel.Kind(kind).RoundTrip(n))
			if kind >= fft.DST1 {
				w *= 1i
			}
			if kind != fft.Fourier { // the oracle's term gives the weight, which is 1 or 2
				w = complex(real(w)*math.Round(real(term(kind, n, p[0], j))/cmp.Or(real(w), 1)), 0)
			}
			product := w * points.at([3]int{j, p[1], p[2]})
			next := sum + product
			taken := next - sum
			sum, lost = next, lost+(sum-(next-taken))+(product-taken)
		}
		return sum + lost
	})
}

// rmsErrors returns the relative errors of the forward transform and of a round trip.
func rmsErrors[T, S decomp.Elem](t *ranktest.T, c *comm.Comm, space decomp.Space, kind fft.Kind, points, modes array) [2]float64 {
	b := newBed[T, S](t, c, decomp.Config{Size: points.size, Space: space}, fft.Config{Kinds: [3]fft.Kind{kind, fft.None, fft.None}, Scale: fft.ScaleBackward})
	defer b.grid.Close()
	fill(b.u, points)
	require.NoError(t, b.Forward(b.uh, b.u))
	require.NoError(t, b.Backward(b.u, b.uh))
	return [2]float64{rmsError(gputest.Data(t, b.uh), newArray(b.SpectralGrid().Size(), modes.at).values), rmsError(gputest.Data(t, b.u), points.values)}
}

func rmsError[T, U decomp.Elem](got []T, want []U) float64 {
	var wrong, right float64
	for i, z := range want {
		wrong, right = wrong+number.Squared(number.Widen(got[i])-number.Widen(z)), right+number.Squared(z)
	}
	return math.Sqrt(wrong / right)
}

func TestWithinTwiceTheHostsErrorOnDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("each costs two compilations")
	}
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		rng, worst := rand.New(rand.NewPCG(9, 10)), 0.0
		check := func(kind fft.Kind, n int, realPoints bool, measures ...func(*ranktest.T, *comm.Comm, decomp.Space, fft.Kind, array, array) [2]float64) {
			points := randomArray(rng, [3]int{lineTrial(rng, 0, n, kind, false).Grid.Size[0], 4, 1}, realPoints)
			modes := exactly(kind, points)
			for _, measure := range measures {
				host, card := measure(t, c, decomp.Heap, kind, points, modes), measure(t, c, decomp.Device, kind, points, modes)
				ratio := max(card[0]/host[0], card[1]/host[1])
				assert.Less(t, ratio, 2.0, "%v of %d points: %v on the card, %v on the host", kind, n, card, host)
				worst = max(worst, ratio)
			}
		}
		check(fft.Fourier, 840, true, rmsErrors[float64, complex128])
		for i, kind := range transformKinds {
			switch n := []int{512, 384, 315}[i%3]; {
			case gputest.Emulated(c) && !ranktest.Thorough():
			case kind == fft.Fourier:
				check(kind, n, false, rmsErrors[complex128, complex128], rmsErrors[complex64, complex64])
				check(kind, n, true, rmsErrors[float64, complex128], rmsErrors[float32, complex64])
			default:
				check(kind, n, true, rmsErrors[float64, float64], rmsErrors[float32, float32])
			}
		}
		t.Logf("the worst ratio is %.2f", worst)
	})
}
