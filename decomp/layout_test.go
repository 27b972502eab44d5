package decomp_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/decomp"
)

var pencils = []decomp.Pencil{decomp.X, decomp.Y, decomp.Z}

func eachPoint(b decomp.Box, visit func(i, j, k int)) {
	for k := b.Lo[2]; k < b.Hi[2]; k++ {
		for j := b.Lo[1]; j < b.Hi[1]; j++ {
			for i := b.Lo[0]; i < b.Hi[0]; i++ {
				visit(i, j, k)
			}
		}
	}
}

func TestLayoutsAreThoseOf2DECOMP(t *testing.T) {
	type box struct{ Start, Size [3]int }
	var reference struct {
		Cases []struct {
			NX, NY, NZ int
			Rows       int `json:"p_row"`
			Cols       int `json:"p_col"`
			Ranks      []struct {
				Rank, Row, Col int
				X, Y, Z        box
				HalvedX        box `json:"spectral_physical_in_x"`
				HalvedZ        box `json:"spectral_physical_in_z"`
			}
		}
	}
	text, err := os.ReadFile("../testdata/2decomp/layouts.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &reference))
	require.Len(t, reference.Cases, 13)

	for _, c := range reference.Cases {
		for _, want := range c.Ranks {
			got := func(p decomp.Pencil, nx, nz int) box {
				l, err := decomp.NewLayout([3]int{nx, c.NY, nz}, [2]int{c.Rows, c.Cols}, len(c.Ranks))
				require.NoError(t, err)
				row, col := l.Coords(want.Rank)
				require.Equal(t, [2]int{want.Row, want.Col}, [2]int{row, col})
				return box{l.Box(p, want.Rank).Lo, l.Box(p, want.Rank).Size()}
			}
			assert.Equal(t, want.X, got(decomp.X, c.NX, c.NZ))
			assert.Equal(t, want.Y, got(decomp.Y, c.NX, c.NZ))
			assert.Equal(t, want.Z, got(decomp.Z, c.NX, c.NZ))
			assert.Equal(t, want.HalvedX, got(decomp.Z, c.NX/2+1, c.NZ))
			assert.Equal(t, want.HalvedZ, got(decomp.X, c.NX, c.NZ/2+1))
		}
	}
}

func randomLayouts() []decomp.Layout {
	random := rand.New(rand.NewPCG(1, 2))
	layouts := []decomp.Layout{{Size: [3]int{10, 7, 9}, Procs: [2]int{3, 2}}, {Size: [3]int{8, 2, 8}, Procs: [2]int{4, 1}}}
	for range 300 {
		layouts = append(layouts, decomp.Layout{
			Size:  [3]int{1 + random.IntN(12), 1 + random.IntN(12), 1 + random.IntN(12)},
			Procs: [2]int{1 + random.IntN(7), 1 + random.IntN(7)},
		})
	}
	return layouts
}

func TestEveryPointHasOneOwner(t *testing.T) {
	for _, l := range randomLayouts() {
		for _, p := range pencils {
			owned, total := map[[3]int]bool{}, 0
			for rank := range l.Ranks() {
				box := l.Box(p, rank)
				require.Equal(t, l.Size[p], box.Size()[p])
				total += box.Len()
				eachPoint(box.Intersect(decomp.Box{Hi: l.Size}), func(i, j, k int) { owned[[3]int{i, j, k}] = true })
			}
			require.Equal(t, l.Size[0]*l.Size[1]*l.Size[2], total, "%v, %v", l, p)
			require.Len(t, owned, total, "%v, %v", l, p)
		}
	}
}

func TestOwnersMatchesASearchOfAllRanks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, l := range randomLayouts() {
		for _, p := range pencils {
			var box decomp.Box
			for axis, n := range l.Size {
				box.Lo[axis] = random.IntN(n+2) - 2
				box.Hi[axis] = box.Lo[axis] + random.IntN(n+4)
			}
			want := map[int]decomp.Box{}
			for rank := range l.Ranks() {
				if part := l.Box(p, rank).Intersect(box); !part.Empty() {
					want[rank] = part
				}
			}
			require.Equal(t, want, maps.Collect(l.Owners(p, box)), "%v, %v, %v", l, p, box)
		}
	}
}

