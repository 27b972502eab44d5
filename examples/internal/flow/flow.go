// Package flow is what the examples tgv and channel share: their common flags, going on
// from a restart file, and the rows, snapshots and restart files of a run.
package flow

import (
	"cmp"
	"fmt"
	"math"
	"os"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/navier"
	"github.com/pencilfft/pencil/offload"
	"github.com/pencilfft/pencil/transpose"
)

// Options are the common flags. Each example gives kong the variables size, re, dt, steps and plot.
type Options struct {
	Size  decomp.Size `default:"${size}" help:"Nodes, as NXxNYxNZ or one number for a cube."`
	Re    *float64    `placeholder:"RE" help:"Reynolds number (default: the restart file's, or ${re})."`
	Dt    *float64    `placeholder:"DT" help:"Time step (default: the restart file's, or ${dt})."`
	Steps int         `default:"${steps}" help:"The step to stop at, also after a restart."`
	Every int         `default:"10" help:"Steps between rows."`

	CSV       string `placeholder:"FILE" help:"Where rows go (default: standard output). A restart keeps those up to its step."`
	Plot      string `placeholder:"FILE" help:"Plot ${plot}, as .png, .svg or .pdf."`
	Snapshots string `placeholder:"DIR" help:"Write the velocity here, with an XDMF file for ParaView."`
	Save      string `placeholder:"FILE" help:"Write a restart file."`
	SaveEvery int    `default:"500" help:"Steps between snapshots and restart files. The last step writes them too."`
	Restart   string `placeholder:"FILE" help:"Continue from a restart file."`

	Device  string           `default:"cpu" enum:"cpu,gpu" help:"Where the flow lives and the work runs: cpu or gpu."`
	Overlap bool             `help:"Solve lines while transposes run."`
	Ranks   int              `placeholder:"N" help:"Goroutine ranks (default: as many as --procs has, or one for each core, or one on a GPU). A launcher's count wins."`
	Procs   decomp.Procs     `default:"auto" help:"Process grid, as ROWSxCOLUMNS."`
	Method  transpose.Method `default:"auto" help:"How data moves: auto, alltoallv, pipelined, shm, rma or offload."`
	Proxies int              `placeholder:"N" help:"Proxies on each node, for the offload method. They come on top of the ranks."`
}

// Launch runs body on every rank, and ends the program if one fails.
func (o *Options) Launch(body func(*comm.Comm) error) {
	job := offload.Config{Ranks: cmp.Or(o.Ranks, o.Procs[0]*o.Procs[1]), Proxies: o.Proxies}
	if o.Device == "gpu" {
		job.Ranks = cmp.Or(job.Ranks, 1) // more would share the card
	}
	if err := offload.Run(job, body); err != nil {
		comm.Fatal(err)
	}
}

// A Solver is in double precision.
type Solver = navier.Solver[float64]

// A Case is one kind of flow. Every rank calls its functions.
type Case struct {
	Name string // starts its errors
	// Header is the first line of the rows, which starts with step and t. Row returns the other columns.
	Header string
	Row    func(*Solver) ([]float64, error)

	// Defaults hold unless there is a restart file. Configure then applies the case's own flags.
	Defaults  navier.Config
	Configure func(*navier.Config)
	// Start sets the flow, unless there is a restart file.
	Start func(*Solver, navier.Config)
	Step  func(*Solver) error

	// Finish follows the last step, even one that failed, and writes the plot and the Files.
	Finish func(Result) error
	Files  []string
}

// A Result is what a run has left.
type Result struct {
	Solver *Solver
	Config navier.Config
	Failed bool
	// Writes is true on one rank, which has the Rows, from t on. They include those kept from before a restart.
	Writes bool
	Rows   [][]float64
}

// Run takes a case to the last step. It is collective.
func Run(c *comm.Comm, opts *Options, flow *Case) error {
	if opts.Re != nil && !(*opts.Re > 0) || opts.Every < 1 || opts.SaveEvery < 1 || opts.Steps < 0 {
		return fmt.Errorf("%s: --re, --every and --save-every must be positive, and --steps must not be negative", flow.Name)
	}
	grid := decomp.Config{Size: opts.Size, Procs: opts.Procs}
	if opts.Device == "gpu" {
		grid.Space = decomp.Device // and the calls below stay the same
	}
	g, err := decomp.New(c, grid)
	if err != nil {
		return err
	}
	defer g.Close()
	cfg, format1, err := configure(g, opts, flow)
	if err != nil {
		return err
	}
	s, err := navier.New[float64](g, cfg)
	if err != nil {
		return err
	}
	if opts.Restart == "" {
		flow.Start(s, cfg)
	} else if err = s.Restore(opts.Restart); err == nil && format1 {
		err = checkFormat1(c, s, cfg, opts, flow.Name)
	}
	if err != nil {
		return err
	}
	out, err := newOutput(c, s, opts, flow)
	if err != nil {
		return err
	}
	for s.Steps() < opts.Steps && err == nil {
		if err = flow.Step(s); err == nil {
			err = out.afterStep()
		}
	}
	return out.close(cfg, err)
}

// configure takes each setting from its flag, or else from the restart file, or else the default.
func configure(g *decomp.Grid, opts *Options, flow *Case) (cfg navier.Config, format1 bool, err error) {
	cfg = flow.Defaults
	if opts.Restart != "" {
		saved, err := navier.SavedConfig(g, opts.Restart)
		if err != nil {
			return cfg, false, err
		}
		if format1 = saved.TimeStep == 0; !format1 {
			cfg = saved
		}
	}
	if opts.Re != nil {
		cfg.Viscosity = 1 / *opts.Re
	}
	if opts.Dt != nil {
		cfg.TimeStep = *opts.Dt
	}
	cfg.Overlap, cfg.Options.Method = opts.Overlap, opts.Method
	flow.Configure(&cfg)
	return cfg, format1, nil
}

// checkFormat1 is for a restart file that holds neither Re nor dt. Its time shows whether its
// run had another dt than the default; nothing shows its Re.
func checkFormat1(c *comm.Comm, s *Solver, cfg navier.Config, opts *Options, name string) error {
	text := fmt.Sprintf("%s: %q has restart format 1, which holds neither Re nor dt", name, opts.Restart)
	if steps := float64(s.Steps()); opts.Dt == nil && math.Abs(s.Time()-steps*cfg.TimeStep) > 1e-9*s.Time() {
		return fmt.Errorf("%s, and its run had --dt %.12g on average; give --re and --dt as that run had them", text, s.Time()/steps)
	}
	if opts.Re == nil && c.Rank() == 0 {
		fmt.Fprintf(os.Stderr, "%s; going on with the default, --re %.12g\n", text, 1/cfg.Viscosity)
	}
	return nil
}
