package main

import (
	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
)

const (
	server = 0 // its rank
	tag    = 0
)

// initial is the input: rough, so that a misplaced value changes the result.
func initial(i, j, k int) float64 { return float64((7*i*i + 13*j*j + 29*k*k + i*j*k) % 101) }

// serve sends each worker the box that it asks for, and assembles what comes back.
func serve(world *comm.Comm, size [3]int) ([]float64, error) {
	boxes := make([]decomp.Box, world.Size())
	for worker := 1; worker < world.Size(); worker++ {
		var corners [6]int
		if _, err := comm.Recv(world, corners[:], worker, tag); err != nil {
			return nil, err
		}
		boxes[worker] = decomp.Box{Lo: [3]int(corners[:3]), Hi: [3]int(corners[3:])}
		if err := comm.Send(world, pack(boxes[worker], initial), worker, tag); err != nil {
			return nil, err
		}
	}

	result := make([]float64, size[0]*size[1]*size[2])
	store := func(i, j, k int, value float64) { result[i+size[0]*(j+size[1]*k)] = value }
	for worker := 1; worker < world.Size(); worker++ {
		if err := receive(world, worker, boxes[worker], store); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// fetch is the worker's side: it fills u from the server.
func fetch(world *comm.Comm, u *decomp.Field[float64]) error {
	box := u.Box()
	if err := comm.Send(world, append(box.Lo[:], box.Hi[:]...), server, tag); err != nil {
		return err
	}
	return receive(world, server, box, u.Set)
}

// deliver gives u back to the server.
func deliver(world *comm.Comm, u *decomp.Field[float64]) error {
	return comm.Send(world, pack(u.Box(), u.At), server, tag)
}

func pack(box decomp.Box, load func(i, j, k int) float64) []float64 {
	values := make([]float64, box.Len())
	each(box, func(n, i, j, k int) { values[n] = load(i, j, k) })
	return values
}

func receive(world *comm.Comm, from int, box decomp.Box, store func(i, j, k int, value float64)) error {
	values := make([]float64, box.Len())
	_, err := comm.Recv(world, values, from, tag)
	each(box, func(n, i, j, k int) { store(i, j, k, values[n]) })
	return err
}

// each visits and numbers the points of a box, with x fastest.
func each(box decomp.Box, visit func(n, i, j, k int)) {
	n := 0
	for k := box.Lo[2]; k < box.Hi[2]; k++ {
		for j := box.Lo[1]; j < box.Hi[1]; j++ {
			for i := box.Lo[0]; i < box.Hi[0]; i++ {
				visit(n, i, j, k)
				n++
			}
		}
	}
}
