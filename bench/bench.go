// Package bench holds the timed runs behind "pencil bench". Each checks its
// answer, and fails if that is wrong.
//
// Every run is collective over a communicator, and gives all ranks the same
// Result. A time is that of the slowest rank, from a common start.
package bench

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/transpose"
)

// MaxRepeats is the most timed runs that a [Config] may ask for.
const MaxRepeats = 1_000_000

const maxBatch = 1024

// Config holds what all runs have in common. Only Grid.Size is required, and
// all ranks must give the same. It is a plain value, which goroutines may share.
type Config struct {
	// Grid is the grid to run on. A zero Space means the one that suits the method.
	Grid    decomp.Config
	Options transpose.Options
	// Tune has [transpose.Tune] choose what Grid.Procs and Options leave open.
	Tune bool
	// Precision is the bits in a real number, 64 or 32. Zero means 64.
	Precision int
	// Batch is the number of fields that go through each call. Zero means 1.
	Batch int
	// Repeats is the number of timed runs. Zero means as many as take about a
	// second, from 5 to 1000.
	Repeats int
}

// A Result is what a run measured. Times are medians in milliseconds, and what
// does not apply to a run is zero. It is a plain value, which goroutines may share.
type Result struct {
	Benchmark string       `json:"benchmark"`
	Size      decomp.Size  `json:"size,omitzero"`
	Procs     decomp.Procs `json:"procs,omitzero"`
	Ranks     int          `json:"ranks"`
	Nodes     int          `json:"nodes"`
	Threads   int          `json:"threads"` // the most of any rank
	Backend   string       `json:"backend"`
	Precision int          `json:"precision"`
	Batch     int          `json:"batch"`
	Space     decomp.Space `json:"space,omitzero"`
	Plan      string       `json:"plan"`
	// Tuning is the process grid and options that the run was given, or that Tune chose.
	Tuning transpose.Tuning `json:"tuning,omitzero"`

	Repeats  int     `json:"repeats"`
	MedianMS float64 `json:"median_ms"`
	MinMS    float64 `json:"min_ms"`
	MaxMS    float64 `json:"max_ms"`
	SpreadMS float64 `json:"spread_ms"` // between the quartiles
	// A quarter of the runs took less than LowerQuartileMS, and a quarter more than UpperQuartileMS.
	LowerQuartileMS float64 `json:"lower_quartile_ms,omitempty"`
	UpperQuartileMS float64 `json:"upper_quartile_ms,omitempty"`
	// Parts says where the time went. It is nil on a GPU, which works while the rank goes on.
	Parts *Parts `json:"parts,omitempty"`
	// Error is the relative L2 distance from the right answer.
	Error float64 `json:"error"`

	// CopyMS is the time of a plain copy for each move of a transpose's or bricks' data, and FloorMS
	// that of four streaming copies of a transform's.
	CopyMS  float64 `json:"copy_ms,omitempty"`
	FloorMS float64 `json:"floor_ms,omitempty"`
	// CuFFTMS, on one rank with a GPU, is the time of cuFFT's own 3D plans for the same
	// job: a pair with no scaling, or for a solve that pair with a division between. For [DNS] it is one real pair.
	CuFFTMS float64 `json:"cufft_ms,omitempty"`
	// FourierMS, there, is the time of the same run with a Fourier transform along every axis:
	// for a solve with walls, or a transform of other kinds.
	FourierMS float64 `json:"fourier_ms,omitempty"`
	// FieldCopyMS, for a time step on a GPU, is the time of one copy of a component of the velocity within the card.
	FieldCopyMS float64 `json:"field_copy_ms,omitempty"`
	// OverlapResult is nil unless the run was [Overlap]'s.
	*OverlapResult

	// SetupMS is the time to make the plans and fields, and ScratchBytes the most
	// scratch that a rank's plans hold.
	SetupMS      float64 `json:"setup_ms"`
	ScratchBytes int     `json:"scratch_bytes"`
	// These are the plans' [transpose.Counters] for one timed run. Messages and
	// Bytes are sums over the ranks; the times are the slowest rank's means.
	Messages int64   `json:"messages"`
	Bytes    int64   `json:"bytes"`
	PackMS   float64 `json:"pack_ms"`
	WireMS   float64 `json:"wire_ms"`
	UnpackMS float64 `json:"unpack_ms"`
}

// A benchmark describes one kind of run to measure.
type benchmark struct {
	name string
	// shared says whether a method gains from shared fields.
	shared func(transpose.Method) bool
	// double and single make the trial in each precision.
	double, single func(*decomp.Grid, Config) (*trial, error)
}

// A trial is a benchmark's plans and filled fields, which its grid closes.
// Its functions are collective.
type trial struct {
	plans []plan
	// run is the work to time. It can be repeated for ever.
	run func() error
	// check returns the error of the answer, which may be at most tolerance.
	check     func() (float64, error)
	tolerance float64

	// baseline, if set, is timed in turn with run, so that both meet the same machine.
	baseline func() error
	// baselineFirst times all of the baseline's runs before the others, for one that would empty the caches between those.
	baselineFirst bool
	// report, if set, adds the benchmark's own figures, given the baseline's time.
	report func(r *Result, baselineMS float64) error
}

