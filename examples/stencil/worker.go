package main

import (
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
	g, err := decomp.New(workers, decomp.Config{Size: opts.Size, Procs: opts.Procs})
	if err != nil {
		return err
	}
	defer g.Close() // and with it the fields and the plan
	padded := decomp.FieldConfig{Ghosts: [3]int{depth, depth, depth}}
	u, err := decomp.NewFieldWith[float64](g, decomp.X, padded)
	if err != nil {
		return err
	}
	next, err := decomp.NewFieldWith[float64](g, decomp.X, padded)
	if err != nil {
		return err
	}
	ghosts, err := halo.New(u, halo.Config{Periodic: [3]bool{true, true, true}, Options: halo.Options{Method: opts.Method}})
	if err != nil {
		return err
	}
	if err := fetch(world, u); err != nil {
		return err
	}
	if err := ghosts.Do(u); err != nil {
		return err
	}

	boundary, interior := peel(u.Box())
	for range opts.Steps {
		for _, slice := range boundary {
			apply(next, u, slice)
		}
		request, err := ghosts.Start(next)
		if err != nil {
			return err
		}
		apply(next, u, interior) // while the boundary travels
		if err := request.Wait(); err != nil {
			return err
		}
		u, next = next, u
	}
	return deliver(world, u)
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
