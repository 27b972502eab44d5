package transpose

import (
	"time"

	"github.com/pencilfft/pencil/internal/exchange"
)

// A Method is a way to move data between ranks. It has String, MarshalText and
// UnmarshalText methods, which use the names below in lower case.
//
// A method that is asked for by name runs or fails. Only Auto falls back.
type Method = exchange.Method

const (
	// Auto is Shm, or Alltoallv where ranks share no node, or shared memory is short.
	// With EqualBlocks it is Alltoallv, and with Chunks above 1 it is Pipelined.
	Auto Method = exchange.Auto
	// Alltoallv makes one non-blocking all-to-all in each row or column of the process grid.
	Alltoallv Method = exchange.Alltoallv
	// Pipelined cuts each block into chunks and sends each when it is ready, so that
	// packing, the wire, unpacking and a transform's passes run at once.
	Pipelined Method = exchange.Pipelined
	// Shm copies blocks inside a node through shared memory: once if the ranks are
	// goroutines or either field is [decomp.Shared], and otherwise twice. Between
	// nodes it sends one message for each ordered pair.
	Shm Method = exchange.Shm
	// RMA has each rank fetch its blocks with one-sided gets.
	RMA Method = exchange.RMA
	// Offload hands the exchange to proxies. See package offload.
	Offload Method = exchange.Offload
)

// Options say how data moves. The zero value suits most programs. All ranks must give the same.
type Options struct {
	Method Method
	// Chunks is the number of parts, at most 1024, into which Pipelined cuts each
	// block along z. Zero chooses up to 8 by the blocks' size.
	Chunks int
	// EqualBlocks has Alltoallv pad all blocks to one size and call MPI_Ialltoall,
	// for MPIs that offload that call.
	EqualBlocks bool
	// NoBackground turns off the goroutine that moves data between Start and Wait.
	// Data then moves only while the rank waits or tests, for this or any other request.
	NoBackground bool
}

// String formats the options as in "method=pipelined chunks=8".
func (o Options) String() string { return exchange.Options(o).String() }

// Counters are one rank's totals over a plan's life. Pack, Wire and Unpack add up
// to the time from the start of each exchange to its end. In a transform, whose
// passes do the copying, Wire is the time that the passes waited and the others are zero.
type Counters struct {
	// Exchanges is the number that have ended.
	Exchanges int64
	// Messages and Bytes are what this rank sent, not counting copies through
	// shared memory. Under Shm, a message counts for the rank that led it.
	Messages, Bytes int64
	// Pack is the time spent copying data for other ranks, Wire the time spent on
	// messages or waiting for other ranks, and Unpack the time spent filling the destination.
	Pack, Wire, Unpack time.Duration
}
