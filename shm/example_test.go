package shm_test

import (
	"fmt"
	"log"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/shm"
)

// Rank 1 writes its own array and says so; rank 0 reads it where it lies.
func Example() {
	err := comm.Run(2, func(c *comm.Comm) error {
		values, err := shm.New[float64](c, 3)
		if err != nil {
			return err
		}
		defer values.Close()
		written, err := shm.NewSignal(c)
		if err != nil {
			return err
		}
		defer written.Close()

		if c.Rank() == 1 {
			copy(values.Local(), []float64{1, 2, 3})
			return written.Raise()
		}
		if err := written.Wait(1, 1); err != nil {
			return err
		}
		fmt.Println(values.Of(1))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [1 2 3]
}
