package gputest

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

// RunLarge is Run on one rank, with a device grid of more than 2³¹ points. It skips a card without room for
// so many float32 arrays of that size. The emulator gets a small grid, which checks the test itself.
func RunLarge(t *testing.T, arrays int, body func(t *ranktest.T, g *decomp.Grid)) {
	if testing.Short() {
		t.Skip("one rank has no races")
	}
	cfg := ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}
	on := func(size [3]int) func(*ranktest.T, *comm.Comm) {
		return func(t *ranktest.T, c *comm.Comm) {
			g, err := decomp.New(c, decomp.Config{Size: size, Space: decomp.Device})
			require.NoError(t, err)
			body(t, g)
		}
	}
	t.Run("card", func(t *testing.T) {
		NeedCard(t)
		card, err := cuda.Open(0)
		require.NoError(t, err)
		size := [3]int{2048, 1080, 1008}
		if free, _ := card.Bytes(); free < arrays*4*size[0]*size[1]*size[2] {
			t.Skip("the card has too little free memory")
		}
		ranktest.Run(t, cfg, on(size))
	})
	Emulate(t, cfg, on([3]int{96, 18, 14}))
}

// EachPoint runs CUDA source on a field, which it sees as u, so that a large one need not cross to the host.
// It also sees pi, and the size of g as nx, ny and nz. The result is the largest value that it has put in maxima[0].
func EachPoint[T decomp.Elem](t require.TestingT, g *decomp.Grid, u *decomp.Field[T], source string) float64 {
	size := g.Size()
	loop, err := decomp.NewLoop(u.Grid(), u.Pencil(), decomp.LoopConfig{
		Header: fmt.Sprintf("constexpr double nx = %d, ny = %d, nz = %d, pi = %v;", size[0], size[1], size[2], math.Pi),
		Body:   source, Maxima: 1, Variables: map[string]decomp.Variable{"u": decomp.FieldVariable(u)},
	})
	require.NoError(t, err)
	defer loop.Close()
	require.NoError(t, loop.Run())
	return loop.Maxima()[0]
}
