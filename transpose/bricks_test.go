package transpose_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/internal/testing/transposetest"
	"github.com/pencilfft/pencil/transpose"
)

type bricks = []decomp.Brick[float64]

func bricksOf(boxes ...decomp.Box) (list bricks) {
	for _, box := range boxes {
		list = append(list, decomp.Brick[float64]{Box: box, Data: make([]float64, box.Len())})
	}
	return list
}

// sixth returns one of the six 4x3x4 bricks of 8x9x4.
func sixth(n int) decomp.Box {
	return decomp.Box{Lo: [3]int{n % 2 * 4, n / 2 * 3, 0}, Hi: [3]int{n%2*4 + 4, n/2*3 + 3, 4}}
}

var sixths = decomp.Config{Size: [3]int{8, 9, 4}, Procs: [2]int{2, 0}}

// ownSixths deals the six bricks out to the ranks in turn.
func ownSixths(c *comm.Comm) (own bricks) {
	for n := c.Rank(); n < 6; n += c.Size() {
		own = append(own, bricksOf(sixth(n))...)
	}
	return own
}

func newBrickPlans(t *ranktest.T, g *decomp.Grid, own bricks, cfg transpose.Config) (*transpose.FromBricks[float64], *transpose.ToBricks[float64]) {
	in, err := transpose.NewFromBricks(g, own, decomp.X, cfg)
	require.NoError(t, err)
	out, err := transpose.NewToBricks(g, decomp.X, own, cfg)
	require.NoError(t, err)
	return in, out
}

func TestSixBricksToXPencils(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.InProcess, Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		for _, opts := range methods {
			f, own := newFixture(t, c, sixths, decomp.X, decomp.X, opts), ownSixths(c)
			in, out := newBrickPlans(t, f.grid, own, transpose.Config{Options: opts})
			assert.Contains(t, in.String(), "bricks to X, bricks=6, float64, 8x9x4 on 2x3, method=")
			require.NoError(t, out.Do(own, f.src))
			for n, value := range own[0].Data {
				i, j, k := c.Rank()%2*4+n%4, c.Rank()/2*3+n/4%3, n/12
				require.EqualValues(t, i+8*j+72*k, value)
				require.Equal(t, n, own[0].Index(i, j, k))
			}
			require.NoError(t, in.Do(f.dst, own))
			f.check(t)
			require.NoError(t, f.grid.Close())
		}
	})
}

// One face of one brick moves, and the point that the error names is then counted.
func TestBricksThatDoNotFitNameAPoint(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 4}, func(t *ranktest.T, c *comm.Comm) {
		g, err := decomp.New(c, small)
		require.NoError(t, err)
		all, seen := decomp.Box{Hi: g.Size()}, map[string]bool{}
		for draw := range 60 {
			random := rand.New(rand.NewPCG(uint64(draw), 0))
			boxes := transposetest.Cut(all, 1+random.IntN(12), random)
			box, axis, step := &boxes[random.IntN(len(boxes))], random.IntN(3), 2*random.IntN(2)-1
			box.Lo[axis] += step * (draw % 2) // so that some keep their size
			box.Hi[axis] += step * min(draw%4, 1)
			var own bricks
			for n := c.Rank(); n < len(boxes); n += c.Size() {
				own = append(own, decomp.Brick[float64]{Box: boxes[n]})
			}
			_, err := transpose.NewFromBricks(g, own, decomp.Pencil(draw%3), transpose.Config{})
			if draw%4 == 0 {
				require.NoError(t, err)
				continue
			}
			require.Error(t, err, boxes)
			var i, j, k int
			_, scanErr := fmt.Sscanf(regexp.MustCompile(`point \(.*`).FindString(err.Error()), "point (%d, %d, %d)", &i, &j, &k)
			require.NoError(t, scanErr, err)
			holders := slices.DeleteFunc(boxes, func(b decomp.Box) bool { return !b.Contains(i, j, k) })
			want := []string{"leave a gap", "outside the grid", "overlap"}[len(holders)]
			assert.ErrorContains(t, err, want)
			assert.Equal(t, len(holders) != 1, all.Contains(i, j, k))
			seen[want] = true
		}
		assert.Len(t, seen, 3)

		_, err = transpose.NewToBricks(g, decomp.X, bricksOf(all), transpose.Config{})
		assert.ErrorContains(t, err, "rank 0's brick 0 [0:10, 0:7, 0:9] and rank 1's brick 0 [0:10, 0:7, 0:9] both hold the point (0, 0, 0)")
		_, err = transpose.NewToBricks[float64](g, decomp.X, nil, transpose.Config{})
		assert.ErrorContains(t, err, "none holds the point (0, 0, 0)")
		_, err = transpose.NewToBricks[float64](g, decomp.Pencil(c.Rank()%2), nil, transpose.Config{})
		assert.ErrorContains(t, err, "disagree")
	})
}

