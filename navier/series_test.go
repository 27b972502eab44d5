package navier_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/navier"
	"github.com/pencilfft/pencil/offload"
	"github.com/pencilfft/pencil/transpose"
)

// A series is a Taylor-Green run of Incompact3d's.
type series struct {
	ends  [2]compact.Boundary
	nodes int
}

var allSeries = []series{{freeSlip, 33}, {periodic, 32}, {freeSlip, 65}}

func (r series) String() string { return fmt.Sprintf("tgv_%v_%d", r.ends[0], r.nodes) }

// rows returns the step, the time and the four means of each row.
func (r series) rows(t *ranktest.T) (rows [][]float64) {
	file, err := os.Open(fmt.Sprintf("../testdata/incompact3d/%v.csv", r))
	require.NoError(t, err)
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		row := make([]float64, len(record))
		for i, text := range record {
			row[i], err = strconv.ParseFloat(text, 64)
			require.NoError(t, err)
		}
		rows = append(rows, row)
	}
	return rows
}

func (r series) start(t *ranktest.T, c *comm.Comm, procs [2]int, cfg navier.Config) (*navier.Solver[float64], *decomp.Grid) {
	return r.startOn(t, c, decomp.Config{Procs: procs}, cfg)
}

func (r series) startOn(t *ranktest.T, c *comm.Comm, grid decomp.Config, cfg navier.Config) (*navier.Solver[float64], *decomp.Grid) {
	grid.Size = [3]int{r.nodes, r.nodes, r.nodes}
	cfg.Viscosity, cfg.TimeStep, cfg.Boundaries = 1./1600, 0.01, [3][2]compact.Boundary{r.ends, r.ends, r.ends}
	if r.ends != periodic {
		cfg.Length = [3]float64{math.Pi, math.Pi, math.Pi}
	}
	s, g := newSolver[float64](t, c, grid, cfg)
	u, at := s.Velocity(), s.Nodes()[0]
	u[0].Fill(func(i, j, k int) float64 { return math.Sin(at[i]) * math.Cos(at[j]) * math.Cos(at[k]) })
	u[1].Fill(func(i, j, k int) float64 { return -math.Cos(at[i]) * math.Sin(at[j]) * math.Cos(at[k]) })
	u[2].Fill(func(_, _, _ int) float64 { return 0 })
	return s, g
}

// follow checks a solver against the rows up to a step. It returns the largest
// relative differences up to time 10 and after it, and the largest divergence.
func (r series) follow(t *ranktest.T, s *navier.Solver[float64], lastStep int) (early, late, divergence float64) {
	first := s.Steps()
	for _, row := range r.rows(t) {
		if step := int(row[0]); step <= s.Steps() || step > lastStep {
			continue
		}
		d, worst := advance(t, s, int(row[0])-s.Steps()), &early
		if row[1] > 10 {
			worst = &late
		}
		for i, got := range means(d) {
			*worst = max(*worst, math.Abs(got/row[2+i]-1))
		}
		divergence = max(divergence, d.MaxDivergence)
		assert.InDelta(t, row[1], s.Time(), 1e-12)
	}
	assert.Greater(t, s.Steps(), first)
	assert.Less(t, early, 1e-10, "%v on %v", r, s)
	assert.Less(t, late, 1e-8, "%v on %v", r, s)
	assert.Less(t, divergence, 1e-11, "%v on %v", r, s)
	return early, late, divergence
}

func TestWholeSeries(t *testing.T) {
	ranktest.Large(t)
	for _, r := range allSeries {
		onRanks(t, 2, func(t *ranktest.T, c *comm.Comm) {
			s, g := r.start(t, c, [2]int{}, navier.Config{})
			defer g.Close()
			if early, late, divergence := r.follow(t, s, math.MaxInt); c.Rank() == 0 {
				t.Logf("%v, %d steps: %.1e up to t=10, %.1e after; divergence %.1e", r, s.Steps(), early, late, divergence)
			}
		})
	}
}

// everyWay follows a series on each process grid with each method. A large test
// takes 100 steps, with overlap and without; a short one takes 10, and alternates.
func everyWay(t *ranktest.T, c *comm.Comm, methods ...transpose.Method) {
	steps, sizes, large := 10, []int{1, 4, 6}, ranktest.Thorough()
	if large {
		steps = 100
	} else if t.Backend() != ranktest.Goroutines || testing.Short() {
		sizes = sizes[2:]
	}
	t.Sizes(c, sizes, func(t *ranktest.T, c *comm.Comm) {
		procs := [2]int{max(c.Size()/2, 1), min(c.Size(), 2)}
		for m, method := range methods {
			for o, overlap := range []bool{false, true} {
				if !large && (m+o+procs[0])%2 == 1 {
					continue
				}
				r := allSeries[(o+procs[0])%2]
				s, g := r.start(t, c, procs, navier.Config{Overlap: overlap, Options: transpose.Options{Method: method}})
				r.follow(t, s, steps)
				require.NoError(t, g.Close())
			}
		}
	})
}

func TestSeriesOnEveryBackEnd(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Ranks: 6}, func(t *ranktest.T, c *comm.Comm) {
		everyWay(t, c, transpose.Shm, transpose.Alltoallv)
	})
}

func TestSeriesWithProxies(t *testing.T) {
	withProxy := func(cfg comm.Config, body func(*comm.Comm) error) error {
		return offload.Run(offload.Config{Ranks: cfg.Ranks, Nodes: cfg.Nodes, Proxies: 1}, body)
	}
	cfg := ranktest.Config{Backends: ranktest.VirtualNodes | ranktest.OpenMPI, Ranks: 6, Extra: 1, Runner: withProxy}
	ranktest.Run(t, cfg, func(t *ranktest.T, c *comm.Comm) { everyWay(t, c, transpose.Offload) })
}

func TestOverlapBetweenNodes(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.OpenMPICluster, Ranks: 2}, func(t *ranktest.T, c *comm.Comm) {
		s, g := allSeries[0].start(t, c, [2]int{1, 2}, navier.Config{Overlap: true})
		defer g.Close()
		allSeries[0].follow(t, s, 10)
	})
}

func TestSeriesWithOtherMethods(t *testing.T) {
	onRanks(t, 2, func(t *ranktest.T, c *comm.Comm) {
		for n, options := range []transpose.Options{{Method: transpose.RMA}, {Chunks: 3, NoBackground: true}, {}} {
			if testing.Short() && allSeries[n].nodes > 33 {
				continue
			}
			s, g := allSeries[n].start(t, c, [2]int{1, 2}, navier.Config{Overlap: true, Options: options})
			allSeries[n].follow(t, s, 10)
			require.NoError(t, g.Close())
		}
	})
}
