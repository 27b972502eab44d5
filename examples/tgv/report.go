package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/pencilfft/pencil/navier"
)

const header = "step,t,energy,dissipation,enstrophy,dissipation2"

// A report is the rows, the plot and the progress bar.
type report struct {
	csv               *os.File
	progress          *progressbar.ProgressBar
	strain, laplacian plotter.XYs // the two measures of dissipation
}

func newReport(opts *options, step int) (r *report, err error) {
	r = &report{csv: os.Stdout}
	if opts.Plot != "" { // a bad name is better found before the run than after it
		if _, err := draw.NewFormattedCanvas(1, 1, strings.ToLower(strings.TrimPrefix(filepath.Ext(opts.Plot), "."))); err != nil {
			return nil, fmt.Errorf("tgv: --plot: %w; name a .png, .svg or .pdf file", err)
		}
	}
	earlier := header + "\n"
	if opts.CSV != "" && opts.Restart != "" {
		if earlier, err = r.resume(opts.CSV, step); err != nil {
			return nil, err
		}
	}
	if opts.CSV != "" {
		if r.csv, err = os.Create(opts.CSV); err != nil {
			return nil, err
		}
	}
	r.progress = progressbar.Default(int64(max(opts.Steps-step, 1)), "steps")
	_, err = r.csv.WriteString(earlier)
	return r, err
}

// resume returns the header and an earlier run's rows up to a step, and adds them to the plot.
func (r *report) resume(path string, lastStep int) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	kept := header + "\n"
	for _, line := range strings.Fields(string(bytes.TrimPrefix(text, []byte("\ufeff")))) {
		var step int
		var t, unused, strain, laplacian float64
		_, err := fmt.Sscanf(line, "%d,%g,%g,%g,%g,%g", &step, &t, &unused, &strain, &unused, &laplacian)
		switch {
		case line == header || step > lastStep:
		case err != nil:
			return "", fmt.Errorf("tgv: %q holds %.40q, which is not a row of this program's; give --csv another file", path, line)
		default:
			kept += line + "\n"
			r.mark(t, strain, laplacian)
		}
	}
	return kept, nil
}

func (r *report) mark(t, strain, laplacian float64) {
	r.strain, r.laplacian = append(r.strain, plotter.XY{X: t, Y: strain}), append(r.laplacian, plotter.XY{X: t, Y: laplacian})
}

func (r *report) add(step int, t float64, d navier.Diagnostics) error {
	r.mark(t, d.Dissipation, d.LaplacianDissipation)
	_ = r.progress.Clear() // it may share a terminal with the rows
	_, err := fmt.Fprintf(r.csv, "%d,%.12g,%.15e,%.15e,%.15e,%.15e\n", step, t, d.Energy, d.Dissipation, d.Enstrophy, d.LaplacianDissipation)
	return err
}

func (r *report) plot(opts *options) error {
	if opts.Plot == "" {
		return nil
	}
	p := plot.New()
	p.Title.Text = fmt.Sprintf("Taylor-Green vortex, Re = %g, %v nodes", opts.Re, opts.Size)
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = "time", "dissipation", true
	p.X.Min, p.Y.Min = 0, 0
	if err := plotutil.AddLines(p, "from the strain", r.strain, "from the Laplacian", r.laplacian); err != nil {
		return err
	}
	p.Y.Max *= 1.15 // room for the legend
	return p.Save(16*vg.Centimeter, 10*vg.Centimeter, opts.Plot)
}

func (r *report) close() error {
	if err := r.progress.Exit(); err != nil || r.csv == os.Stdout {
		return err
	}
	return r.csv.Close()
}
