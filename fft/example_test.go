package fft_test

import (
	"fmt"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
)

func Example() {
	err := comm.Run(4, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{16, 12, 10}})
		if err != nil {
			return err
		}
		defer g.Close()
		plan, err := fft.New[float64, complex128](g, fft.Config{Scale: fft.ScaleForward})
		if err != nil {
			return err
		}
		u, uh, err := plan.NewFields()
		if err != nil {
			return err
		}
		u.Fill(func(i, _, _ int) float64 { return 6 * math.Cos(2*math.Pi*3*float64(i)/16) })
		if err := plan.Forward(uh, u); err != nil {
			return err
		}
		if uh.Box().Contains(3, 0, 0) {
			fmt.Printf("%v modes; mode (3, 0, 0) is %.3f\n", plan.SpectralGrid().Size(), real(uh.At(3, 0, 0)))
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: [9 12 10] modes; mode (3, 0, 0) is 3.000
}

// A channel has walls in y, and takes its products on a mesh that is 3/2 as fine in x and z.
func ExampleConfig_channel() {
	err := comm.Run(1, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{12, 4, 6}})
		if err != nil {
			return err
		}
		defer g.Close()
		plan, err := fft.New[float32, complex64](g, fft.Config{
			Kinds: [3]fft.Kind{fft.Fourier, fft.DCT2, fft.Fourier},
			Modes: [3]int{8, 0, 4},
		})
		if err != nil {
			return err
		}
		fmt.Printf("%.0f\n", plan.Wavenumbers([3]float64{2 * math.Pi, math.Pi, 2 * math.Pi}))
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: [[0 1 2 3 4] [0 1 2 3] [0 1 2 -1]]
}
