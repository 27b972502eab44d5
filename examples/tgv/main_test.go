package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

func parse(t require.TestingT, words string) *options {
	var opts options
	_, err := kong.Must(&opts, flagText).Parse(strings.Fields(words))
	require.NoError(t, err)
	return &opts
}

func tgv(t *testing.T, words string) error {
	opts := parse(t, words)
	return comm.Run(max(opts.Ranks, 1), func(c *comm.Comm) error { return run(c, opts) })
}

func lines(t require.TestingT, path string) []string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.Fields(string(text))
}

func numbers(t require.TestingT, rows []string) (all []float64) {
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

func TestRestartKeepsReAndDt(t *testing.T) {
	t.Chdir(t.TempDir())
	lastRow := func(words string) []float64 {
		require.NoError(t, tgv(t, "--size 9 --every 2 --csv rows.csv "+words))
		rows := lines(t, "rows.csv")
		return numbers(t, rows[len(rows)-1:])
	}
	unbroken := lastRow("--re 100 --dt 0.02 --steps 4")
	lastRow("--re 100 --dt 0.02 --steps 2 --save state")
	assert.InEpsilonSlice(t, unbroken, lastRow("--steps 4 --restart state --plot curve.svg"), 1e-12)
	assert.Contains(t, strings.Join(lines(t, "curve.svg"), " "), "Re = 100,")

	// The dissipation over twice the enstrophy is nearly 1/Re.
	check := func(words string, re, time float64) {
		row := lastRow("--steps 4 " + words)
		assert.InEpsilonSlice(t, []float64{time, re}, []float64{row[1], 2 * row[4] / row[3]}, 1e-3, words)
	}
	check("--restart state --re 1600", 1600, 0.08)
	check("--restart state --dt 0.01", 100, 0.06)

	// Format 1 is format 2 without the last four words of its header.
	saveAsFormat1 := func() {
		state, err := os.ReadFile("state")
		require.NoError(t, err)
		state[8] = 1
		require.NoError(t, os.WriteFile("old", slices.Delete(state, 128, 160), 0o666))
	}
	saveAsFormat1()
	check("--restart old --re 100 --dt 0.02", 100, 0.08)
	for _, flags := range []string{"", "--re 100"} {
		assert.ErrorContains(t, tgv(t, "--size 9 --steps 4 --restart old "+flags), "its run had --dt 0.02")
	}
	lastRow("--steps 2 --save state")
	saveAsFormat1()
	check("--restart old", 1600, 0.04)
}

func TestRowsOnStandardOutputKeepALog(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("log", []byte("earlier\n"), 0o666))
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer log.Close()
	log, os.Stdout = os.Stdout, log
	defer func() { os.Stdout = log }()
	require.NoError(t, tgv(t, "--size 9 --steps 0 --csv log"))
	assert.Equal(t, []string{"earlier", header}, lines(t, "log"))
}

func TestRowsOnAnotherDescriptorKeepALog(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("log", []byte("earlier\n"), 0o600))
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, tgv(t, "--ranks 2 --steps 1 --csv /dev/fd/"+strconv.Itoa(int(log.Fd()))))
	assert.Equal(t, []string{"earlier", header}, lines(t, "log"))
}

func TestOtherFormatsNamesAreRefusedBeforeTheRun(t *testing.T) {
	t.Chdir(t.TempDir())
	assert.ErrorContains(t, tgv(t, "--ranks 2 --steps 1 --csv rows.NC"), ".nc stands for another format")
	assert.ErrorContains(t, tgv(t, "--ranks 2 --steps 1 --csv rows --save r.h5"), "HDF5")
	assert.NoFileExists(t, "rows")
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
		"--size 9 --dt 9 --steps 2 --save state --csv other": "has blown up",
	} {
		assert.ErrorContains(t, tgv(t, "--ranks 2 --csv notes "+words), want)
	}
	assert.Equal(t, []string{"mine"}, lines(t, "notes"))
	assert.Equal(t, state, lines(t, "state"))
}

// A run starts on a card, and goes on from its restart file on the host.
func TestTheVortexOnDevice(t *testing.T) {
	gputest.LargeWithoutCard(t)
	gputest.Run(t, ranktest.Config{Ranks: 4, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		want, got, state := filepath.Join(t.Dir(), "want.csv"), filepath.Join(t.Dir(), "got.csv"), filepath.Join(t.Dir(), "state")
		for _, words := range []string{
			"--steps 4 --csv " + want,
			"--steps 2 --csv " + got + " --save " + state + " --device gpu --snapshots " + t.Dir(),
			"--steps 4 --csv " + got + " --restart " + state,
		} {
			require.NoError(t, run(c, parse(t, "--size 11x10x9 --every 1 "+words)))
		}
		if c.Rank() == 0 {
			assert.InEpsilonSlice(t, numbers(t, lines(t, want)[1:]), numbers(t, lines(t, got)[1:]), 1e-12)
			assert.FileExists(t, filepath.Join(t.Dir(), "w-000002.npy"))
		}
	})
}

func TestAMissingCardIsNamed(t *testing.T) {
	if _, err := cuda.Count(); err == nil {
		t.Skip("there is a card")
	}
	assert.ErrorContains(t, tgv(t, "--size 9 --steps 1 --device gpu"), "the CUDA driver")
}
