package kernel

import (
	"unsafe"

	"github.com/pencilfft/pencil/internal/number"
)

// TileGroup runs several tiles of neighbouring lines at once. Memory serves a
// column of single cache lines several times slower than the same bytes in longer
// runs, so it moves each row for all the tiles before the next. The tiles' rows
// lie side by side, as the field's do. One goroutine may use it.
type TileGroup struct {
	*Across // the first tile, which can also run alone
	// Crowded says that the source's rows share too few of the cache's sets for a whole run's to
	// wait there. The prefetchers then fetch them shortly before their use. Set it before Commit.
	Crowded bool
	tiles   int
	scratch *Scratch // nil for a lone tile, which has memory of its own
	runs    runTable // empty unless the program's routines can fetch all its rows
	staging
}

// A Scratch is the memory of one thread's groups, which use it in turn.
type Scratch struct {
	memory unsafe.Pointer
	bytes  int
	user   *TileGroup
	_      [128]byte // keeps the threads' cache lines apart
}

// Bytes returns the size of the largest group.
func (s *Scratch) Bytes() int { return s.bytes }

// leadRows is how far ahead crowded rows are fetched.
const leadRows = 32

// groupPitch returns the rows' worth of memory from one row of a group to the next.
// An odd number spreads one tile's rows over all the cache's sets.
func groupPitch(tiles int) int { return tiles | 1 }

// GroupBytes returns the scratch of so many tiles, of which one alone takes tileBytes.
func (m Machine) GroupBytes(tileBytes, tiles int) int {
	if tiles == 1 {
		return tileBytes
	}
	return groupPitch(tiles) * (tileBytes + stagedRows*m.RowBytes())
}

// FetchesCheaply reports whether a group of at least RunTiles tiles prefetches at a fraction of a lone tile's cost.
func (p *Program) FetchesCheaply() bool {
	return p.Fused() && RunTiles*entriesOf(p.steps) >= max(len(p.in.offsets[0]), len(p.out.offsets[0]))
}

// RunTiles is how many tiles such a group has at least, and at best a multiple of.
const RunTiles = runBytes / cacheLine

// TileGroup returns so many tiles for lines that lie side by side. Only with streams may its Traffic ask for that.
func (p *Program) TileGroup(tiles int, streams bool, s *Scratch) *TileGroup {
	if tiles == 1 {
		return &TileGroup{Across: p.across(1), tiles: 1}
	}
	a := &TileGroup{Across: p.spread(groupPitch(tiles)).across(0), tiles: tiles, scratch: s}
	a.trash *= groupPitch(tiles)
	pitch := groupPitch(tiles) * p.RowBytes()
	if streams && a.out.fused != nil && a.steps[len(a.steps)-1].stream == nil && a.routines.streamRuns != nil {
		a.planStaging(pitch)
	}
	if bytes := a.bytes + len(a.stagingRows)*pitch; bytes > s.bytes {
		*s = Scratch{memory: alignedBytes(bytes), bytes: bytes}
	}
	if p.FetchesCheaply() {
		a.runs = newRunTable(tiles * entriesOf(a.steps))
	}
	return a
}

// Claim takes the scratch over from any other group. It must come before parameters are set or lines are run.
func (a *TileGroup) Claim() {
	if s := a.scratch; s != nil && s.user != a {
		s.user, a.memory = a, s.memory
		a.clearRow(a.machine.offsetOf(zeroRow))
		for i := range a.parameters { // a partial tile runs its unused lines too, which are given none
			for _, group := range a.parameters[i].offsets {
				a.clearRow(group[0])
			}
		}
	}
}

func (a *TileGroup) clearRow(offset int) {
	clear(unsafe.Slice((*byte)(unsafe.Add(a.memory, offset)), a.tiles*a.RowBytes()))
}

// Commit is as for [Across].
func (a *TileGroup) Commit(s Side) {
	a.Across.Commit(s)
	rows := a.sides[s].fused // in the order of their use, which puts a butterfly's crowded rows in one set
	if s == Destination {
		a.commitStaging()
	}
	if a.sides[s].absent != nil || a.Crowded && s == Source {
		rows = a.Offsets(s)
	}
	a.runs.lay(s, rows, a.tiles*a.RowBytes())
}

// spread returns the program with its rows so many times as far apart.
func (p *Program) spread(factor int) *Program {
	times := func(offsets []int) []int {
		out := make([]int, len(offsets))
		for i, offset := range offsets {
			out[i] = offset * factor
		}
		return out
	}
	spreadPort := func(from port) port {
		to := port{real: from.real, fused: from.fused}
		for _, group := range from.offsets {
			to.offsets = append(to.offsets, times(group))
		}
		return to
	}
	q := &Program{machine: p.machine, routines: p.routines, bytes: p.bytes * factor, in: spreadPort(p.in), out: spreadPort(p.out)}
	for _, s := range p.steps {
		s.src, s.dst = times(s.src), times(s.dst)
		q.steps = append(q.steps, s)
	}
	for _, v := range p.parameters {
		q.parameters = append(q.parameters, parameter{spreadPort(v.port), v.machine})
	}
	return q
}

