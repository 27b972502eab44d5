package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type instruction = func(...operand.Op)

func (l *loop) vector(register int) operand.Op {
	spec := reg.S256
	if l.width == 64 {
		spec = reg.S512
	}
	return reg.Vector.Lookup(reg.Index(register), spec)
}

// carrier returns the register, out of the allocator's reach, that keeps part of a row.
func (l *loop) carrier(part int) operand.Op { return l.vector(l.registers - 1 - part) }

// precise picks the instruction for the target's precision.
func (l *loop) precise(double, single instruction) instruction {
	if l.realBytes == 8 {
		return double
	}
	return single
}

// body writes the graph's nodes, and before some of them other instructions.
func (l *loop) body(before map[int]func()) {
	a := newAllocator(l.graph)
	a.spill = func(register, slot int) { l.VMOVUPS(l.vector(register), l.stackSlot(slot)) }
	a.reload = l.reload
	for _, n := range l.graph.nodes {
		if write := before[n.id]; write != nil {
			write()
		}
		registers := a.arguments(n)
		args := make([]operand.Op, len(registers))
		for i, r := range registers {
			args[i] = l.vector(r)
		}
		switch n.op {
		case opStore:
			l.store(n, args)
		case opLoad:
			l.load(n, args, l.vector(a.result(n)))
		case opRecall:
			l.VMOVAPS(l.carrier(n.part), l.vector(a.result(n)))
		case opKeep:
			l.VMOVAPS(args[0], l.carrier(n.part))
		case opFMA:
			l.fusedMultiplyAdd(n, args, l.vector(a.result(n, registers[2], registers[0], registers[1])))
		case opShuffle:
			l.shuffle(n.shuffle, args, l.vector(a.result(n)))
		default:
			map[opcode]instruction{
				opAdd:      l.precise(l.VADDPD, l.VADDPS),
				opSub:      l.precise(l.VSUBPD, l.VSUBPS),
				opMul:      l.precise(l.VMULPD, l.VMULPS),
				opDiv:      l.precise(l.VDIVPD, l.VDIVPS),
				opPositive: l.precise(l.VMAXPD, l.VMAXPS),
			}[n.op](args[1], args[0], l.vector(a.result(n)))
		}
	}
}

func (l *loop) stackSlot(slot int) operand.Mem {
	return operand.Mem{Base: l.stack, Disp: slot * l.width}
}

func (l *loop) reload(n *node, slot, register int) {
	to := l.vector(register)
	broadcast := l.precise(l.VBROADCASTSD, l.VBROADCASTSS)
	switch n.op {
	case opConstant:
		broadcast(l.number(n.number), to)
	case opCoefficient:
		broadcast(operand.Mem{Base: l.coefficients, Disp: n.index * l.realBytes}, to)
	case opLaneCoefficients:
		l.VMOVUPS(operand.Mem{Base: l.coefficients, Disp: n.index * l.width}, to)
	case opMask:
		l.VMOVUPS(operand.Mem{Base: l.loadField("maskWords"), Disp: n.index * l.width}, to)
	default:
		l.VMOVUPS(l.stackSlot(slot), to)
	}
}

var maskRegisters = [2]operand.Op{reg.K1, reg.K2}

func (l *loop) load(n *node, mask []operand.Op, to operand.Op) {
	switch from := l.address(l.src, n); {
	case !l.graph.masked || l.graph.from == split:
		l.VMOVUPS(from, to)
	case l.width == 64:
		l.VMOVUPS_Z(from, maskRegisters[n.part], to)
	default:
		l.VMASKMOVPS(from, mask[0], to)
	}
}

func (l *loop) store(n *node, args []operand.Op) {
	switch to := l.address(l.dst, n); {
	case l.graph.stream:
		l.VMOVNTPS(args[0], to)
	case !l.graph.masked || l.graph.to == split:
		l.VMOVUPS(args[0], to)
	case l.width == 64:
		l.VMOVUPS(args[0], maskRegisters[n.part], to)
	default:
		l.VMASKMOVPS(args[0], args[1], to)
	}
}

// fusedMultiplyAdd picks the form that overwrites the argument which shares the
// result's register, after a copy if none does.
func (l *loop) fusedMultiplyAdd(n *node, args []operand.Op, to operand.Op) {
	forms := map[[2]bool][2]instruction{
		{false, false}: {l.precise(l.VFMADD231PD, l.VFMADD231PS), l.precise(l.VFMADD213PD, l.VFMADD213PS)},
		{false, true}:  {l.precise(l.VFMSUB231PD, l.VFMSUB231PS), l.precise(l.VFMSUB213PD, l.VFMSUB213PS)},
		{true, false}:  {l.precise(l.VFNMADD231PD, l.VFNMADD231PS), l.precise(l.VFNMADD213PD, l.VFNMADD213PS)},
		{true, true}:   {l.precise(l.VFNMSUB231PD, l.VFNMSUB231PS), l.precise(l.VFNMSUB213PD, l.VFNMSUB213PS)},
	}[[2]bool{n.negateProduct, n.negateAddend}]
	switch shared := slices.Index(args, to); shared {
	case 0, 1:
		forms[1](args[2], args[1-shared], to)
	case -1:
		l.VMOVAPS(args[2], to)
		fallthrough
	default:
		forms[0](args[1], args[0], to)
	}
}

func (l *loop) shuffle(s shuffle, args []operand.Op, to operand.Op) {
	if s == intoLaneOrder || s == fromLaneOrder {
		l.reorder(s, args[0], to)
		return
	}
	if s == reverseLanes {
		l.reverse(args[0], to)
		return
	}
	a, b := args[0], args[1]
	selector := operand.U8(0x88)
	if s == odd32 || s == oddBlocks {
		selector = 0xdd
	}
	switch {
	case s == low32:
		l.VUNPCKLPS(b, a, to)
	case s == high32:
		l.VUNPCKHPS(b, a, to)
	case s == low64:
		l.VUNPCKLPD(b, a, to)
	case s == high64:
		l.VUNPCKHPD(b, a, to)
	case s == even32 || s == odd32:
		l.VSHUFPS(selector, b, a, to)
	case l.width == 64:
		l.VSHUFF64X2(selector, b, a, to)
	case s == evenBlocks:
		l.VPERM2F128(operand.U8(0x20), b, a, to)
	default:
		l.VPERM2F128(operand.U8(0x31), b, a, to)
	}
}

// reorder alternates the 64-bit words of a vector's two halves, or undoes that.
// In either precision this is the order in which load leaves interleaved numbers.
func (l *loop) reorder(s shuffle, from, to operand.Op) {
	if l.width == 32 {
		l.VPERMPD(operand.U8(0xd8), from, to)
		return
	}
	order := l.data("intoLaneOrder", 0, 4, 1, 5, 2, 6, 3, 7)
	if s == fromLaneOrder {
		order = l.data("fromLaneOrder", 0, 2, 4, 6, 1, 3, 5, 7)
	}
	spare := l.vector(l.registers - 1) // a row's copy never reaches the last register
	l.VMOVUPS(order, spare)
	l.VPERMPD(from, spare, to)
}

func (l *loop) reverse(from, to operand.Op) {
	if l.width == 32 {
		l.VPERMPD(operand.U8(0x1b), from, to)
	} else {
		spare := l.vector(l.registers - 1) // the routines that reverse are too short to reach it
		l.VMOVUPS(l.data("reversed", 7, 6, 5, 4, 3, 2, 1, 0), spare)
		l.VPERMPD(from, spare, to)
	}
	if l.realBytes == 4 {
		l.VSHUFPS(operand.U8(0xb1), to, to, to)
	}
}
