package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/pencilfft/pencil/bench"
)

func printResult(out io.Writer, r bench.Result, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(r)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name, format string, values ...any) {
		fmt.Fprintf(table, "%s\t%s\n", name, fmt.Sprintf(format, values...))
	}
	row("plan", "%s", strings.ReplaceAll(r.Plan, "; ", "\n\t"))
	row("job", "%s: ranks %d, nodes %d, threads a rank %d; %v fields", r.Backend, r.Ranks, r.Nodes, r.Threads, r.Space)
	row("tuning", "%v", r.Tuning)
	row("median", "%.4g ms, of %d runs from %.4g to %.4g", r.MedianMS, r.Repeats, r.MinMS, r.MaxMS)
	if r.CopyMS > 0 {
		row("copies", "%.4g ms; the median is %.2f times that", r.CopyMS, r.MedianMS/r.CopyMS)
	}
	if r.FloorMS > 0 {
		row("memory floor", "%.4g ms; the median is %.2f times that", r.FloorMS, r.MedianMS/r.FloorMS)
	}
	if r.CuFFTMS > 0 {
		row("cuFFT alone", "%.4g ms; the median is %.2f times that", r.CuFFTMS, r.MedianMS/r.CuFFTMS)
	}
	if r.FourierMS > 0 {
		row("Fourier axes", "%.4g ms; the median is %.2f times that", r.FourierMS, r.MedianMS/r.FourierMS)
	}
	if r.FieldCopyMS > 0 {
		row("copy of a field", "%.4g ms; the median is %.0f times that", r.FieldCopyMS, r.MedianMS/r.FieldCopyMS)
	}
	if r.OverlapResult != nil {
		row("overlap", "%.1f%%", r.OverlapPercent)
		row("total", "%.4g ms with %.4g ms of work; blocking, %.4g ms", r.TotalMS, r.WorkMS, r.BlockingTotalMS)
		row("processor", "%.2f%% of the transpose's time, while the rank sleeps", r.CPUPercent)
	}
	if p := r.Parts; p != nil {
		row("parts", "compute %.4g ms, hidden transfer %.4g ms, packing %.4g ms, exposed waiting %.4g ms, on rank %d",
			p.ComputeMS, p.HiddenMS, p.PackMS, p.WaitMS, p.Rank)
	}
	row("error", "%.2g", r.Error)
	row("exchanges", "pack %.4g ms, wire %.4g ms, unpack %.4g ms; %s in %d messages",
		r.PackMS, r.WireMS, r.UnpackMS, humanize.IBytes(uint64(r.Bytes)), r.Messages)
	row("set-up", "%.4g ms, and %s of scratch a rank", r.SetupMS, humanize.IBytes(uint64(r.ScratchBytes)))
	return table.Flush()
}
