package kernel

import "unsafe"

// Across runs a program on lines that lie side by side, as lines along y and z
// do. A row of the tile is then a run of neighbouring numbers in the field. One
// goroutine may use it.
type Across struct {
	*tile
	sides [2]fieldRows
	trash int // the offset of trashRow
}

// fieldRows says where a side's elements lie.
type fieldRows struct {
	offsets []int // by element; for a second group, these again one row on
	fused   []int // in the order of the step that uses them
	absent  []int // the entries of fused that have no element
}

// across gives the tile memory for one, or for none.
func (p *Program) across(room int) *Across {
	a := &Across{tile: p.newTiles(room), trash: p.machine.offsetOf(trashRow)}
	for s := range a.sides {
		side := p.port(Side(s))
		rows := len(side.offsets) * len(side.offsets[0])
		a.sides[s] = fieldRows{offsets: make([]int, rows), fused: make([]int, len(side.fused))}
		for i, element := range side.fused {
			if element == noElement {
				a.sides[s].absent = append(a.sides[s].absent, i)
			}
		}
		if side.fused == nil {
			a.vectors += 2 * rows
		}
	}
	for line := range p.Lines() {
		at := place{line, 0}
		if p.halved() {
			at = place{line % p.machine.lanes(), line / p.machine.lanes()}
		} else if p.paired() {
			at = place{line / 2, line % 2}
		}
		a.places = append(a.places, place{p.machine.laneOf(at.lane), at.half})
	}
	return a
}

// laneOf returns the lane in which the i-th complex number of a row lands.
func (m Machine) laneOf(i int) int {
	if m.ISA == Portable {
		return i
	}
	perWord, half := 8/m.RealBytes, m.lanes()/2
	return i%half/perWord*2*perWord + i/half*perWord + i%perWord
}

// Offsets returns the table of where each element of the first line lies,
// relative to the address that Run is given. Call Commit after filling it.
func (a *Across) Offsets(s Side) []int { return a.sides[s].offsets[:len(a.port(s).offsets[0])] }

// Commit takes up a changed table of offsets.
func (a *Across) Commit(s Side) {
	rows, n := &a.sides[s], len(a.Offsets(s))
	for i, element := range a.port(s).fused {
		if element != noElement {
			rows.fused[i] = rows.offsets[element]
		}
	}
	for i := n; i < len(rows.offsets); i++ {
		rows.offsets[i] = rows.offsets[i-n] + a.RowBytes()
	}
}

// fusedRows returns the table of the step that loads from or stores to a field at an address. The rows
// that the field lacks lead to the tile's own zeros, or to its trash.
func (a *Across) fusedRows(s Side, field unsafe.Pointer) []int {
	rows, offset := &a.sides[s], int(uintptr(a.memory)-uintptr(field))
	if s == Destination {
		offset += a.trash
	}
	for _, i := range rows.absent {
		rows.fused[i] = offset
	}
	return rows.fused
}

// storesFused reports whether the last step stores to the field. Rows that are dropped must not be streamed.
func (a *Across) storesFused(stream bool) bool {
	return a.out.fused != nil && (!stream || a.sides[Destination].absent == nil)
}

// PrefetchTile has the next Run fetch a side of the tile at base.
func (a *Across) PrefetchTile(s Side, base uintptr) { a.Prefetch(s, base, a.sides[s].offsets, 1) }

// Run transforms the given number of lines, at most the program's Lines. It
// loads them all before it stores any. With stream, whole rows bypass the cache,
// and must start at multiples of 64 bytes.
func (a *Across) Run(dst, src unsafe.Pointer, lines int, stream bool) {
	whole, steps := lines == len(a.places), a.steps
	if whole && a.in.fused != nil {
		first := &steps[0]
		a.call.coefficients = first.coefficients
		a.run(first.load, a.memory, first.dst, src, a.fusedRows(Source, src), first.count)
		steps = steps[1:]
	} else {
		a.move(Source, src, lines, false)
	}
	var store routine
	if whole && a.storesFused(stream) {
		if store = steps[len(steps)-1].store; stream {
			store = steps[len(steps)-1].stream
		}
	}
	if store == nil {
		a.compute(steps)
		a.move(Destination, dst, lines, stream)
		return
	}
	a.compute(steps[:len(steps)-1])
	last := &steps[len(steps)-1]
	a.call.coefficients = last.coefficients
	a.run(store, dst, a.fusedRows(Destination, dst), a.memory, last.src, last.count)
}

// move copies a side between the field and the tile.
func (a *Across) move(s Side, field unsafe.Pointer, lines int, stream bool) {
	side, rowBytes := a.port(s), a.RowBytes()
	m := a.moverOf(side)
	bytes := lines * a.machine.RealBytes
	if !side.real {
		bytes *= 2
	}
	for group, inTile := range side.offsets {
		inField, n := a.sides[s].offsets[group*len(inTile):], len(inTile)
		left := min(max(bytes-group*rowBytes, 0), rowBytes)
		a.call.mask(left)
		switch {
		case s == Source && left < rowBytes:
			a.run(m.loadPart, a.memory, inTile, field, inField, n)
		case s == Source:
			a.run(m.load, a.memory, inTile, field, inField, n)
		case left == 0:
		case left < rowBytes:
			a.run(m.storePart, field, inField, a.memory, inTile, n)
		case stream:
			a.run(m.stream, field, inField, a.memory, inTile, n)
		default:
			a.run(m.store, field, inField, a.memory, inTile, n)
		}
	}
}
