package offload_test

import (
	"fmt"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/offload"
	"github.com/pencilfft/pencil/transpose"
)

// With shared fields, a proxy on the node does the whole of a transpose.
func ExampleRun() {
	err := offload.Run(offload.Config{Ranks: 4, Proxies: 1}, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{17, 13, 11}, Procs: [2]int{2, 2}, Space: decomp.Shared})
		if err != nil {
			return err
		}
		defer g.Close()
		xy, err := transpose.New[float64](g, decomp.X, decomp.Y, transpose.Config{Options: transpose.Options{Method: transpose.Offload}})
		if err != nil {
			return err
		}
		ux, err := decomp.NewField[float64](g, decomp.X)
		if err != nil {
			return err
		}
		uy, err := decomp.NewField[float64](g, decomp.Y)
		if err != nil {
			return err
		}
		ux.Fill(func(i, j, k int) float64 { return float64(10000*i + 100*j + k) })

		request, err := xy.Start(uy, ux)
		if err != nil {
			return err
		}
		// Compute here.
		if err := request.Wait(); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println(c.Size(), "ranks;", uy.At(1, 12, 3))
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: 4 ranks; 11203
}

func ExampleNewIalltoall() {
	err := offload.Run(offload.Config{Ranks: 3, Proxies: 1}, func(c *comm.Comm) error {
		plan, err := offload.NewIalltoall[int](c, 1)
		if err != nil {
			return err
		}
		defer plan.Close()
		for peer := range plan.Src() {
			plan.Src()[peer] = 10*c.Rank() + peer
		}
		if err := plan.Start(); err != nil {
			return err
		}
		// Compute here.
		if err := plan.Wait(); err != nil {
			return err
		}
		if c.Rank() == 1 {
			fmt.Println(plan.Dst())
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: [1 11 21]
}
