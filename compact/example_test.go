package compact_test

import (
	"fmt"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
)

// The derivative of sin y between free-slip walls at 0 and π.
func Example() {
	err := comm.Run(2, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{8, 33, 8}})
		if err != nil {
			return err
		}
		defer g.Close()
		walls := [2]compact.Boundary{compact.FreeSlip, compact.FreeSlip}
		ddy, err := compact.New[float64](g, decomp.Y, compact.Config{Length: math.Pi, Ends: walls, Odd: true})
		if err != nil {
			return err
		}
		f, err := decomp.NewField[float64](g, decomp.Y)
		if err != nil {
			return err
		}
		f.Fill(func(_, j, _ int) float64 { return math.Sin(float64(j) * math.Pi / 32) })
		if err := ddy.Apply(f, f); err != nil {
			return err
		}
		if f.Box().Contains(0, 8, 0) {
			fmt.Printf("cos(π/4) = %.8f\n", f.At(0, 8, 0))
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: cos(π/4) = 0.70710678
}
