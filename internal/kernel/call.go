package kernel

import "unsafe"

// A call holds a routine's arguments. A row lies at src or dst plus its entry
// in the matching table; each iteration consumes some entries and coefficients.
type call struct {
	src, dst         unsafe.Pointer
	srcRows, dstRows *int
	coefficients     unsafe.Pointer
	count            int // iterations, at least one
	// A routine that moves whole rows to or from a field repeats each iteration for so
	// many tiles, at least one, whose rows are so many bytes apart.
	columns, srcStep, dstStep int
	maskBits                  uint64 // of a partial row: a bit for each 32-bit word that exists
	maskWords                 *int32 // the same, with a word for each bit
	// runs, unless nil, is the next entry of a [runTable]. The routines that take entries then leave the prefetchers alone.
	runs  *[2]int
	ahead [2]prefetcher
}

// A prefetcher walks through a table of runs while routines compute. It counts
// in 65536ths of a run.
type prefetcher struct {
	base     uintptr // never dereferenced, so it may lie past the end of an array
	rows     *int
	len      int
	position int //nolint:unused // the assembly's
	rate     int // for each vector that a routine stores
	span     int // rows in a run
}

// maskWindow is 16 set words and then 16 clear ones, to be cut where a mask needs.
var maskWindow = [32]int32{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}

// mask makes the routines for partial rows touch only the first bytes of each.
func (c *call) mask(bytes int) {
	words := bytes / 4
	c.maskBits = 1<<words - 1
	c.maskWords = &maskWindow[max(16-words, 0)]
}

type routine func(*call)

// variants are one operation's routines. All but tile may be nil.
type variants struct {
	tile   routine
	load   routine // reads a field's interleaved numbers
	store  routine // writes them
	stream routine // writes them past the cache; rows must be aligned
	runs   int     // entries of a [runTable] that each iteration takes
}

// A mover copies between a tile and one layout of a field.
type mover struct {
	load, loadPart, store, storePart, stream routine
}

// routines is everything that one Machine runs.
type routines struct {
	operations  map[string]variants
	streamRuns  routine // copies runs of call.columns rows past the cache; nil if the machine cannot
	interleaved mover   // rows of complex numbers, or of real ones taken two at a time
	reals       mover   // rows of two real vectors
	lines       mover   // square blocks, transposed
}
