// Command peers times pencil's FFT against FFTW's or MKL's on this machine. Run it in a checkout:
//
//	go run ./bench/peers --sizes 256,512x128x64 --kinds c2c,r2c --precisions 64,32
//	go run ./bench/peers --mpi
//	go run ./bench/peers --mkl DIR
//
// It builds both programs, runs them in turn, and prints the peer's time over ours:
// the median of the rounds for each case, then the geometric mean of the cases.
// It needs a C compiler and Debian's libfftw3-dev, and for --mpi also
// libfftw3-mpi-dev and Open MPI. FFTW's wisdom is kept in the user's cache directory.
// For --mkl, run "micromamba create -p DIR -c conda-forge mkl-devel" first.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"
	"github.com/schollz/progressbar/v3"
	"gonum.org/v1/gonum/stat"

	"github.com/pencilfft/pencil/decomp"
)

type settings struct {
	Sizes      []decomp.Size `default:"256" help:"Global sizes."`
	Kinds      []string      `default:"c2c,r2c" enum:"c2c,r2c,dct2" help:"Transforms: c2c, r2c or dct2."`
	Precisions []int         `default:"64" enum:"64,32" help:"Bits in a real number: 64 or 32."`
	Ranks      int           `default:"${cores}" help:"Threads of each library, or with --mpi its ranks."`
	MPI        bool          `help:"Run both as MPI processes."`
	MKL        string        `type:"existingdir" placeholder:"DIR" help:"Time the MKL of this conda environment in place of FFTW."`
	Launcher   []string      `default:"mpirun.openmpi" sep:" " help:"The launcher, with any options, of the MPI that FFTW was built for."`
	MPICC      string        `name:"mpicc" default:"mpicc.openmpi" help:"That MPI's compiler."`
	CC         string        `default:"cc" help:"The compiler for the threaded driver."`
	Rounds     int           `default:"5" help:"Times that the two alternate."`
	Repeats    int           `default:"9" help:"Timed pairs in each run."`
	Ours       []string      `sep:" " help:"More flags for pencil bench fft, as in --ours=--in-place."`
}

func (s *settings) Validate() error {
	if min(s.Ranks, s.Rounds, s.Repeats, len(s.Sizes), len(s.Kinds), len(s.Precisions), len(s.Launcher)) < 1 {
		return errors.New("every count must be at least 1, and no list may be empty")
	}
	if s.MKL != "" && (s.MPI || slices.Contains(s.Kinds, "dct2")) {
		return errors.New("--mkl times c2c and r2c on threads; leave out --mpi and dct2")
	}
	return nil
}

func (s *settings) peer() string {
	if s.MKL != "" {
		return "MKL"
	}
	return "FFTW"
}

// A problem is one row of the table.
type problem struct {
	size      decomp.Size
	kind      string
	precision int
}

func (s *settings) problems() (all []problem) {
	for _, size := range s.Sizes {
		for _, kind := range s.Kinds {
			for _, precision := range s.Precisions {
				all = append(all, problem{size, kind, precision})
			}
		}
	}
	return all
}

func main() {
	var s settings
	command := kong.Parse(&s, kong.Description("Time pencil's FFT against FFTW's or MKL's."),
		kong.Vars{"cores": strconv.Itoa(runtime.GOMAXPROCS(0))})
	command.FatalIfErrorf(compare(os.Stdout, &s))
}

func compare(out io.Writer, s *settings) (err error) {
	dir, err := os.MkdirTemp("", "pencil-peers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	programs, err := build(s, dir)
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer func() { err = errors.Join(err, table.Flush()) }() // keeps the rows before a failure
	fmt.Fprintf(table, "%s, cores: %d, MPI: %t\n", cpuid.CPU.BrandName, s.Ranks, s.MPI)
	fmt.Fprintf(table, "size\tkind\tbits\t%s ms\tours ms\tfloor ms\tratio\t%[1]s's plan\n", s.peer())
	progress := progressbar.Default(int64(len(s.problems()) * s.Rounds))
	var ratios []float64
	for _, p := range s.problems() {
		var theirs, ours, floor, ratio []float64
		var plan string
		for range s.Rounds {
			peer, pencil, err := programs.round(p)
			if err != nil {
				return err
			}
			theirs, ours, floor = append(theirs, peer.Median), append(ours, pencil.Median), append(floor, pencil.Floor)
			ratio, plan = append(ratio, peer.Median/pencil.Median), peer.Plan
			_ = progress.Add(1)
		}
		ratios = append(ratios, median(ratio))
		fmt.Fprintf(table, "%v\t%s\t%d\t%.4g\t%.4g\t%.4g\t%.2f\t%s\n",
			p.size, p.kind, p.precision, median(theirs), median(ours), median(floor), median(ratio), plan)
	}
	fmt.Fprintf(table, "%s's time over ours: geometric mean %.2f, worst %.2f\n", s.peer(), stat.GeometricMean(ratios, nil), slices.Min(ratios))
	return table.Flush()
}

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
