package main

// A target is an instruction set and a precision. The zero target is portable Go.
type target struct {
	name      string
	width     int // bytes in a vector
	realBytes int
	registers int
}

var targets = []target{
	{"avx2f64", 32, 8, 16},
	{"avx2f32", 32, 4, 16},
	{"avx512f64", 64, 8, 32},
	{"avx512f32", 64, 4, 32},
}

func (t target) lanes() int { return t.width / t.realBytes }

// streamsLines reports whether one streaming store fills a cache line. Narrower
// ones pay only in a plain copy: amid arithmetic or other lines' stores, they
// take up to twice as long as stores through the cache.
func (t target) streamsLines() bool { return t.width == 64 }

// A layout is how the rows that a routine loads or stores lie in memory.
type layout int

const (
	split       layout = iota // a tile's own: a vector of real parts, then one of imaginary parts
	interleaved               // complex numbers as a field holds them
	reals                     // two vectors of real numbers, brought into interleaved's lane order
	lines                     // one vector from each of several lines, moving on by a vector an iteration
)

// access says how one variant of an operation reaches memory.
type access struct {
	target
	from, to layout
	masked   bool // the field's side is a partial row
	stream   bool // stores bypass the cache
	fetches  bool // the routine takes entries of call.runs, if its target does
}

// hasColumns reports whether the routine repeats each iteration for call.columns tiles.
// Those that move whole rows to or from a field do.
func (a access) hasColumns() bool {
	return !a.masked && a.from != lines && a.to != lines && (a.from != split || a.to != split)
}

// A shuffle names a rearrangement of lanes. All but the last five act on
// each 128-bit block alone.
type shuffle int

const (
	low32 shuffle = iota
	high32
	low64
	high64
	even32
	odd32
	evenBlocks
	oddBlocks
	intoLaneOrder
	fromLaneOrder
	reverseLanes
)

func (g *graph) shuffled(s shuffle, args ...*node) *node {
	return g.emit(node{op: opShuffle, shuffle: s, args: args})
}

// maskFor returns the extra argument of a masked access, on the instruction
// set that keeps masks in vector registers.
func (g *graph) maskFor(l layout, part int) []*node {
	if !g.masked || l == split || g.width == 64 {
		return nil
	}
	return []*node{g.fetch(fetchKey{op: opMask, index: part})}
}

func (g *graph) loadVector(row, part int) *node {
	g.sources = max(g.sources, row+1)
	return g.emit(node{op: opLoad, index: row, part: part, args: g.maskFor(g.from, part)})
}

func (g *graph) storeVector(row, part int, n *node) {
	g.results = max(g.results, row+1)
	g.emit(node{op: opStore, index: row, part: part, args: append([]*node{n}, g.maskFor(g.to, part)...)})
}

// load reads the iteration's source row. Shuffles that stay inside 128-bit
// blocks are the cheap ones, so an interleaved row's numbers land in the lanes
// out of order; store puts them back.
func (g *graph) load(row int) pair {
	a, b := g.loadVector(row, 0), g.loadVector(row, 1)
	switch {
	case g.from == reals:
		a, b = g.shuffled(intoLaneOrder, a), g.shuffled(intoLaneOrder, b)
	case g.from == interleaved && g.realBytes == 8:
		a, b = g.shuffled(low64, a, b), g.shuffled(high64, a, b)
	case g.from == interleaved:
		a, b = g.shuffled(even32, a, b), g.shuffled(odd32, a, b)
	}
	return pair{value{a, 1}, value{b, 1}}
}

// store writes the iteration's result row.
func (g *graph) store(row int, z pair) {
	a, b := g.settle(z.re), g.settle(z.im)
	switch {
	case g.to == reals:
		a, b = g.shuffled(fromLaneOrder, a), g.shuffled(fromLaneOrder, b)
	case g.to == interleaved && g.realBytes == 8:
		a, b = g.shuffled(low64, a, b), g.shuffled(high64, a, b)
	case g.to == interleaved:
		a, b = g.shuffled(low32, a, b), g.shuffled(high32, a, b)
	}
	g.storeVector(row, 0, a)
	g.storeVector(row, 1, b)
}

func transposeBlock(g *graph) {
	g.transpose(func(i int) *node { return g.loadVector(i, 0) }, func(i int, v *node) { g.storeVector(i, 0, v) })
}

// transpose describes a square transpose of as many vectors as there are
// lanes: first inside each 128-bit block, then of the blocks.
func (g *graph) transpose(in func(i int) *node, out func(i int, v *node)) {
	perBlock := 16 / g.realBytes
	columns := make([][]*node, perBlock)
	for first := 0; first < g.lanes(); first += perBlock {
		var rows []*node
		for i := range perBlock {
			rows = append(rows, in(first+i))
		}
		if perBlock == 4 {
			rows = g.network(rows, low32, high32)
		}
		rows = g.network(rows, low64, high64)
		if perBlock == 4 {
			rows[1], rows[2] = rows[2], rows[1]
		}
		for c, v := range rows {
			columns[c] = append(columns[c], v)
		}
	}
	for c, blocks := range columns {
		for range len(blocks) / 2 {
			blocks = g.network(blocks, evenBlocks, oddBlocks)
		}
		for b, v := range blocks {
			out(b*perBlock+c, v)
		}
	}
}

// network shuffles neighbouring vectors in pairs, and returns all the first
// results and then all the second.
func (g *graph) network(vectors []*node, first, second shuffle) []*node {
	out := make([]*node, len(vectors))
	for i := range len(vectors) / 2 {
		out[i] = g.shuffled(first, vectors[2*i], vectors[2*i+1])
		out[len(out)/2+i] = g.shuffled(second, vectors[2*i], vectors[2*i+1])
	}
	return out
}
