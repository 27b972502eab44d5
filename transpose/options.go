package transpose

import "github.com/pencilfft/pencil/internal/exchange"

// A Method is a way to move data between ranks. It has String, MarshalText and
// UnmarshalText methods, which use the names below in lower case.
//
// A method that is asked for by name runs or fails. Only Auto falls back.
type Method = exchange.Method

const (
	// Auto is Shm, or Alltoallv where ranks share no node, or shared memory is short.
	// With EqualBlocks it is Alltoallv, and with Chunks above 1 it is Pipelined.
	// In device memory it falls back to Pipelined.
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

// Options say how data moves, here and in every package that moves any. The zero
// value suits most programs. All ranks must give the same. The fields are:
//
//   - Method, a [Method].
//   - Chunks, the number of parts, at most 1024, into which Pipelined cuts each
//     block along z. Zero chooses up to 8 by the blocks' size.
//   - EqualBlocks, which has Alltoallv pad all blocks to one size and call
//     MPI_Ialltoall, for MPIs that offload that call.
//   - NoBackground, which turns off the goroutine that moves data between Start and
//     Wait. Data then moves only while the rank waits or tests, for any request.
//
// The String method formats them as in "method=pipelined chunks=8".
type Options = exchange.Options

// Counters are one rank's totals over a plan's life. The fields are:
//
//   - Exchanges, the number that have ended.
//   - Messages and Bytes, which this rank sent, not counting copies through shared
//     memory. Under Shm, a message counts for the rank that led it.
//   - Pack, Wire and Unpack, the time spent copying data for other ranks, on messages
//     or waiting for other ranks, and filling the destination. They add up to the
//     time from the start of each exchange to its end. In a transform, whose passes
//     do the copying, Wire is the time that the passes waited and the others are zero.
type Counters = exchange.Counters
