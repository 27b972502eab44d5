package navier_test

import (
	"encoding/binary"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/ranktest"
)

// The kept file is savedFlow, two steps after starting from noise. Every later
// version must read it, so it is never to be rewritten.
const (
	keptFile    = "testdata/version1.restart"
	headerBytes = 128
)

var (
	savedFlow  = smallFlow(lowWall, periodic, noSlip)
	savedNodes = [3]int{5, 3, 6}
)

func readKept(t require.TestingT) []byte {
	kept, err := os.ReadFile(keptFile)
	require.NoError(t, err)
	return kept
}

func TestRestartOnAnotherGrid(t *testing.T) {
	want := newReference(savedFlow, savedNodes)
	for range 4 {
		want.step()
	}
	ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines | ranktest.MPICH}, func(t *ranktest.T, c *comm.Comm) {
		path := filepath.Join(t.Dir(), "restart")
		first, g := newSolver[float64](t, c, decomp.Config{Size: savedNodes, Procs: [2]int{1, 4}}, savedFlow)
		defer g.Close()
		advance(t, first, 2)
		require.NoError(t, first.Save(path))

		for _, file := range []string{path, keptFile} {
			s, g := newSolver[float64](t, c, decomp.Config{Size: savedNodes, Procs: [2]int{2, 2}}, savedFlow)
			require.NoError(t, s.Restore(file))
			advance(t, s, 2)
			matchesReference(t, s, want, 1e-11)
			assert.Equal(t, 4, s.Steps())
			assert.Equal(t, 0.04, s.Time())
			require.NoError(t, g.Close())
		}

		finer := savedFlow
		finer.TimeStep /= 2
		s, g := newSolver[float32](t, c, decomp.Config{Size: savedNodes}, finer)
		defer g.Close()
		require.NoError(t, s.Restore(path))
		assert.InEpsilon(t, advance(t, first, 0).Energy, advance(t, s, 0).Energy, 1e-6)
		advance(t, s, 1)
		assert.InDelta(t, 0.025, s.Time(), 1e-15)
	})
}

func TestBadRestartFiles(t *testing.T) {
	kept, dir := readKept(t), t.TempDir()
	withWord := func(index int, value uint64) []byte {
		changed := slices.Clone(kept)
		binary.LittleEndian.PutUint64(changed[8*index:], value)
		return changed
	}
	cases := []struct {
		content []byte
		want    string
	}{
		{nil, "cannot restart"},
		{[]byte("step,t,energy,dissipation\n"), "is not a restart file"},
		{kept[:40], "cut short"},
		{kept[:len(kept)-1], "cut short"},
		{append(slices.Clone(kept), 0), "damaged"},
		{withWord(1, 2)[:16], "has restart format 2"},
		{withWord(3, 4), "has size 5x4x6, but the solver has 5x3x6"},
		{withWord(5, 1), "has boundaries [[freeslip freeslip]"},
		{withWord(11, math.Float64bits(3)), "has lengths [3 2.5 1.7]"},
		{withWord(15, math.Float64bits(math.NaN())), "is damaged"},
	}
	for i, bad := range cases {
		require.NoError(t, os.WriteFile(filepath.Join(dir, string(rune('a'+i))), bad.content, 0o666))
	}
	onRanks(t, 2, func(t *ranktest.T, c *comm.Comm) {
		s, g := newSolver[float64](t, c, decomp.Config{Size: savedNodes}, savedFlow)
		defer g.Close()
		assert.ErrorIs(t, s.Restore(filepath.Join(dir, "missing")), fs.ErrNotExist)
		for i, bad := range cases {
			assert.ErrorContains(t, s.Restore(filepath.Join(dir, string(rune('a'+i)))), bad.want)
		}
		assert.Zero(t, s.Steps())
		assert.Zero(t, distance(s.Velocity()[1], noise(1)))
	})
}

func FuzzRestartHeader(f *testing.F) {
	kept := readKept(f)
	f.Add(kept[:headerBytes])
	f.Add(kept[:24])
	f.Fuzz(func(t *testing.T, header []byte) {
		path := filepath.Join(t.TempDir(), "restart")
		content := slices.Concat(header, kept[headerBytes:])
		require.NoError(t, os.WriteFile(path, content, 0o666))
		require.NoError(t, comm.Run(1, func(c *comm.Comm) error {
			s, g := newSolver[float64](t, c, decomp.Config{Size: savedNodes, Threads: 1}, savedFlow)
			if err := s.Restore(path); err != nil {
				assert.Regexp(t, "^navier: ", err.Error())
				assert.Zero(t, distance(s.Velocity()[0], noise(0)))
			} else {
				assert.Equal(t, kept[:88], content[:88], "the name, version, size and boundaries")
				assert.GreaterOrEqual(t, s.Steps(), 0)
			}
			return g.Close()
		}))
	})
}