func TestTooManyBricks(t *testing.T) {
	ranktest.Large(t)
	many := make(bricks, transpose.MaxBricks/4+1)
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 4}, func(t *ranktest.T, c *comm.Comm) {
		g, err := decomp.New(c, small)
		require.NoError(t, err)
		_, err = transpose.NewFromBricks(g, many, decomp.X, transpose.Config{})
		assert.ErrorContains(t, err, "the limit is 4194304")
	})
}

func TestBricksThatDoNotSuitThePlan(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		f, own := newFixture(t, c, sixths, decomp.X, decomp.X, transpose.Options{}), ownSixths(c)
		in, out := newBrickPlans(t, f.grid, own, transpose.Config{})
		require.NoError(t, out.Do(own, f.src))
		for _, mistake := range []struct {
			want  string
			spoil func(b *decomp.Brick[float64])
		}{
			{"brick 1: its box is", func(b *decomp.Brick[float64]) { b.Box = own[0].Box }},
			{"brick 1: its array has 47 values", func(b *decomp.Brick[float64]) { b.Data = b.Data[1:] }},
			{"with ghosts [1 0 0] needs 72", func(b *decomp.Brick[float64]) { b.Ghosts[0] = 1 }},
			{"needs at least 59", func(b *decomp.Brick[float64]) { b.Pitch.Row = 5 }},
			{"a row pitch of 3", func(b *decomp.Brick[float64]) { b.Pitch.Row = 3 }},
			{"brick 1 shares storage with brick 0", func(b *decomp.Brick[float64]) { b.Data = own[0].Data }},
			{"brick 1 shares storage with the source", func(b *decomp.Brick[float64]) { b.Data = f.src.Data()[:48] }},
		} {
			spoilt := slices.Clone(own)
			mistake.spoil(&spoilt[1])
			for range 2 {
				assert.ErrorContains(t, out.Do(spoilt, f.src), mistake.want)
			}
		}
		assert.ErrorContains(t, in.Do(f.dst, own[1:]), "made for 3 bricks on this rank, but got 2")
		assert.ErrorContains(t, in.Do(nil, own), "the destination is nil")
		assert.ErrorContains(t, in.DoBatch([]*decomp.Field[float64]{f.dst}, nil), "as many lists of bricks")

		request, err := out.Start(own, f.src)
		require.NoError(t, err)
		for n := range own {
			others := ownSixths(c)
			others[2-n].Data = own[n].Data
			assert.ErrorContains(t, in.Do(f.dst, others), "a brick is still being written")
		}
		assert.ErrorContains(t, f.Do(f.src, f.dst), "still being read")
		require.NoError(t, request.Wait())
		require.NoError(t, in.Do(f.dst, own))
		f.check(t)
		require.NoError(t, in.Close())
		assert.ErrorContains(t, in.Do(f.dst, own), "closed")
	})
}

