package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// runLines is the cache lines that each entry of call.runs fetches.
const runLines = 4

// runs returns how many entries of call.runs an iteration takes: a cache line for every two rows that it stores,
// so that two stages fetch as much as they transform. A routine that takes none has only the prefetchers.
func (g *graph) runs() int {
	if !g.fetches || !strings.HasPrefix(g.name, "avx2") {
		return 0
	}
	return (g.results + 2*runLines - 1) / (2 * runLines)
}

// fetchRuns returns what to write before each node of the body. The source's prefetches are evenly spread, because
// a core drops those that find all its misses in flight. The destination's are often not wanted, and so are skipped together.
func (l *loop) fetchRuns(runs reg.Register) map[int]func() {
	var pieces []func()
	at := l.GP64()
	for run := range l.graph.runs() {
		locate := func(side int) {
			l.MOVQ(operand.Mem{Base: runs, Disp: 16*run + 8*side}, at)
			l.ADDQ(l.field("ahead").Offset(side*aheadBytes+aheadBase), at)
		}
		for line := range runLines {
			pieces = append(pieces, func() {
				if line == 0 {
					locate(0)
				}
				l.PREFETCHT1(lineOf(at, line))
				if line < runLines-1 {
					return
				}
				skip := fmt.Sprint("no_destination", run)
				l.CMPQ(l.field("ahead").Offset(aheadBytes+aheadBase), operand.U8(0))
				l.JEQ(operand.LabelRef(skip))
				locate(1)
				for n := range runLines {
					l.PREFETCHNTA(lineOf(at, n)) // see withWritePrefetches
				}
				l.Label(skip)
			})
		}
	}
	before := map[int]func(){}
	for i, piece := range pieces {
		before[(2*i+1)*len(l.graph.nodes)/(2*len(pieces))] = piece
	}
	return before
}

// lineOf returns the end of a run's n-th cache line. A run that is not aligned shares its first line with the one before.
func lineOf(run reg.Register, n int) operand.Mem { return operand.Mem{Base: run, Disp: 64*n + 63} }

// withWritePrefetches replaces PREFETCHNTA by PREFETCHW, which Go's assembler lacks. That also takes
// a line from the cores that have read it, which the store would otherwise wait for. Haswell ignores it.
func withWritePrefetches(code []byte) []byte {
	registers := strings.Fields("AX CX DX BX SP BP SI DI R8 R9 R10 R11 R12 R13 R14 R15")
	standIn := regexp.MustCompile(`PREFETCHNTA +(\d+)\((\w+)\)`)
	return standIn.ReplaceAllFunc(code, func(instruction []byte) []byte {
		words := standIn.FindStringSubmatch(string(instruction))
		r := slices.Index(registers, words[2])
		return fmt.Appendf(nil, "LONG $%#x; BYTE $%#x; LONG $%s // PREFETCHW %[3]s(%s)", 0x8c0d0f40|r>>3, 0x20|r&7, words[1], words[2])
	})
}

// prefetch moves both prefetchers on in step with the vectors that the loop
// stores. Spread over the arithmetic like this, memory is busy all the time;
// a burst would stall on the few misses that a core can have in flight.
func (l *loop) prefetch(prefix string, count reg.Register) {
	vectors := 0
	for _, n := range l.graph.nodes {
		if n.op == opStore {
			vectors++
		}
	}
	every := 1 // short bodies share the cost
	for every*vectors < 12 {
		every *= 2
	}
	if every > 1 {
		l.TESTQ(operand.U32(every-1), count)
		l.JNZ(operand.LabelRef(prefix + "fetched1"))
	}
	next, end, left := l.GP64(), l.GP64(), l.GP64()
	for i := range 2 {
		ahead := l.field("ahead").Offset(i * aheadBytes)
		again, done := fmt.Sprint(prefix, "fetch", i), fmt.Sprint(prefix, "fetched", i)
		l.MOVQ(ahead.Offset(aheadPosition), next)
		l.CMPQ(next, ahead.Offset(aheadLen))
		l.JGE(operand.LabelRef(done))
		l.IMUL3Q(operand.U32(every*vectors), ahead.Offset(aheadRate), end)
		l.ADDQ(next, end)
		l.CMPQ(end, ahead.Offset(aheadLen))
		l.CMOVQGT(ahead.Offset(aheadLen), end)
		l.MOVQ(end, ahead.Offset(aheadPosition))
		l.SHRQ(operand.U8(16), next)
		l.SHRQ(operand.U8(16), end)
		l.SUBQ(end, next)
		l.JZ(operand.LabelRef(done))
		l.SHLQ(operand.U8(3), end)
		l.ADDQ(ahead.Offset(aheadRows), end)
		l.CMPQ(ahead.Offset(aheadSpan), operand.U8(1))
		l.JNE(operand.LabelRef(again + "run"))
		for _, label := range []string{again, again + "run"} { // single rows have a shorter loop
			l.Label(label)
			l.MOVQ(operand.Mem{Base: end, Index: next, Scale: 8}, l.offset)
			l.ADDQ(ahead.Offset(aheadBase), l.offset)
			if label != again {
				l.MOVQ(ahead.Offset(aheadSpan), left)
				l.Label(again + "row")
			}
			// A row that is not aligned shares its first line with the previous tile.
			for last := 63; last < 2*l.width; last += 64 {
				l.PREFETCHT1(operand.Mem{Base: l.offset, Disp: last})
			}
			if label != again {
				l.ADDQ(operand.U32(2*l.width), l.offset)
				l.DECQ(left)
				l.JNZ(operand.LabelRef(again + "row"))
			}
			l.INCQ(next)
			l.JNZ(operand.LabelRef(label))
			if label == again {
				l.JMP(operand.LabelRef(done))
			}
		}
		l.Label(done)
	}
}
