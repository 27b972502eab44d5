package poisson_test

import (
	"fmt"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/poisson"
)

func Example() {
	err := comm.Run(4, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{18, 12, 8}})
		if err != nil {
			return err
		}
		defer g.Close()
		solver, err := poisson.New[float64](g, poisson.Config{}) // periodic, in a box of side 2π
		if err != nil {
			return err
		}
		u, err := decomp.NewField[float64](g, decomp.X)
		if err != nil {
			return err
		}
		x := solver.Centres()[decomp.X]
		u.Fill(func(i, _, _ int) float64 { return math.Sin(3 * x[i]) })
		if err := solver.Solve(u, u); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Printf("u/f = %.6f\n", u.At(0, 0, 0)/math.Sin(3*x[0]))
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: u/f = -0.111111
}

// The steady temperature between a wall at 300 degrees and one where it rises by 10
// in a unit of length, on four uneven cells.
func ExampleSolver_SetWall() {
	err := comm.Run(1, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{4, 8, 8}})
		if err != nil {
			return err
		}
		defer g.Close()
		solver, err := poisson.New[float64](g, poisson.Config{
			Scheme:     poisson.SecondOrder,
			Boundaries: poisson.Boundaries{decomp.X: {poisson.Dirichlet, poisson.Neumann}},
			Stretch:    poisson.Stretch{Axis: decomp.X, Faces: []float64{0, 1, 2, 4, 8}},
		})
		if err != nil {
			return err
		}
		for side, value := range []float64{poisson.Low: 300, poisson.High: 10} {
			if err := solver.SetWall(decomp.X, poisson.Side(side), func(_, _, _ int) float64 { return value }); err != nil {
				return err
			}
		}
		u, err := decomp.NewField[float64](g, decomp.X)
		if err != nil {
			return err
		}
		if err := solver.Solve(u, u); err != nil {
			return err
		}
		fmt.Printf("%.1f at %.1f\n", u.Data()[:4], solver.Centres()[decomp.X])
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: [305.0 315.0 330.0 360.0] at [0.5 1.5 3.0 6.0]
}

func ExampleStretch_Position() {
	stretch := poisson.Stretch{Map: poisson.BothWalls, Beta: 0.25}
	for face := range 5 {
		fmt.Printf("%.3f ", stretch.Position(float64(face)/4, 2))
	}
	// Output: 0.000 0.212 1.000 1.788 2.000
}
