package main

import (
	"cmp"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/halo"
)

const (
	depth = 4
	rate  = 0.05 // diffusivity times time step, over spacing squared
)

// weights is an Euler step with the eighth-order Laplacian, by distance from the centre.
var weights = [depth + 1]float64{1 - 3*rate*205/72, rate * 8 / 5, -rate / 5, rate * 8 / 315, -rate / 560}

// work runs on the workers, whose own communicator carries the grid.
func work(world, workers *comm.Comm, opts options) error {
	space, advance := decomp.Heap, advanceOnHost
	if opts.Device == "gpu" {
		space, advance = decomp.Device, advanceOnDevice
	}
	g, err := decomp.New(workers, decomp.Config{Size: opts.Size, Procs: opts.Procs, Space: space})
	if err != nil {
		return err
	}
	defer g.Close() // and with it the fields and the plan
	var fields [3]*decomp.Field[float64]
	for n, space := range []decomp.Space{decomp.Heap, space, space} {
		fields[n], err = decomp.NewFieldWith[float64](g, decomp.X, decomp.FieldConfig{Ghosts: [3]int{depth, depth, depth}, Space: space})
		if err != nil {
			return err
		}
	}
	host, u, next := fields[0], fields[1], fields[2]
	ghosts, err := halo.New(u, halo.Config{Periodic: [3]bool{true, true, true}, Options: halo.Options{Method: opts.Method}})
	if err != nil {
		return err
	}
	if err := cmp.Or(fetch(world, host), decomp.Copy(u, host), ghosts.Do(u)); err != nil {
		return err
	}
	if u, err = advance(u, next, ghosts, opts.Steps); err != nil {
		return err
	}
	if err := decomp.Copy(host, u); err != nil {
		return err
	}
	return deliver(world, host)
}

// advanceOnHost takes some steps from u, and returns whichever field holds the result.
func advanceOnHost(u, next *decomp.Field[float64], ghosts *halo.Plan[float64], steps uint) (*decomp.Field[float64], error) {
	boundary, interior := peel(u.Box())
	for range steps {
		for _, slice := range boundary {
			apply(next, u, slice)
		}
		request, err := ghosts.Start(next)
		if err != nil {
			return nil, err
		}
		apply(next, u, interior) // while the boundary travels
		if err := request.Wait(); err != nil {
			return nil, err
		}
		u, next = next, u
	}
	return u, nil
}

// peel splits a box into the six slices that fill ghosts, and the rest.
func peel(box decomp.Box) (boundary []decomp.Box, interior decomp.Box) {
	for axis := 2; axis >= 0; axis-- {
		low, high := box, box
		box.Lo[axis] = min(box.Lo[axis]+depth, box.Hi[axis])
		box.Hi[axis] = max(box.Hi[axis]-depth, box.Lo[axis])
		low.Hi[axis], high.Lo[axis] = box.Lo[axis], box.Hi[axis]
		boundary = append(boundary, low, high)
	}
	return boundary, box
}

// apply advances the points of a box by one step.
func apply(dst, src *decomp.Field[float64], box decomp.Box) {
	to, u, stride := dst.Data(), src.Data(), src.Strides()
	for k := box.Lo[2]; k < box.Hi[2]; k++ {
		for j := box.Lo[1]; j < box.Hi[1]; j++ {
			for n, end := src.Index(box.Lo[0], j, k), src.Index(box.Hi[0], j, k); n < end; n++ {
				// The conversions forbid fused multiply-adds, so every processor gives the same bits.
				sum := float64(weights[0] * u[n])
				for d := 1; d <= depth; d++ {
					y, z := d*stride[1], d*stride[2]
					sum += float64(weights[d] * (u[n-d] + u[n+d] + u[n-y] + u[n+y] + u[n-z] + u[n+z]))
				}
				to[n] = sum
			}
		}
	}
}
