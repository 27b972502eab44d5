package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// callFields are the words of kernel's call struct, in order.
var callFields = []string{"src", "dst", "srcRows", "dstRows", "coefficients", "count", "columns", "srcStep", "dstStep", "maskBits", "maskWords", "runs", "ahead"}

// The words of a prefetcher, two of which end the call struct.
const (
	aheadBase = 8 * iota
	aheadRows
	aheadLen
	aheadPosition
	aheadRate
	aheadSpan
	aheadBytes
)

// writeLayoutChecks makes the package fail to compile if the structs that the
// assembly reads change shape.
func writeLayoutChecks(w io.Writer) {
	fmt.Fprint(w, "// The assembly relies on these offsets.\nvar (\n")
	for i, name := range callFields {
		fmt.Fprintf(w, "_ [%d]byte = [unsafe.Offsetof(call{}.%s)]byte{}\n", 8*i, name)
	}
	fmt.Fprintf(w, "_ [%d]byte = [unsafe.Sizeof(prefetcher{})]byte{}\n)\n\n", aheadBytes)
}

// A side is the rows that a loop loads, or those that it stores.
type side struct {
	base, table reg.Register
}

// A loop writes a routine: a graph's nodes, repeated call.count times.
type loop struct {
	*assembler
	graph *graph

	call, coefficients, stack, offset reg.Register
	src, dst                          side
	offsetOf                          operand.Mem // the table entry that offset holds
}

func (l *loop) field(name string) operand.Mem {
	return operand.Mem{Base: l.call, Disp: 8 * slices.Index(callFields, name)}
}

func (l *loop) loadField(name string) reg.Register {
	r := l.GP64()
	l.MOVQ(l.field(name), r)
	return r
}

func (l *loop) write() {
	g := l.graph
	l.call, l.offset = l.Load(l.Param("c"), l.GP64()), l.GP64()
	l.src = side{l.loadField("src"), l.loadField("srcRows")}
	l.dst = side{l.loadField("dst"), l.loadField("dstRows")}
	count := l.loadField("count")
	if g.coefficients > 0 {
		l.coefficients = l.loadField("coefficients")
	}
	if slots := stackSlots(g); slots > 0 {
		// Go aligns frames to 8 bytes, and a spill across two cache lines is slow.
		l.stack = l.GP64()
		l.LEAQ(l.AllocLocal((slots+1)*l.width).Offset(l.width-1), l.stack)
		l.ANDQ(operand.I8(-l.width), l.stack)
	}
	if g.masked && l.width == 64 {
		l.KMOVW(l.field("maskBits"), reg.K1)
		l.KMOVW(l.field("maskBits").Offset(2), reg.K2)
	}
	for part := range g.carried {
		l.VBROADCASTSS(l.number(0), l.carrier(part))
	}

	if g.hasColumns() && g.results == 1 { // so short that counting columns would slow a lone tile
		l.CMPQ(l.field("columns"), operand.U8(1))
		l.JNE(operand.LabelRef("columns"))
		l.iterate("lone_", count, false, nil)
		l.Label("columns")
	}
	if g.runs() > 0 {
		runs := l.loadField("runs")
		l.TESTQ(runs, runs)
		l.JZ(operand.LabelRef("no_runs"))
		l.iterate("runs_", count, g.hasColumns(), runs)
		l.Label("no_runs")
	}
	l.iterate("", count, g.hasColumns(), nil)
}

// iterate writes the loop and the return, with a prefix to their labels. It fetches runs, if
// given their register, and else moves the prefetchers on.
func (l *loop) iterate(prefix string, count reg.Register, columns bool, runs reg.Register) {
	g := l.graph
	var column reg.Register
	if columns {
		column = l.loadField("columns")
		l.IMULQ(column, count)
	}
	l.offsetOf = operand.Mem{}
	l.Label(prefix + "iteration")
	if runs == nil {
		l.prefetch(prefix, count)
		l.body(nil)
	} else {
		l.body(l.fetchRuns(runs))
		l.ADDQ(operand.U32(16*g.runs()), runs)
	}
	if columns {
		l.ADDQ(l.field("srcStep"), l.src.base)
		l.ADDQ(l.field("dstStep"), l.dst.base)
		l.DECQ(column)
		l.JNZ(operand.LabelRef(prefix + "next"))
		l.MOVQ(l.field("columns"), column)
		l.MOVQ(l.field("src"), l.src.base)
		l.MOVQ(l.field("dst"), l.dst.base)
	}
	l.advance(l.src, g.from, g.sources)
	l.advance(l.dst, g.to, g.results)
	if g.coefficients > 0 {
		l.ADDQ(operand.U32(g.coefficients*l.realBytes), l.coefficients)
	}
	l.Label(prefix + "next")
	l.DECQ(count)
	l.JNZ(operand.LabelRef(prefix + "iteration"))
	if runs != nil {
		l.MOVQ(runs, l.field("runs"))
	}
	l.VZEROUPPER()
	l.RET()
}

func (l *loop) advance(s side, how layout, rows int) {
	if how == lines {
		l.ADDQ(operand.U32(l.width), s.base)
	} else {
		l.ADDQ(operand.U32(8*rows), s.table)
	}
}

// address returns where a vector of one of the iteration's rows lies.
func (l *loop) address(s side, n *node) operand.Mem {
	if entry := (operand.Mem{Base: s.table, Disp: 8 * n.index}); entry != l.offsetOf {
		l.MOVQ(entry, l.offset)
		l.offsetOf = entry
	}
	return operand.Mem{Base: s.base, Index: l.offset, Scale: 1, Disp: n.part * l.width}
}