// answerBytes returns each rank's memory for a known answer, which has a few lines along every axis.
func answerBytes(g *decomp.Grid) int {
	size := g.Size()
	return 3 * 16 * (size[0] + size[1] + size[2])
}

// checkAnswerRoom is collective. The fields may have come out larger than was foreseen.
func checkAnswerRoom(g *decomp.Grid) error {
	return access.Group(g).CheckRoom("bench", fmt.Sprint("the known answer for ", g.Layout()), answerBytes(g))
}

// A plan is what a result tells of a transpose, a transform or a solver.
type plan interface {
	fmt.Stringer
	Counters() transpose.Counters
	ScratchBytes() int
}

func (t *trial) String() string {
	var each []string
	for _, p := range t.plans {
		each = append(each, p.String())
	}
	return strings.Join(each, "; ")
}

func (b benchmark) measure(c *comm.Comm, cfg Config) (Result, error) {
	cfg.Precision, cfg.Batch = cmp.Or(cfg.Precision, 64), cmp.Or(cfg.Batch, 1)
	if err := cfg.agree(c); err != nil {
		return Result{}, err
	}
	if cfg.Tune {
		if err := b.tune(c, &cfg); err != nil {
			return Result{}, err
		}
	}
	start := time.Now()
	g, t, err := b.setUp(c, cfg)
	if err != nil {
		return Result{}, err
	}
	defer g.Close()
	r := Result{
		Benchmark: b.name, Size: g.Size(), Procs: g.Procs(), Ranks: c.Size(), Nodes: c.Nodes(), Threads: g.Threads(),
		Backend: c.Backend(), Precision: cfg.Precision, Batch: cfg.Batch, Space: g.Space(), Plan: t.String(),
		Tuning: transpose.Tuning{Procs: g.Procs(), Options: cfg.Options}, SetupMS: milliseconds(time.Since(start)),
	}
	if err := t.time(c, cfg.Repeats, &r); err != nil {
		return Result{}, err
	}
	if r.Error, err = t.check(); err != nil {
		return Result{}, err
	}
	if !(r.Error <= t.tolerance) { // so that NaN fails too
		return Result{}, fmt.Errorf("bench: wrong answer: the relative error is %.3g, above %g, in %s", r.Error, t.tolerance, r.Plan)
	}
	return r, nil
}

func (cfg Config) agree(c *comm.Comm) error {
	var err error
	switch {
	case cfg.Precision != 64 && cfg.Precision != 32:
		err = fmt.Errorf("bench: the precision is %d; use 64 or 32", cfg.Precision)
	case cfg.Repeats < 0 || cfg.Repeats > MaxRepeats:
		err = fmt.Errorf("bench: %d repeats: use from 1 to %d, or 0 for about a second's worth", cfg.Repeats, MaxRepeats)
	case cfg.Batch < 1 || cfg.Batch > maxBatch:
		err = fmt.Errorf("bench: a batch of %d fields: use from 1 to %d", cfg.Batch, maxBatch)
	}
	cfg.Grid.Threads = 0 // ranks may differ
	return (*communicator.Group)(c).Agree("bench", err, communicator.Setting{Name: "the configuration", Value: cfg})
}

func (b benchmark) newTrial(g *decomp.Grid, cfg Config) (*trial, error) {
	newTrial := b.double
	if cfg.Precision == 32 {
		newTrial = b.single
	}
	t, err := newTrial(g, cfg)
	if err == nil {
		t.run, t.baseline = access.ToTheEnd(g, t.run), access.ToTheEnd(g, t.baseline)
	}
	return t, err
}

// gridFor fills in the memory space that suits the method.
func (b benchmark) gridFor(cfg Config) decomp.Config {
	if cfg.Grid.Space == 0 && b.shared(cfg.Options.Method) {
		cfg.Grid.Space = decomp.Shared
	}
	return cfg.Grid
}

func (b benchmark) setUp(c *comm.Comm, cfg Config) (*decomp.Grid, *trial, error) {
	grid := b.gridFor(cfg)
	g, err := decomp.New(c, grid)
	if err != nil {
		return nil, nil, err
	}
	t, err := b.newTrial(g, cfg)
	if err == nil {
		return g, t, nil
	}
	_ = g.Close() // err says more
	if cfg.Options.Method == transpose.Auto && grid.Space != cfg.Grid.Space {
		cfg.Grid.Space = decomp.Heap // shared memory may be what is short
		return b.setUp(c, cfg)
	}
	return nil, nil, err
}

// tune fills in the process grid and the options, and keeps the space that they were timed in.
func (b benchmark) tune(c *comm.Comm, cfg *Config) error {
	cfg.Grid = b.gridFor(*cfg)
	cfg.Grid.Space = cmp.Or(cfg.Grid.Space, decomp.Heap)
	tuning, err := transpose.Tune(c, cfg.Grid, cfg.Options, func(g *decomp.Grid, opts transpose.Options) (func() error, error) {
		candidate := *cfg
		candidate.Options = opts
		t, err := b.newTrial(g, candidate)
		if err != nil {
			return nil, err
		}
		return t.run, nil
	})
	cfg.Grid.Procs, cfg.Options = tuning.Procs, tuning.Options
	return err
}
