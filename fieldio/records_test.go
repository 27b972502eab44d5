package fieldio_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fieldio"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

// runFortran compiles and runs a program in testdata, and returns the directory of what it wrote.
func runFortran(t *testing.T, compiler, source string, flags ...string) string {
	dir := t.TempDir()
	source, err := filepath.Abs(filepath.Join("testdata", source))
	require.NoError(t, err)
	for _, words := range [][]string{slices.Concat([]string{compiler}, flags, []string{source}), {"./a.out"}} {
		cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
	}
	return dir
}

func hasProgram(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

func TestWeReadFortransRecords(t *testing.T) {
	skipIfShort(t)
	need(t, hasProgram("gfortran"), "gfortran")
	// The last splits records as it does those of 2 GiB, in the middle of a value.
	for n, flag := range []string{"-frecord-marker=4", "-frecord-marker=8", "-fmax-subrecord-length=101"} {
		dir := runFortran(t, "gfortran", "save_records.f90", flag)
		ranktest.Run(t, ranktest.Config{Backends: ranktest.Goroutines, Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
			g := newGrid(t, c, digitsSize, [][2]int{{2, 3}, {6, 1}, {3, 2}}[n])
			defer g.Close()
			for _, order := range []string{"_little_endian", "_big_endian"} {
				t.Run(flag+order, func(t *ranktest.T) {
					checkRecords(t, g, func(name string) string { return filepath.Join(dir, name+order) })
				})
			}
		})
	}
}

func checkRecords(t *ranktest.T, g *decomp.Grid, path func(string) string) {
	c := g.Comm()
	checkReads(t, g, []string{path("whole"), path("planes"), path("rows"), path("planes")}, digits)
	checkReads(t, g, []string{path("complex")}, complexDigits)

	u, v := newField[float64](t, g, decomp.Y, [3]int{}), newField[float64](t, g, decomp.Z, [3]int{1, 1, 1})
	refused := func(path, want string) {
		err := fieldio.Read(u, path)
		assertRefused(t, c, err, want)
		assert.ErrorContains(t, err, "record markers")
	}
	refused(path("single"), "fits float32 (read it with precision 32)")
	refused(path("halves"), "2×420 bytes, and 7x5x3 float64")
	refused(path("items"), "20 + 1680 bytes, but 840 bytes are expected")
	longer, err := g.WithSize([3]int{8, 5, 3})
	require.NoError(t, err)
	if data := contentsOf(t, path("rows")); len(data) == 8*5*3*8 {
		assertRefused(t, c, fieldio.Read(newField[float64](t, longer, decomp.X, [3]int{}), path("rows")), "record markers round 15×56 bytes")
	}
	for _, name := range []string{"whole", "planes"} {
		data, bad := contentsOf(t, path(name)), filepath.Join(t.Dir(), "bad")
		onRoot(t, c, func() error { return os.WriteFile(bad, data[:len(data)-1], 0o600) })
		refused(bad, "cut short")
		data[len(data)-1]++
		onRoot(t, c, func() error { return os.WriteFile(bad, data, 0o600) })
		refused(bad, "damaged")
	}
	assertHolds(t, u, func(_, _, _ int) float64 { return untouched })

	require.NoError(t, fieldio.ReadWith(u, path("single"), fieldio.Config{Precision: 32}))
	assertHolds(t, u, digits)
	var size [3]int32
	var number complex64
	require.NoError(t, fieldio.ReadItems(g, path("items"), fieldio.Slice(size[:]), fieldio.Scalar(&number), fieldio.Field(v), fieldio.Field(u)))
	assert.Equal(t, [3]int32{7, 5, 3}, size)
	assert.Equal(t, complex64(1.5-2.5i), number)
	assertHolds(t, v, digits)
	assertHolds(t, u, func(i, j, k int) float64 { return -digits(i, j, k) })
}

// To a big-endian reader, each float32 2 is the marker of a record of 16 values.
func TestConstantFieldIsNotTakenForRecords(t *testing.T) {
	ranktest.Run(t, goroutines, func(t *ranktest.T, c *comm.Comm) {
		g := newGrid(t, c, [3]int{16, 3, 2}, [2]int{2, 2})
		defer g.Close()
		path := filepath.Join(t.Dir(), "padded")
		onRoot(t, c, func() error { return os.WriteFile(path, encode(t, slices.Repeat([]float32{2}, 18*3*2)), 0o600) })
		assertRefused(t, c, fieldio.Read(newField[float32](t, g, decomp.X, [3]int{}), path), "it has 432 bytes, but 384 are expected")

		// Nor is one that has that value only on its walls.
		row := slices.Concat([]float32{2}, slices.Repeat([]float32{3}, 16), []float32{2})
		onRoot(t, c, func() error { return os.WriteFile(path, encode(t, slices.Repeat(row, 3*2)), 0o600) })
		whole, err := g.WithSize([3]int{18, 3, 2})
		require.NoError(t, err)
		f := newField[float32](t, whole, decomp.X, [3]int{})
		require.NoError(t, fieldio.Read(f, path))
		assertHolds(t, f, func(i, _, _ int) float32 { return row[i] })
	})
}
