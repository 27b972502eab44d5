package main

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
)

// portable returns the Go twin of every operation. One function serves all of
// an operation's variants, since scalar code can take the layouts as arguments.
func portable() []byte {
	var out, bodies bytes.Buffer
	fmt.Fprint(&out, header, "package kernel\n\nimport \"unsafe\"\n\n")
	fmt.Fprint(&out, "func portableOperations[T float]() map[string]variants {\nreturn map[string]variants{\n")
	for _, op := range catalog() {
		fmt.Fprintf(&out, "%q: portableVariants[T](%sGo[T], %t, %t),\n", op.name, op.name, op.loads, op.stores)
		g := newGraph(access{})
		op.body(g)
		writeScalarLoop(&bodies, op.name+"Go", g)
	}
	fmt.Fprintf(&out, "}\n}\n\n%s", &bodies)
	return out.Bytes()
}

// writeScalarLoop turns the pointer checker off, since a table's rows may lie in several allocations.
func writeScalarLoop(w io.Writer, name string, g *graph) {
	fmt.Fprintf(w, "//go:nocheckptr\nfunc %s[T float](c *call, from, to spacing) {\n", name)
	if g.carried > 0 {
		fmt.Fprintf(w, "var kept [%d][portableWidth / 4]T\n", g.carried)
	}
	fmt.Fprint(w, "for i := range c.count {\n")
	fmt.Fprintf(w, "src := (*[%d]int)(unsafe.Add(unsafe.Pointer(c.srcRows), i*%d))\n", g.sources, 8*g.sources)
	fmt.Fprintf(w, "dst := (*[%d]int)(unsafe.Add(unsafe.Pointer(c.dstRows), i*%d))\n", g.results, 8*g.results)
	if g.coefficients > 0 {
		fmt.Fprintf(w, "w := (*[%[1]d]T)(unsafe.Add(c.coefficients, i*int(unsafe.Sizeof([%[1]d]T{}))))\n", g.coefficients)
	}
	fmt.Fprint(w, "for lane := range portableWidth / int(unsafe.Sizeof(T(0))) {\n")
	fmt.Fprint(w, "in0, out0 := lane*from.lane, lane*to.lane\nin1, out1 := in0+from.part, out0+to.part\n")
	for _, n := range g.nodes {
		switch n.op {
		case opStore:
			fmt.Fprintf(w, "*(*T)(unsafe.Add(c.dst, dst[%d]+out%d)) = %s\n", n.index, n.part, operandOf(n.args[0]))
		case opKeep:
			fmt.Fprintf(w, "kept[%d][lane] = %s\n", n.part, operandOf(n.args[0]))
		default:
			fmt.Fprintf(w, "v%d := %s\n", n.id, expressionOf(n))
		}
	}
	fmt.Fprint(w, "}\n}\n}\n\n")
}

func expressionOf(n *node) string {
	switch n.op {
	case opLoad:
		return fmt.Sprintf("*(*T)(unsafe.Add(c.src, src[%d]+in%d))", n.index, n.part)
	case opRecall:
		return fmt.Sprintf("kept[%d][lane]", n.part)
	case opPositive:
		return fmt.Sprintf("positive(%s)", operandOf(n.args[0]))
	case opFMA:
		addend := map[bool]string{true: "-"}[n.negateAddend] + operandOf(n.args[2])
		sign := map[bool]string{false: "+", true: "-"}[n.negateProduct]
		return fmt.Sprintf("%s %s %s*%s", addend, sign, operandOf(n.args[0]), operandOf(n.args[1]))
	}
	symbol := map[opcode]string{opAdd: "+", opSub: "-", opMul: "*", opDiv: "/"}[n.op]
	return fmt.Sprint(operandOf(n.args[0]), " ", symbol, " ", operandOf(n.args[1]))
}

func operandOf(n *node) string {
	switch n.op {
	case opConstant:
		return strconv.FormatFloat(n.number, 'g', -1, 64)
	case opCoefficient:
		return fmt.Sprintf("w[%d]", n.index)
	}
	return fmt.Sprint("v", n.id)
}