// The bricks are parts of one array of the whole grid, on rank 0, with ghosts that reach into each other.
func TestBricksInsideOneArray(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		f := newFixture(t, c, sixths, decomp.X, decomp.X, transpose.Options{})
		all, own := make([]float64, 10*9*4), bricks{}
		for n := 0; n < 6 && c.Rank() == 0; n++ {
			box := sixth(5 - n)
			own = append(own, decomp.Brick[float64]{Box: box, Data: all[box.Lo[0]+10*box.Lo[1]:], Ghosts: [3]int{1, 0, 0}, Pitch: decomp.Pitch{Row: 10, Plane: 90}})
		}
		_, out := newBrickPlans(t, f.grid, own, transpose.Config{})
		require.NoError(t, out.Do(own, f.src))
		for n := 0; n < 8*9*4 && c.Rank() == 0; n++ {
			require.EqualValues(t, n, all[1+n%8+n/8*10])
		}
	})
}

// All bricks are on one rank, so every other only sends or only receives, and may run ahead.
func TestBricksInFlightOneWay(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.VirtualNodes | ranktest.MPICH}, func(t *ranktest.T, c *comm.Comm) {
		f := newFixture(t, c, small, decomp.X, decomp.X, transpose.Options{})
		var box decomp.Box
		if c.Rank() == 1 {
			box.Hi = f.grid.Size()
		}
		in, out := newBrickPlans(t, f.grid, bricksOf(box), transpose.Config{InFlight: 2})
		var arrays [7][2]transposetest.Own[float64]
		for n := range arrays {
			arrays[n][0] = transposetest.NewOwn[float64](t, f.grid, box, [3]int{}, decomp.Pitch{})
			arrays[n][1] = transposetest.NewOwn[float64](t, f.grid, f.grid.Box(decomp.X), [3]int{}, decomp.Pitch{})
		}
		for from := range 2 {
			var requests []transpose.Request
			for n, pair := range arrays {
				pair[from].Fill(transposetest.Numbered[float64](f.grid.Size(), n))
				pair[1-from].Fill(nil)
				own, field := bricks{pair[0].Brick}, pair[1].Wrap(f.grid, decomp.X)
				start := func() (transpose.Request, error) { return in.Start(field, own) }
				if from == 1 {
					start = func() (transpose.Request, error) { return out.Start(own, field) }
				}
				request, err := start()
				require.NoError(t, err)
				requests = append(requests, request)
			}
			for _, n := range rand.New(rand.NewPCG(0, uint64(c.Rank()))).Perm(len(arrays)) {
				require.NoError(t, requests[n].Wait())
				arrays[n][1-from].Check(transposetest.Numbered[float64](f.grid.Size(), n))
			}
		}
	})
}

func TestPlannedBricksAllocateNothing(t *testing.T) {
	const runs = 30
	ranktest.Run(t, ranktest.Config{Backends: ranktest.VirtualNodes}, func(t *ranktest.T, c *comm.Comm) {
		for _, opts := range methods {
			f, own := newFixture(t, c, sixths, decomp.X, decomp.X, opts), ownSixths(c)
			in, out := newBrickPlans(t, f.grid, own, transpose.Config{Options: opts})
			var failure error
			both := func() {
				blocking := out.Do(own, f.src)
				request, started := in.Start(f.dst, own)
				failure = cmp.Or(failure, blocking, started, request.Wait())
			}
			both()
			if c.Rank() == 0 { // the count covers all ranks
				assert.Zero(t, testing.AllocsPerRun(runs-1, both), opts)
			} else {
				for range runs {
					both()
				}
			}
			require.NoError(t, cmp.Or(failure, c.Barrier()))
			f.check(t)
			require.NoError(t, f.grid.Close())
		}
	})
}

