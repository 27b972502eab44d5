package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
)

type layoutCmd struct {
	Size  decomp.Size  `required:"" placeholder:"NXxNYxNZ" help:"Global size, or one number for a cube."`
	Procs decomp.Procs `placeholder:"RxC" help:"Rows and columns of the process grid (default: chosen for --ranks)."`
	Ranks int          `placeholder:"N" help:"Number of ranks (default: as many as --procs has)."`
	JSON  bool         `help:"Print one JSON object."`
}

func (cmd *layoutCmd) Run() error {
	return comm.Run(1, func(c *comm.Comm) error {
		if c.Rank() != 0 {
			return nil
		}
		ranks := cmp.Or(cmd.Ranks, cmd.Procs[0]*cmd.Procs[1])
		if c.Size() > 1 {
			ranks = c.Size()
		}
		if ranks == 0 {
			return errors.New("pencil: layout needs --ranks, or --procs with both counts, as in 2x3")
		}
		layout, err := decomp.NewLayout(cmd.Size, cmd.Procs, ranks)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout) // which keeps the first error for Flush
		if cmd.JSON {
			writeLayoutJSON(out, layout)
		} else {
			writeLayoutTable(out, layout)
		}
		return out.Flush()
	})
}

func writeLayoutTable(out io.Writer, l decomp.Layout) {
	const rowsAtOnce = 4096 // the table is held in memory until it is flushed
	fmt.Fprintln(out, l)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "rank\trow\tcol\tX pencil\tY pencil\tZ pencil")
	for rank := range l.Ranks() {
		row, col := l.Coords(rank)
		fmt.Fprintf(table, "%d\t%d\t%d\t%v\t%v\t%v\n", rank, row, col,
			l.Box(decomp.X, rank), l.Box(decomp.Y, rank), l.Box(decomp.Z, rank))
		if (rank+1)%rowsAtOnce == 0 || rank+1 == l.Ranks() {
			_ = table.Flush()
		}
	}
}

type boxJSON struct {
	Start [3]int `json:"start"`
	Size  [3]int `json:"size"`
}

type rankJSON struct {
	Rank int     `json:"rank"`
	X    boxJSON `json:"x"`
	Y    boxJSON `json:"y"`
	Z    boxJSON `json:"z"`
}

// writeLayoutJSON encodes a rank at a time, since there may be millions.
func writeLayoutJSON(out io.Writer, l decomp.Layout) {
	separator := `{"ranks":[`
	for rank := range l.Ranks() {
		box := func(p decomp.Pencil) boxJSON { return boxJSON{l.Box(p, rank).Lo, l.Box(p, rank).Size()} }
		text, _ := json.Marshal(rankJSON{rank, box(decomp.X), box(decomp.Y), box(decomp.Z)}) // integers always encode
		fmt.Fprintf(out, "%s%s", separator, text)
		separator = ","
	}
	fmt.Fprintln(out, "]}")
}
