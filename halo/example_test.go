package halo_test

import (
	"fmt"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/halo"
)

// Three ranks split a periodic z axis of six points.
func Example() {
	err := comm.Run(3, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{1, 1, 6}, Procs: [2]int{1, 3}})
		if err != nil {
			return err
		}
		defer g.Close()
		u, err := decomp.NewFieldWith[float64](g, decomp.X, decomp.FieldConfig{Ghosts: [3]int{0, 0, 3}})
		if err != nil {
			return err
		}
		ghosts, err := halo.New(u, halo.Config{Periodic: [3]bool{false, false, true}})
		if err != nil {
			return err
		}
		u.Fill(func(_, _, k int) float64 { return float64(k) })

		request, err := ghosts.Start(u)
		if err != nil {
			return err
		}
		// Work that needs no ghosts goes here.
		if err := request.Wait(); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println(u.Data(), u.At(0, 0, -1))
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: [3 4 5 0 1 2 3 4] 5
}
