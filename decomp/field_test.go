package decomp_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

var hostSpaces = []decomp.Space{decomp.Heap, decomp.Shared}

func label(i, j, k int) float64 { return float64(1 + i + 100*j + 10000*k) }

func newField[T decomp.Elem](t *ranktest.T, g *decomp.Grid, p decomp.Pencil) *decomp.Field[T] {
	f, err := decomp.NewField[T](g, p)
	require.NoError(t, err)
	return f
}

func checkIndexing(t *ranktest.T, c *comm.Comm) {
	for _, cfg := range []decomp.Config{
		{Size: [3]int{10, 7, 9}, Procs: [2]int{2, 2}},
		{Size: [3]int{8, 2, 8}, Procs: [2]int{4, 1}}, // two ranks own nothing in X
	} {
		g := newGrid(t, c, cfg)
		for _, space := range hostSpaces {
			for _, p := range pencils {
				for _, ghosts := range [][3]int{{}, {1, 0, 2}, {3, 2, 1}} {
					f, err := decomp.NewFieldWith[float64](g, p, decomp.FieldConfig{Ghosts: ghosts, Space: space})
					require.NoError(t, err)
					assert.Equal(t, []any{g, p, g.Box(p), ghosts, space}, []any{f.Grid(), f.Pencil(), f.Box(), f.Ghosts(), f.Space()})
					checkMemoryOrder(t, f)
				}
			}
		}
		require.NoError(t, g.Close())
	}
}

func checkMemoryOrder(t *ranktest.T, f *decomp.Field[float64]) {
	padded := f.Box()
	for axis, n := range f.Ghosts() {
		padded.Lo[axis] -= n
		padded.Hi[axis] += n
	}
	n := padded.Size()
	require.Len(t, f.Data(), padded.Len())
	assert.Equal(t, [3]int{1, n[0], n[0] * n[1]}, f.Strides())

	f.Fill(label)
	next := 0
	eachPoint(padded, func(i, j, k int) {
		want := 0.0
		if f.Box().Contains(i, j, k) {
			want = label(i, j, k)
		}
		before := f.At(i, j, k)
		f.Set(i, j, k, -1)
		require.True(t, before == want && f.Index(i, j, k) == next && f.Data()[next] == -1, "at %d, %d, %d", i, j, k)
		next++
	})
	assert.Panics(t, func() { f.At(padded.Hi[0], padded.Lo[1], padded.Lo[2]) }, "one past a row is not the next row")
}

func checkBadFields(t *ranktest.T, c *comm.Comm) {
	g := newGrid(t, c, decomp.Config{Size: [3]int{8, 8, 8}})
	defer g.Close()
	for want, cfg := range []decomp.FieldConfig{
		{Ghosts: [3]int{0, -1, 0}}, {Ghosts: [3]int{0, 1, 0}}, {Space: decomp.Shared}, {MinBytes: -1}, {MinBytes: 1 << 50},
	} {
		_, err := decomp.NewFieldWith[float64](g, decomp.X, onRank2(c, cfg, decomp.FieldConfig{}))
		assert.ErrorContains(t, err, []string{
			"each must be from 0", "disagree on the field's ghosts", "disagree on the field's memory space", "MinBytes", "1.0 PiB needed",
		}[want])
	}
	_, err := decomp.NewField[float64](g, onRank2(c, decomp.Y, decomp.X))
	assert.ErrorContains(t, err, "disagree on the field's pencil")
	_, err = decomp.NewField[float64](g, onRank2(c, 3, decomp.X))
	assert.ErrorContains(t, err, "3 is not a pencil")
	_, err = decomp.NewField[float64](nil, decomp.X)
	assert.ErrorContains(t, err, "grid is nil")

	huge, err := g.WithSize([3]int{1 << 16, 1 << 16, 1 << 16})
	require.NoError(t, err)
	for _, space := range hostSpaces {
		_, err = decomp.NewFieldWith[complex128](huge, decomp.X, decomp.FieldConfig{Space: space})
		assert.ErrorContains(t, err, "PiB needed")
		_, err = decomp.NewFieldWith[complex128](g, decomp.X, decomp.FieldConfig{Space: space, Ghosts: [3]int{1 << 30, 1 << 30, 1 << 30}})
		assert.ErrorContains(t, err, "not enough memory")
	}
}

func checkWrap(t *ranktest.T, c *comm.Comm) {
	g := newGrid(t, c, decomp.Config{Size: [3]int{3, 4, 2}, Procs: [2]int{4, 1}})
	defer g.Close()
	own := make([]float64, 3*3*2)
	f, err := decomp.Wrap(g, decomp.X, own, [3]int{0, 1, 0})
	require.NoError(t, err)
	checkMemoryOrder(t, f)
	require.NoError(t, f.Close())
	assert.InDelta(t, -1, own[17], 0)

	_, err = decomp.Wrap(g, decomp.X, own, [3]int{})
	assert.ErrorContains(t, err, "has 18 values")
	assert.ErrorContains(t, err, "needs 6")
}

func checkAlias(t *ranktest.T, c *comm.Comm) {
	for _, space := range hostSpaces {
		g := newGrid(t, c, decomp.Config{Size: [3]int{8, 4, 4}, Space: space})
		half, err := g.WithSize([3]int{5, 4, 4})
		require.NoError(t, err)
		_, err = decomp.Alias[complex128](half, decomp.Z, newField[float64](t, g, decomp.X), [3]int{})
		assert.ErrorContains(t, err, "needs 320 bytes")

		u, err := decomp.NewFieldWith[float64](g, decomp.X, decomp.FieldConfig{MinBytes: 320})
		require.NoError(t, err)
		uh, err := decomp.Alias[complex128](half, decomp.Z, u, [3]int{})
		require.NoError(t, err)
		assert.Len(t, u.Data(), 32)
		assert.Len(t, uh.Data(), 20)
		assert.Equal(t, space, uh.Space())
		copy(u.Data(), []float64{1, 2})

		require.NoError(t, u.Close())
		assert.Equal(t, 1+2i, uh.Data()[0], "the storage outlives the first field")
		_, err = decomp.Alias[float32](g, decomp.X, u, [3]int{})
		assert.ErrorContains(t, err, "closed")
		require.NoError(t, g.Close())
	}
}

func TestPitchLenEndsWithTheLastIndex(t *testing.T) {
	box, ghosts := decomp.Box{Lo: [3]int{2, 1, 5}, Hi: [3]int{6, 4, 7}}, [3]int{1, 0, 2}
	for pitch, want := range map[decomp.Pitch]int{{}: 6 * 3 * 6, {Row: 8}: 6 + 2*8 + 5*24, {Row: 40, Plane: 6}: 6 + 2*40 + 5*6} {
		values, err := pitch.Len(box, ghosts)
		require.NoError(t, err)
		assert.Equal(t, want, values)
		assert.Equal(t, want-1, (&decomp.Brick[float32]{Box: box, Ghosts: ghosts, Pitch: pitch}).Index(6, 3, 8))
	}
	_, err := decomp.Pitch{Row: 5}.Len(box, ghosts)
	assert.ErrorContains(t, err, "a row pitch of 5")
}