func TestAutomaticGrid(t *testing.T) {
	for _, c := range []struct {
		size  [3]int
		ranks int
		want  [2]int
	}{
		{[3]int{16, 16, 2}, 9, [2]int{9, 1}}, // the only grid with no empty rank
		{[3]int{256, 256, 256}, 2, [2]int{1, 2}},
		{[3]int{256, 256, 256}, 48, [2]int{1, 48}},
		{[3]int{256, 256, 256}, 192, [2]int{12, 16}}, // slabs of one and two planes
		{[3]int{256, 256, 256}, 1024, [2]int{32, 32}},
		{[3]int{64, 64, 1}, 4, [2]int{4, 1}},
		{[3]int{64, 64, 3}, 2, [2]int{2, 1}},
		{[3]int{1, 1, 1}, 6, [2]int{1, 6}},
	} {
		l, err := decomp.NewLayout(c.size, [2]int{}, c.ranks)
		require.NoError(t, err)
		assert.Equal(t, c.want, l.Procs, "%v on %d", c.size, c.ranks)
	}
}

func TestAutomaticGridLeavesTheFewestRanksEmpty(t *testing.T) {
	emptyRanks := func(l decomp.Layout) (n int) {
		for rank := range l.Ranks() {
			if l.Box(decomp.X, rank).Empty() || l.Box(decomp.Y, rank).Empty() || l.Box(decomp.Z, rank).Empty() {
				n++
			}
		}
		return n
	}
	for _, other := range randomLayouts() {
		chosen, err := decomp.NewLayout(other.Size, [2]int{}, other.Ranks())
		require.NoError(t, err)
		require.Equal(t, other.Ranks(), chosen.Ranks())
		require.LessOrEqual(t, emptyRanks(chosen), emptyRanks(other), "%v against %v", chosen, other)
	}
}

func TestCountsPast32Bits(t *testing.T) {
	l, err := decomp.NewLayout([3]int{2048, 1024, 1024}, [2]int{1, 1}, 1)
	require.NoError(t, err)
	assert.Equal(t, 2147483648, l.Box(decomp.X, 0).Len())

	l, err = decomp.NewLayout([3]int{8192, 8192, 8192}, [2]int{}, 131072)
	require.NoError(t, err)
	assert.Equal(t, [2]int{256, 512}, l.Procs)
	assert.Len(t, maps.Collect(l.Owners(decomp.Y, l.Box(decomp.X, 70000))), 256)
	assert.Len(t, maps.Collect(l.Owners(decomp.Z, l.Box(decomp.Y, 70000))), 512)
}

func TestOneCountOfTheGridFollowsFromTheOther(t *testing.T) {
	for _, procs := range [][2]int{{2, 0}, {0, 3}} {
		l, err := decomp.NewLayout([3]int{8, 8, 8}, procs, 6)
		require.NoError(t, err)
		assert.Equal(t, [2]int{2, 3}, l.Procs)
	}
}

func TestBadLayouts(t *testing.T) {
	good := [3]int{8, 8, 8}
	for _, size := range [][3]int{{}, {8, 0, 8}, {8, 8, -1}, {math.MaxInt, 1, 1}, {1 << 22, 1 << 21, 1 << 21}, {1 << 30, 1 << 30, 1 << 30}} {
		_, err := decomp.NewLayout(size, [2]int{}, 4)
		assert.ErrorContains(t, err, "decomp: size "+decomp.Size(size).String())
	}
	for _, procs := range [][2]int{{2, 3}, {-2, -2}, {3, 0}, {0, 3}, {0, 5}, {0, -1}, {-1, 0}, {1<<62 + 1, 4}} {
		_, err := decomp.NewLayout(good, procs, 4)
		assert.ErrorContains(t, err, "does not match 4 ranks", "%v", procs)
	}
	for _, ranks := range []int{-1, 0, decomp.MaxRanks + 1} {
		_, err := decomp.NewLayout(good, [2]int{}, ranks)
		assert.ErrorContains(t, err, "the count must be from 1")
	}
}
