package main

import (
	"cmp"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/gpu"
	"github.com/pencilfft/pencil/halo"
)

// source is apply, with a thread for each point. __dmul_rn forbids fused multiply-adds.
const source = `
struct Triple { long long x, y, z; };

extern "C" __global__ void apply(double *to, const double *u, const double *weights, int depth,
                                 long long first, Triple size, Triple stride) {
	const long long i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y, k = blockIdx.z;
	if (i >= size.x || j >= size.y) return;
	const long long n = first + i + j * stride.y + k * stride.z;
	double sum = __dmul_rn(weights[0], u[n]);
	for (int d = 1; d <= depth; d++) {
		const long long y = d * stride.y, z = d * stride.z;
		sum += __dmul_rn(weights[d], u[n - d] + u[n + d] + u[n - y] + u[n + y] + u[n - z] + u[n + z]);
	}
	to[n] = sum;
}`

// A card computes the boundary and its halos on the rank's current stream, and the interior on a second.
type card struct {
	kernel        *gpu.Kernel
	weights       gpu.Buffer[float64]
	first, second *gpu.Stream
	event         *gpu.Event
}

// advanceOnDevice is advanceOnHost for fields on a GPU.
func advanceOnDevice(u, next *decomp.Field[float64], ghosts *halo.Plan[float64], steps uint) (*decomp.Field[float64], error) {
	d, err := gpu.Open(u.Grid().Comm(), gpu.Config{})
	if err != nil {
		return nil, err
	}
	defer d.Close()
	c := card{first: d.Stream()}
	var errs [4]error
	c.kernel, errs[0] = d.Compile(source, "apply")
	c.weights, errs[1] = gpu.NewBuffer[float64](d, len(weights))
	c.second, errs[2] = d.NewStream()
	c.event, errs[3] = d.NewEvent()
	defer c.weights.Close()
	defer c.second.Close()
	defer c.event.Close()
	err = cmp.Or(cmp.Or(errs[:]...), c.weights.Upload(weights[:]))
	for ; steps > 0 && err == nil; steps-- {
		err = c.step(next, u, ghosts)
		u, next = next, u
	}
	return u, err
}

func (c *card) step(next, u *decomp.Field[float64], ghosts *halo.Plan[float64]) error {
	boundary, interior := peel(u.Box())
	err := c.order(c.first, c.second)
	for _, slice := range boundary {
		err = cmp.Or(err, c.apply(c.first, next, u, slice))
	}
	if err := cmp.Or(err, c.apply(c.second, next, u, interior)); err != nil {
		return err
	}
	return cmp.Or(ghosts.Do(next), c.order(c.second, c.first))
}

// order puts later work on one stream behind what another has now.
func (c *card) order(before, after *gpu.Stream) error {
	return cmp.Or(before.Record(c.event), after.Wait(c.event))
}

func (c *card) apply(s *gpu.Stream, dst, src *decomp.Field[float64], box decomp.Box) error {
	return c.kernel.Launch(s, gpu.Shape{Threads: box.Size(), Block: [3]int{32, 8}},
		dst.Buffer(), src.Buffer(), c.weights, int32(depth), src.Index(box.Lo[0], box.Lo[1], box.Lo[2]), box.Size(), src.Strides())
}
