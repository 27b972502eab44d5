package bench_test

import (
	"fmt"
	"log"

	"github.com/pencilfft/pencil/bench"
	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
)

func ExampleTranspose() {
	err := comm.Run(2, func(c *comm.Comm) error {
		r, err := bench.Transpose(c, bench.Config{Grid: decomp.Config{Size: [3]int{32, 24, 16}}, Repeats: 5})
		if err == nil && c.Rank() == 0 {
			fmt.Println(r.Size, "on", r.Procs, "has error", r.Error) // r.MedianMS is the time
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 32x24x16 on 1x2 has error 0
}