// Bricks that share rows are copied together, here in several slices and past the cache. Some neighbours have one owner.
func TestLargeBricksThatShareRows(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector's build does not stream")
	}
	ranktest.Run(t, ranktest.Config{Backends: ranktest.InProcess | ranktest.OpenMPI, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		for _, space := range []decomp.Space{decomp.Heap, decomp.Shared} {
			f := newFixture(t, c, decomp.Config{Size: [3]int{171, 90, 77}, Space: space, Threads: 1 + c.Rank()}, decomp.X, decomp.X, transpose.Options{})
			var arrays []transposetest.Own[float64]
			var own bricks
			for n := 11; n >= 0; n-- {
				if box := (decomp.Box{Lo: [3]int{n % 6 * 29, n / 6 * 45, 0}, Hi: [3]int{min(n%6*29+29, 171), n/6*45 + 45, 77}}); n%3/2 == c.Rank()^n/6 {
					a := transposetest.NewOwn[float64](t, f.grid, box, [3]int{n % 2, 0, 0}, decomp.Pitch{})
					a.Fill(nil)
					arrays, own = append(arrays, a), append(own, a.Brick)
				}
			}
			in, out := newBrickPlans(t, f.grid, own, transpose.Config{})
			require.NoError(t, cmp.Or(out.Do(own, f.src), in.Do(f.dst, own)))
			for _, a := range arrays {
				a.Check(f.index)
			}
			f.check(t)
			require.NoError(t, f.grid.Close())
		}
	})
}

// Each of three ranks sends and receives several times what its rings hold, in rows of many lengths, and one of them is late.
// The rounds use both kinds of stores.
func TestBricksThroughRings(t *testing.T) {
	if testing.Short() {
		t.Skip("rings join processes")
	}
	ranktest.Run(t, ranktest.Config{Backends: ranktest.OpenMPI, Ranks: 3}, func(t *ranktest.T, c *comm.Comm) {
		for draw, size := range [][3]int{{301, 59, 47}, {150001, 2, 3}, {97, 101, 83}} {
			pencil, space := [...]decomp.Pencil{decomp.X, decomp.X, decomp.Z}[draw], [...]decomp.Space{decomp.Heap, decomp.Heap, decomp.Shared}[draw]
			g, err := decomp.New(c, decomp.Config{Size: size, Procs: [2]int{1, 3}, Space: space, Threads: 1 + c.Rank()/2})
			require.NoError(t, err)
			random := rand.New(rand.NewPCG(uint64(draw), 7))
			boxes := transposetest.Cut(decomp.Box{Hi: size}, [...]int{60, 1, 25}[draw], random)
			var arrays [2][]transposetest.Own[float64]
			own, fields := make([]bricks, 2), make([]*decomp.Field[float64], 2)
			for n := range fields {
				for i := c.Rank(); i < len(boxes); i += c.Size() {
					a := transposetest.NewOwn[float64](t, g, boxes[i], [3]int{i % 2, 0, 0}, decomp.Pitch{})
					arrays[n], own[n] = append(arrays[n], a), append(own[n], a.Brick)
				}
				fields[n], err = decomp.NewField[float64](g, pencil)
				require.NoError(t, err)
			}
			cfg := transpose.Config{Batch: 2, Options: transpose.Options{NoBackground: draw == 1}}
			in, inErr := transpose.NewFromBricks(g, own[0], pencil, cfg)
			out, outErr := transpose.NewToBricks(g, pencil, own[0], cfg)
			require.NoError(t, cmp.Or(inErr, outErr))
			assert.Less(t, in.ScratchBytes(), 3<<20)
			whole := transposetest.NewOwn[float64](t, g, g.Box(pencil), [3]int{}, decomp.Pitch{})
			for round := range 3 {
				each := func(do func(a transposetest.Own[float64], value func(i, j, k int) float64)) {
					for n := range arrays {
						for _, a := range arrays[n] {
							do(a, transposetest.Numbered[float64](size, 2*round+n))
						}
					}
				}
				each(transposetest.Own[float64].Fill)
				if c.Rank() == round {
					time.Sleep(5 * time.Millisecond)
				}
				require.NoError(t, in.DoBatch(fields, own))
				for n, f := range fields {
					whole.Data = f.Data()
					whole.Check(transposetest.Numbered[float64](size, 2*round+n))
				}
				each(func(a transposetest.Own[float64], _ func(i, j, k int) float64) { a.Fill(nil) })
				request, err := out.StartBatch(own, fields)
				require.NoError(t, cmp.Or(err, request.Wait()))
				each(transposetest.Own[float64].Check)
			}
			require.NoError(t, g.Close())
		}
	})
}
