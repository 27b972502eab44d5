package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

// An assembler writes one target's file.
type assembler struct {
	*build.Context
	target
	constants map[string]operand.Mem
}

// A routineSet says which routines a target has, and has x86's or NEON's back end write each.
type routineSet struct {
	target
	write       func(name string, g *graph)
	writeStream func(name string) // nil if the target has no streaming stores
	stubs       bytes.Buffer
	runs        int // of the last routine
}

// list writes all the routines, and their Go declarations to tables.
func (a *routineSet) list(tables io.Writer) {
	t := a.target
	fmt.Fprintf(tables, "func %s() *routines {\nreturn &routines{\noperations: map[string]variants{\n", t.name)
	for _, op := range catalog() {
		fmt.Fprintf(tables, "%q: {tile: %s", op.name, a.routine(op.name, op.body, access{fetches: op.fetches}))
		if op.loads {
			fmt.Fprintf(tables, ", load: %s", a.routine(op.name+"Load", op.body, access{from: interleaved, fetches: op.fetches}))
		}
		if op.stores {
			fmt.Fprintf(tables, ", store: %s", a.routine(op.name+"Store", op.body, access{to: interleaved, fetches: op.fetches}))
		}
		if op.stores && t.streamsLines() {
			fmt.Fprintf(tables, ", stream: %s", a.routine(op.name+"Stream", op.body, access{to: interleaved, stream: true}))
		}
		fmt.Fprint(tables, a.endEntry())
	}
	if slices.Contains(targets, t) {
		fmt.Fprint(tables, a.contiguousOperations())
	}
	fmt.Fprint(tables, "},\n")
	if a.writeStream != nil {
		name := a.declare("streamRuns")
		a.writeStream(name)
		fmt.Fprintf(tables, "streamRuns: %s,\n", name)
	}
	a.mover(tables, "interleaved", copyRow, interleaved)
	a.mover(tables, "reals", copyRow, reals)
	a.mover(tables, "lines", transposeBlock, lines)
	fmt.Fprintf(tables, "}\n}\n\n%s", &a.stubs)
}

// assemble returns t's assembly, and writes its Go declarations to tables.
func assemble(t target, tables io.Writer) ([]byte, error) {
	a := &assembler{Context: build.NewContext(), target: t, constants: map[string]operand.Mem{}}
	(&routineSet{target: t, write: a.function, writeStream: a.streamRuns}).list(tables)
	file, err := a.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	code, err := printer.NewGoAsm(printer.Config{}).Print(file)
	_, body, _ := bytes.Cut(code, []byte("\n\n")) // avo's own first line gives way to ours
	return append([]byte(header+assemblyOnly), withWritePrefetches(body)...), err
}

// mover writes the routines that copy between a tile and a field's layout.
func (a *routineSet) mover(tables io.Writer, name string, body func(*graph), l layout) {
	fmt.Fprintf(tables, "%s: mover{\nload: %s,\nloadPart: %s,\nstore: %s,\nstorePart: %s,\n", name,
		a.routine(name+"Load", body, access{from: l}),
		a.routine(name+"LoadPart", body, access{from: l, masked: true}),
		a.routine(name+"Store", body, access{to: l}),
		a.routine(name+"StorePart", body, access{to: l, masked: true}))
	if l != lines || a.streamsLines() {
		fmt.Fprintf(tables, "stream: %s,\n", a.routine(name+"Stream", body, access{to: l, stream: true}))
	}
	fmt.Fprint(tables, "},\n")
}

// routine writes one function and returns its name.
func (a *routineSet) routine(name string, body func(*graph), how access) string {
	how.target = a.target
	g := newGraph(how)
	body(g)
	name, a.runs = a.declare(name), g.runs()
	a.write(name, g)
	return name
}

// endEntry closes the table entry of the operation whose routine was written last.
func (a *routineSet) endEntry() string {
	if a.runs == 0 {
		return "},\n"
	}
	return fmt.Sprintf(", runs: %d},\n", a.runs)
}

// declare adds a routine's Go declaration, and returns its full name.
func (a *routineSet) declare(name string) string {
	name = a.name + strings.ToUpper(name[:1]) + name[1:]
	fmt.Fprintf(&a.stubs, "//go:noescape\nfunc %s(c *call)\n\n", name)
	return name
}

func (a *assembler) function(name string, g *graph) {
	a.Function(name)
	a.SignatureExpr("func(c *struct{})")
	(&loop{assembler: a, graph: g}).write()
}

// data returns read-only memory that holds words.
func (a *assembler) data(name string, words ...uint64) operand.Mem {
	if _, ok := a.constants[name]; !ok {
		a.constants[name] = a.StaticGlobal(name)
		a.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, w := range words {
			a.AppendDatum(operand.U64(w))
		}
	}
	return a.constants[name]
}

func (a *assembler) number(x float64) operand.Mem {
	bits := math.Float64bits(x)
	if a.realBytes == 4 {
		bits = uint64(math.Float32bits(float32(x)))
	}
	return a.data(fmt.Sprintf("k%x", bits), bits)
}
