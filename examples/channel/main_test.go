package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/testing/gputest"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/offload"
)

func parse(t require.TestingT, words string) (opts options) {
	_, err := kong.Must(&opts, flagText).Parse(strings.Fields(words))
	require.NoError(t, err)
	return opts
}

func channelRun(t *testing.T, words string) error {
	opts := parse(t, words)
	job := offload.Config{Ranks: max(opts.Ranks, opts.Procs[0]*opts.Procs[1], 1), Proxies: opts.Proxies}
	return offload.Run(job, func(c *comm.Comm) error { return run(c, &opts) })
}

func read(t require.TestingT, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// columns returns a CSV file's, by name.
func columns(t require.TestingT, path string) map[string][]float64 {
	lines, table := strings.Fields(read(t, path)), map[string][]float64{}
	names := strings.Split(lines[0], ",")
	for _, line := range lines[1:] {
		for i, text := range strings.Split(line, ",") {
			number, err := strconv.ParseFloat(text, 64)
			require.NoError(t, err)
			table[names[i]] = append(table[names[i]], number)
		}
	}
	return table
}

// gap returns the largest difference in so many rows of two files, relative to its column's peak.
func gap(t require.TestingT, wantPath, gotPath string, rows int) (worst float64) {
	got := columns(t, gotPath)
	for name, want := range columns(t, wantPath) {
		require.Len(t, got[name], rows, name)
		peak := max(floats.Norm(want, math.Inf(1)), 1e-5) // some means are zero but for rounding
		worst = max(worst, floats.Distance(want[:rows], got[name], math.Inf(1))/peak)
	}
	return worst
}

const storedFlow = "--size 32x33x16 --length 8,2,4 --start smooth --dt 0.005"

var storedSeries = []struct{ name, flags string }{
	{"channel_smooth.csv", ""}, {"channel_gradient.csv", "--re 4225.961987162185 --gradient 0.0018142362395104322"},
}

func TestStoredSeries(t *testing.T) {
	if testing.Short() {
		t.Skip("the mesh is too large")
	}
	stored, err := filepath.Abs("../../testdata/incompact3d")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	steps, ways := 20, [2][]string{{"--ranks 1", "--procs 1x2 --method offload --proxies 1 --overlap"}, {"--procs 2x3 --overlap"}}
	if os.Getenv("PENCIL_TEST_LARGE") == "1" {
		steps, ways = 400, [2][]string{{"--ranks 1", "--procs 2x3"}, {"--ranks 1", "--procs 2x3 --overlap"}}
	}
	for n, series := range storedSeries {
		for _, way := range ways[n] {
			require.NoError(t, channelRun(t, fmt.Sprintln(storedFlow, "--csv rows.csv --profile profile.csv --steps", steps, series.flags, way)))
			worst := gap(t, filepath.Join(stored, series.name), "rows.csv", steps/10)
			if steps == 400 && n == 0 {
				worst = max(worst, gap(t, filepath.Join(stored, "channel_smooth_profile.csv"), "profile.csv", 33))
			}
			t.Logf("%s, %s: %.1e", series.name, way, worst)
			assert.Less(t, worst, 1e-10)
		}
	}
}

// On a card, one goroutine takes the whole series.
func TestStoredSeriesOnDevice(t *testing.T) {
	gputest.LargeWithoutCard(t)
	const stored = "../../testdata/incompact3d"
	gputest.Run(t, ranktest.Config{Ranks: 6, Backends: ranktest.Goroutines | ranktest.OpenMPI}, func(t *ranktest.T, c *comm.Comm) {
		t.Sizes(c, []int{1, 4, 6}, func(t *ranktest.T, c *comm.Comm) {
			steps, rows, profile := 10, filepath.Join(t.Dir(), "rows.csv"), filepath.Join(t.Dir(), "profile.csv")
			if c.Size() == 1 && t.Backend() == ranktest.Goroutines && !gputest.Emulated(c) {
				steps = 400
			}
			for n, series := range storedSeries {
				opts := parse(t, fmt.Sprintln(storedFlow, "--device gpu --csv", rows, "--profile", profile, "--steps", steps, series.flags))
				if require.NoError(t, run(c, &opts)); c.Rank() > 0 {
					continue
				}
				worst := gap(t, filepath.Join(stored, series.name), rows, steps/10)
				if steps == 400 && n == 0 {
					worst = max(worst, gap(t, filepath.Join(stored, "channel_smooth_profile.csv"), profile, 33))
				}
				t.Logf("%s, %d steps: %.1e", series.name, steps, worst)
				assert.Less(t, worst, 1e-10)
			}
		})
	})
}

// A run on the host goes on from a restart file on a card, and the other way round.
func TestRestartsMoveToAndFromADevice(t *testing.T) {
	if testing.Short() {
		t.Skip("the emulator would compile many kernels")
	}
	gputest.Run(t, ranktest.Config{Ranks: 1, Backends: ranktest.Goroutines}, func(t *ranktest.T, c *comm.Comm) {
		want, got, state := filepath.Join(t.Dir(), "want.csv"), filepath.Join(t.Dir(), "got.csv"), filepath.Join(t.Dir(), "state")
		for _, words := range []string{
			"--steps 6 --csv " + want, "--steps 2 --csv " + got,
			"--steps 4 --device gpu --csv " + got + " --restart " + state, "--steps 6 --csv " + got + " --restart " + state,
		} {
			opts := parse(t, "--size 8x13x6 --every 1 --cfl 0.5 --save "+state+" "+words)
			require.NoError(t, run(c, &opts))
		}
		assert.Less(t, gap(t, want, got, 6), 1e-10)
	})
}

func TestRestartGivesAnUnbrokenRun(t *testing.T) {
	t.Chdir(t.TempDir())
	const (
		always = "--size 8x13x6 --every 2 --cfl 0.5 "
		first  = always + "--length 3,1.5,2 --beta 0.5 --re 900 --gradient 0.01 --average-from 0.3 "
	)
	require.NoError(t, channelRun(t, first+"--steps 10 --csv want.csv --statistics want-means.csv"))
	require.NoError(t, channelRun(t, first+"--steps 5 --csv rows.csv --ranks 2 --save state"))
	require.NoError(t, channelRun(t, always+"--steps 10 --csv rows.csv --procs 3x1 --restart state --statistics means.csv --plot plot.svg"))
	assert.Less(t, gap(t, "want.csv", "rows.csv", 5), 1e-11)
	assert.Less(t, gap(t, "want-means.csv", "means.csv", 13), 1e-10)
	assert.InDelta(t, 8, columns(t, "means.csv")["samples"][0], 1, "the first few steps are left out")
	assert.Contains(t, read(t, "plot.svg"), "Re = 900,")

	require.NoError(t, channelRun(t, always+"--steps 6 --csv rows.csv --restart state --statistics means.csv --profile last.csv --average-from 50"))
	means, last := columns(t, "means.csv"), columns(t, "last.csv")
	assert.Equal(t, last["u"], means["u"], "the file's samples are dropped")
	assert.InEpsilon(t, last["uv"][3], means["r_uv"][3]+means["u"][3]*means["v"][3], 1e-9)
}

func TestFailuresKeepTheFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes many solvers")
	}
	t.Chdir(t.TempDir())
	const small = "--size 6x9x4 --ranks 2 --csv rows.csv "
	require.NoError(t, channelRun(t, small+"--steps 1 --save state --statistics means.csv"))
	state, means := read(t, "state"), read(t, "means.csv")
	for words, want := range map[string]string{
		"--length 4,2":                      "three positive numbers",
		"--length 4,0,2":                    "three positive numbers",
		"--cfl 1 --dt 1":                    "in place of --dt",
		"--beta=-1":                         "beta is -1",
		"--restart state --beta 0":          "but the solver has none",
		"--restart state --length 8,2,4":    "has lengths [4 2 2]",
		"--restart state --profile ./state": "two flags name",
		"--profile missing/last.csv":        "missing",
		"--profile last.npy":                "another format",
		"--dt 9":                            "no longer finite",
	} {
		assert.ErrorContains(t, channelRun(t, small+"--steps 20 --statistics means.csv "+words), want)
	}
	assert.Equal(t, state, read(t, "state"))
	assert.Equal(t, means, read(t, "means.csv"))
}
