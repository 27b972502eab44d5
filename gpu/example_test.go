package gpu_test

import (
	"fmt"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/gpu"
)

// Four ranks hold 1, 2, 3 and 4 on the device, and each prints their sum.
func ExampleAllreduce() {
	err := comm.Run(4, func(c *comm.Comm) error {
		d, err := gpu.Open(c, gpu.Config{})
		if err != nil {
			return err
		}
		defer d.Close()
		b, err := gpu.NewBuffer[float64](d, 1)
		if err != nil {
			return err
		}
		defer b.Close()
		value := []float64{float64(c.Rank() + 1)}
		if err := b.Upload(value); err != nil {
			return err
		}
		if err := gpu.Allreduce(d, b, b, comm.Sum); err != nil {
			return err
		}
		err = b.Download(value)
		fmt.Println(value[0])
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
}

// A kernel of one's own squares a field.
func ExampleKernel_Launch() {
	const source = `
extern "C" __global__ void square(double *u, long long n) {
	long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) u[i] *= u[i];
}`
	err := comm.Run(1, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{64, 64, 64}, Space: decomp.Device})
		if err != nil {
			return err
		}
		defer g.Close()
		u, err := decomp.NewField[float64](g, decomp.X)
		if err != nil {
			return err
		}
		u.Fill(func(i, _, _ int) float64 { return float64(i) })

		d, err := gpu.Open(c, gpu.Config{})
		if err != nil {
			return err
		}
		defer d.Close()
		square, err := d.Compile(source, "square")
		if err != nil {
			return err
		}
		b := u.Buffer()
		return square.Launch(d.Stream(), gpu.Shape{Threads: [3]int{b.Len(), 1, 1}}, b, b.Len())
	})
	if err != nil {
		fmt.Println(err)
	}
}
