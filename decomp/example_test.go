package decomp_test

import (
	"fmt"
	"log"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
)

// Each of six ranks fills its part of a field by global index.
func Example() {
	err := comm.Run(6, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{17, 13, 11}, Procs: [2]int{2, 3}})
		if err != nil {
			return err
		}
		defer g.Close()
		u, err := decomp.NewField[float64](g, decomp.X)
		if err != nil {
			return err
		}
		u.Fill(func(i, j, k int) float64 { return float64(i + j + k) })
		if u.Box().Contains(16, 12, 5) {
			fmt.Println("rank", c.Rank(), "owns", u.Box(), "and has", u.At(16, 12, 5))
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: rank 4 owns [0:17, 6:13, 3:7] and has 33
}

// A layout needs no running ranks. This one lists what rank 0 sends, and to whom,
// in a transpose from X to Y.
func ExampleLayout_Owners() {
	l, err := decomp.NewLayout([3]int{16, 16, 2}, [2]int{}, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(l)
	for rank, part := range l.Owners(decomp.Y, l.Box(decomp.X, 0)) {
		fmt.Println(rank, part)
	}
	// Output:
	// 16x16x2 on 3x1
	// 0 [0:5, 0:5, 0:2]
	// 1 [5:10, 0:5, 0:2]
	// 2 [10:16, 0:5, 0:2]
}

// An array that the program already has, here with one ghost at each end of x,
// becomes a field with no copy.
func ExampleWrap() {
	err := comm.Run(1, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{3, 2, 1}})
		if err != nil {
			return err
		}
		defer g.Close()
		own := make([]float32, 5*2)
		u, err := decomp.Wrap(g, decomp.X, own, [3]int{1, 0, 0})
		if err != nil {
			return err
		}
		u.Fill(func(i, j, _ int) float32 { return float32(1 + i + 10*j) })
		fmt.Println(own, u.Strides())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 2 3 0 0 11 12 13 0] [1 5 10]
}
