// Transpose hides communication behind computation. It starts to move one field
// from X pencils to Y pencils, smooths another field meanwhile, and then waits.
// It times that against a blocking transpose with the same work, and checks every value.
//
//	go run ./examples/transpose --size 256x256x128 --ranks 4 --procs 2x2
//
// There is time to hide only where data crosses a network, or cores are spare.
package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/offload"
	"github.com/pencilfft/pencil/transpose"
)

type options struct {
	Size    decomp.Size      `default:"128x120x96" help:"Points along x, y and z."`
	Ranks   int              `default:"2" help:"Goroutine ranks. A launcher's count wins."`
	Procs   decomp.Procs     `default:"0x1" help:"Process grid, as ROWSxCOLUMNS; 0 follows from the other. X to Y moves data between the rows."`
	Method  transpose.Method `default:"auto" help:"How data travels: auto, alltoallv, pipelined, shm, rma or offload."`
	Proxies int              `help:"Proxies on each node, for the method offload."`
}

func main() {
	var opts options
	kong.Parse(&opts, kong.Description("A transpose that runs while the program computes."))
	err := offload.Run(offload.Config{Ranks: opts.Ranks, Proxies: opts.Proxies}, func(c *comm.Comm) error {
		return run(c, opts, os.Stdout)
	})
	if err != nil {
		comm.Fatal(err)
	}
}

func run(c *comm.Comm, opts options, out io.Writer) error {
	g, err := decomp.New(c, decomp.Config{Size: opts.Size, Procs: opts.Procs})
	if err != nil {
		return err
	}
	defer g.Close() // and with it the plan and the fields

	var fields [3]*decomp.Field[float64]
	for i, pencil := range []decomp.Pencil{decomp.X, decomp.Y, decomp.X} {
		if fields[i], err = decomp.NewField[float64](g, pencil); err != nil {
			return err
		}
	}
	ux, uy, other := fields[0], fields[1], fields[2]
	index := func(i, j, k int) float64 { return float64(i + opts.Size[0]*(j+opts.Size[1]*k)) }
	ux.Fill(index)
	other.Fill(index)

	xy, err := transpose.New[float64](g, decomp.X, decomp.Y, transpose.Config{Options: transpose.Options{Method: opts.Method}})
	if err != nil {
		return err
	}
	blocking := func() error {
		if err := xy.Do(uy, ux); err != nil {
			return err
		}
		smooth(other)
		return nil
	}
	overlapped := func() error {
		req, err := xy.Start(uy, ux)
		if err != nil {
			return err
		}
		smooth(other) // anything that neither writes ux nor uses uy
		return req.Wait()
	}

	var seconds [3]float64
	for i, step := range []func() error{blocking, blocking, overlapped} { // the first warms up
		uy.Fill(func(_, _, _ int) float64 { return -1 })
		if seconds[i], err = slowestRank(c, step); err != nil {
			return err
		}
		if err := check(uy, index); err != nil {
			return err
		}
	}
	if c.Rank() == 0 {
		fmt.Fprintf(out, "%v\ntranspose, then compute: %.2f ms\nstart, compute, wait:    %.2f ms\n", xy, 1e3*seconds[1], 1e3*seconds[2])
	}
	return nil
}

// smooth runs a low-pass filter along each x line, which an X pencil holds whole.
func smooth(f *decomp.Field[float64]) {
	for line := range slices.Chunk(f.Data(), f.Grid().Size()[0]) {
		for i := 1; i < len(line); i++ {
			line[i] = (line[i-1] + line[i]) / 2
		}
	}
}

func slowestRank(c *comm.Comm, step func() error) (seconds float64, err error) {
	if err := c.Barrier(); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := step(); err != nil {
		return 0, err
	}
	elapsed := []float64{time.Since(start).Seconds()}
	err = comm.Allreduce(c, elapsed, elapsed, comm.Max)
	return elapsed[0], err
}

func check(f *decomp.Field[float64], want func(i, j, k int) float64) error {
	box := f.Box()
	for k := box.Lo[2]; k < box.Hi[2]; k++ {
		for j := box.Lo[1]; j < box.Hi[1]; j++ {
			for i := box.Lo[0]; i < box.Hi[0]; i++ {
				if got := f.At(i, j, k); got != want(i, j, k) {
					return fmt.Errorf("point (%d, %d, %d) holds %v, not %v", i, j, k, got, want(i, j, k))
				}
			}
		}
	}
	return nil
}