// FetchesRuns reports whether RunAll has the program's cheap prefetches. Its Traffic then needs a Next for the source, or none.
func (a *TileGroup) FetchesRuns() bool { return len(a.runs) > 0 }

// Tiles returns how many tiles run at once.
func (a *TileGroup) Tiles() int { return a.tiles }

// Traffic says how a run of several tiles meets memory.
type Traffic struct {
	// Next, unless zero, is where the following run's lines start on each side, to be fetched ahead.
	Next [2]uintptr
	// Stream is as for [Across.Run].
	Stream bool
}

// RunAll is Run for as many lines as fill some of the tiles.
func (a *TileGroup) RunAll(dst, src unsafe.Pointer, tiles int, t Traffic) {
	a.call.columns = tiles
	middle := a.steps
	if a.FetchesRuns() && t.Next[Source] != 0 {
		a.call.fetchRuns(a.runs, t.Next)
		t.Next = [2]uintptr{}
	}
	if t.Next[Destination] != 0 {
		a.prefetch(Destination, t.Next[Destination], a.Offsets(Destination), a.tiles*len(a.out.offsets), tiles*a.vectors)
	}
	if a.load(src, t) {
		middle = middle[1:]
	}
	staged := t.Stream && a.batches != nil
	if staged || a.storesFused(t.Stream) {
		middle = middle[:len(middle)-1]
	}
	first := a.memory
	for tile := range tiles {
		a.memory = unsafe.Add(first, tile*a.RowBytes())
		a.compute(middle)
	}
	a.memory = first
	if c := &a.call; staged {
		c.srcStep, c.dstStep = a.RowBytes(), a.RowBytes()
		a.storeStaged(dst)
	} else {
		c.srcStep, c.dstStep = a.RowBytes(), len(a.out.offsets)*a.RowBytes()
		a.store(dst, t.Stream)
	}
	a.call.columns, a.call.runs = 1, nil
}

// load fills the tiles, and reports whether it has done the first step on the way.
func (a *TileGroup) load(src unsafe.Pointer, t Traffic) (fused bool) {
	c, groups := &a.call, len(a.in.offsets)
	c.srcStep, c.dstStep = groups*a.RowBytes(), a.RowBytes()
	s, inField := step{variants: variants{load: a.moverOf(&a.in).load}, count: len(a.in.offsets[0]), dst: a.in.offsets[0]}, a.Offsets(Source)
	if fused = a.in.fused != nil; fused {
		s, inField = a.steps[0], a.fusedRows(Source, src)
	}
	reads, writes, done := len(inField)/s.count, len(s.dst)/s.count, 0
	if t.Next[Source] != 0 && a.sides[Source].absent != nil {
		a.prefetch(Source, t.Next[Source], a.Offsets(Source), a.tiles, a.vectors*c.columns)
	} else if t.Next[Source] != 0 {
		lead := s.count
		if a.Crowded {
			lead = min(number.CeilDiv(leadRows, reads), s.count)
		}
		if done = s.count - lead; done > 0 {
			a.prefetch(Source, uintptr(src), inField[lead*reads:], c.columns*groups, 2*done*writes*c.columns)
			c.coefficients = s.coefficients
			a.run(s.load, a.memory, s.dst, src, inField, done)
		}
		a.prefetch(Source, t.Next[Source], inField[:lead*reads], a.tiles*groups, (a.vectors-2*done*writes)*c.columns)
	}
	c.coefficients = s.coefficientsOf(done)
	a.run(s.load, a.memory, s.dst[done*writes:], src, inField[done*reads:], s.count-done)
	if groups > 1 {
		a.run(s.load, a.memory, a.in.offsets[1], src, a.sides[Source].offsets[s.count:], s.count)
	}
	return fused
}

// store empties the tiles, through the last step if that can write to a field.
func (a *TileGroup) store(dst unsafe.Pointer, stream bool) {
	c, rows := &a.call, &a.sides[Destination]
	if !a.storesFused(stream) {
		store := a.moverOf(&a.out).store
		if stream {
			store = a.moverOf(&a.out).stream
		}
		for group, inTile := range a.out.offsets {
			a.run(store, dst, rows.offsets[group*len(inTile):], a.memory, inTile, len(inTile))
		}
		return
	}
	last := &a.steps[len(a.steps)-1]
	store := last.store
	if stream && last.stream != nil {
		store = last.stream
	}
	c.coefficients = last.coefficients
	a.run(store, dst, a.fusedRows(Destination, dst), a.memory, last.src, last.count)
}
