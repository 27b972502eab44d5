package navier_test

import (
	"fmt"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/navier"
)

// Ten steps of the Taylor-Green vortex in a periodic box.
func Example() {
	err := comm.Run(2, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{32, 32, 32}})
		if err != nil {
			return err
		}
		defer g.Close()
		s, err := navier.New[float64](g, navier.Config{Viscosity: 1. / 1600, TimeStep: 0.01})
		if err != nil {
			return err
		}
		u, x := s.Velocity(), s.Nodes()[0]
		u[0].Fill(func(i, j, k int) float64 { return math.Sin(x[i]) * math.Cos(x[j]) * math.Cos(x[k]) })
		u[1].Fill(func(i, j, k int) float64 { return -math.Cos(x[i]) * math.Sin(x[j]) * math.Cos(x[k]) })
		for range 10 {
			if err := s.Step(); err != nil {
				return err
			}
		}
		d, err := s.Diagnostics()
		if c.Rank() == 0 {
			fmt.Printf("t = %.1f, energy = %.10f\n", s.Time(), d.Energy)
		}
		return err
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: t = 0.1, energy = 0.1249531175
}
