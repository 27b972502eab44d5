package main

import (
	"math"
	"slices"
)

// An allocator maps a graph's nodes to vector registers. avo's own does not
// spill. This one evicts the value whose next use is farthest away, which is
// the best choice for straight-line code.
type allocator struct {
	holders []*node         // by register
	uses    map[*node][]int // the ids of the nodes that have yet to read each value
	spilled map[*node]int   // stack slots
	free    []int
	slots   int

	spill  func(register, slot int)
	reload func(n *node, slot, register int)
}

func newAllocator(g *graph) *allocator {
	a := &allocator{holders: make([]*node, g.registers-g.carried), uses: map[*node][]int{}, spilled: map[*node]int{}}
	for _, n := range g.nodes {
		for _, arg := range n.args {
			a.uses[arg] = append(a.uses[arg], n.id)
		}
	}
	return a
}

// arguments brings n's arguments into registers, and releases those that n is
// the last to read.
func (a *allocator) arguments(n *node) []int {
	registers := make([]int, len(n.args))
	for i, arg := range n.args {
		registers[i] = slices.Index(a.holders, arg)
		if registers[i] < 0 {
			registers[i] = a.vacate(n.args)
			a.reload(arg, a.spilled[arg], registers[i])
			a.holders[registers[i]] = arg
		}
	}
	for i, arg := range n.args {
		a.uses[arg] = a.uses[arg][1:]
		if len(a.uses[arg]) > 0 {
			continue
		}
		a.holders[registers[i]] = nil
		if slot, ok := a.spilled[arg]; ok {
			a.free = append(a.free, slot)
		}
	}
	return registers
}

// result picks n's register, one of preferred if it is free.
func (a *allocator) result(n *node, preferred ...int) int {
	i := slices.IndexFunc(preferred, func(r int) bool { return a.holders[r] == nil })
	var register int
	if i >= 0 {
		register = preferred[i]
	} else {
		register = a.vacate(n.args)
	}
	a.holders[register] = n
	return register
}

// vacate returns an empty register, evicting a value other than keep if it must.
func (a *allocator) vacate(keep []*node) int {
	if register := slices.Index(a.holders, nil); register >= 0 {
		return register
	}
	victim, farthest := 0, math.MinInt
	for register, n := range a.holders {
		next := a.uses[n][0]
		if n.reloadable() {
			next += len(a.holders) // costs no store, so it goes a little sooner
		}
		if next > farthest && !slices.Contains(keep, n) {
			victim, farthest = register, next
		}
	}
	n := a.holders[victim]
	if _, saved := a.spilled[n]; !saved && !n.reloadable() {
		a.spilled[n] = a.newSlot()
		a.spill(victim, a.spilled[n])
	}
	a.holders[victim] = nil
	return victim
}

func (a *allocator) newSlot() int {
	if last := len(a.free) - 1; last >= 0 {
		slot := a.free[last]
		a.free = a.free[:last]
		return slot
	}
	a.slots++
	return a.slots - 1
}

// stackSlots returns how many vectors the graph spills at once.
func stackSlots(g *graph) int {
	a := newAllocator(g)
	a.spill, a.reload = func(int, int) {}, func(*node, int, int) {}
	for _, n := range g.nodes {
		a.arguments(n)
		if n.yields() {
			a.result(n)
		}
	}
	return a.slots
}
