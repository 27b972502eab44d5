// Stencil diffuses heat in a periodic box with a 25-point stencil, which needs
// halos of depth 4. Rank 0 is a data server: it hands out the input and collects
// the result. The other ranks form the process grid, and exchange their boundary
// slices while they compute the interior.
//
//	go run ./examples/stencil --size 96x80x64 --ranks 5
//
// The checksum that it prints is the same for any ranks, grid, method and device.
package main

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/offload"
	"github.com/pencilfft/pencil/transpose"
)

type options struct {
	Size    decomp.Size      `default:"96x80x64" help:"Points along x, y and z."`
	Steps   uint             `default:"20" help:"Time steps."`
	Ranks   int              `default:"3" help:"Goroutine ranks, the data server included. A launcher's count wins."`
	Procs   decomp.Procs     `default:"auto" help:"Process grid of the other ranks, as ROWSxCOLUMNS."`
	Method  transpose.Method `default:"auto" help:"How halos travel: auto, alltoallv, pipelined, shm, rma or offload."`
	Device  string           `default:"cpu" enum:"cpu,gpu" help:"Where the workers compute: cpu or gpu."`
	Proxies int              `help:"Proxies on each node, for the offload method. They come on top of the ranks."`
}

func main() {
	var opts options
	kong.Parse(&opts, kong.Description("A 25-point stencil with a data server and overlapped halo exchanges."))
	err := offload.Run(offload.Config{Ranks: opts.Ranks, Proxies: opts.Proxies}, func(c *comm.Comm) error {
		start := time.Now()
		result, err := run(c, opts)
		if err != nil || c.Rank() != server {
			return err
		}
		fmt.Printf("%d steps of %v on 1+%d ranks in %v\n", opts.Steps, opts.Size, c.Size()-1, time.Since(start).Round(time.Millisecond))
		sum := sha256.New()
		err = binary.Write(sum, binary.LittleEndian, result)
		fmt.Printf("checksum %.8x\n", sum.Sum(nil))
		return err
	})
	if err != nil {
		comm.Fatal(err)
	}
}

// run returns the final array on the server, and nil on the workers.
func run(world *comm.Comm, opts options) ([]float64, error) {
	if world.Size() < 2 {
		return nil, errors.New("stencil: it needs at least two ranks, a data server and a worker; use --ranks 2 or mpirun -np 2")
	}
	role := min(world.Rank(), 1)
	peers, err := world.Split(role, 0)
	if err != nil {
		return nil, err
	}
	defer peers.Close()
	if world.Rank() == server {
		return serve(world, opts.Size)
	}
	return nil, work(world, peers, opts)
}
