package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
)

func tgv(t *testing.T, words string) error {
	var opts options
	_, err := kong.Must(&opts).Parse(strings.Fields(words))
	require.NoError(t, err)
	return comm.Run(max(opts.Ranks, 1), func(c *comm.Comm) error { return run(c, &opts) })
}

func lines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.Fields(string(text))
}

func numbers(t *testing.T, rows []string) (all []float64) {
	for text := range strings.SplitSeq(strings.Join(rows, ","), ",") {
		number, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		all = append(all, number)
	}
	return all
}

func TestRestartContinuesTheSeries(t *testing.T) {
	want := lines(t, "../../testdata/incompact3d/tgv_periodic_32.csv")[:4]
	t.Chdir(t.TempDir())
	const flow = "--size 32x32x32 --bc periodic,periodic,periodic --csv rows.csv "
	require.NoError(t, tgv(t, flow+"--steps 13 --ranks 2 --save state"))
	// A run that got further, was killed in mid-row, and whose file an editor has since saved.
	ragged := "\ufeff" + strings.Join(lines(t, "rows.csv"), "\r\n") + "\r\n20,0.2,1.2"
	require.NoError(t, os.WriteFile("rows.csv", []byte(ragged), 0o666))
	require.NoError(t, tgv(t, flow+"--steps 30 --ranks 3 --procs 3x1 --overlap --restart state --plot curve.svg --snapshots views --save-every 20"))

	got := lines(t, "rows.csv")
	assert.Equal(t, want[0], got[0])
	assert.InEpsilonSlice(t, numbers(t, want[1:]), numbers(t, got[1:]), 1e-10)
	assert.Contains(t, strings.Join(lines(t, "curve.svg"), " "), "from the Laplacian")
	index := strings.Join(lines(t, filepath.Join("views", "from-000013.xdmf")), " ")
	assert.Contains(t, index, "u-000020.npy")
	assert.Contains(t, index, "w-000030.npy")
}

func TestFailuresKeepTheFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, tgv(t, "--size 9 --steps 1 --save state --csv rows.csv"))
	state := lines(t, "state")
	require.NoError(t, os.WriteFile("notes", []byte("mine"), 0o666))
	for words, want := range map[string]string{
		"--bc periodic,periodic":   "one for each",
		"--save missing/state":     "missing",
		"--plot missing/curve.png": "missing",
		"--every 0":                "must be positive",
		"--dt 0":                   "the time step is 0",
		"--plot curve.doc":         "name a .png",
		"--restart state":          "has size 9x9x9",
		"--restart state --size 9": "not a row",
		"--size 9 --dt 9 --steps 9 --save state --csv other": "no longer finite",
	} {
		assert.ErrorContains(t, tgv(t, "--ranks 2 --csv notes "+words), want)
	}
	assert.Equal(t, []string{"mine"}, lines(t, "notes"))
	assert.Equal(t, state, lines(t, "state"))
}
