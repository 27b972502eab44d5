//go:build !purego && !race

#include "go_asm.h"
#include "textflag.h"

// Registers: BX the run; R8 rows left; R9 and R10 the starts of the current
// destination and source rows; DI and SI the places in them; CX the row's bytes
// left; R11 and R12 the destination's and source's prefetch distances.

#define LOAD_RUN \
	MOVQ run_rows(BX), R8;      \
	MOVQ run_dst(BX), R9;       \
	MOVQ run_src(BX), R10;      \
	MOVQ run_dstAhead(BX), R11; \
	MOVQ run_srcAhead(BX), R12

#define START_ROW \
	MOVQ       R9, DI;            \
	MOVQ       R10, SI;           \
	MOVQ       run_bytes(BX), CX; \
	PREFETCHT0 (SI)(R12*1)

#define END_ROW \
	PREFETCHT0 -1(SI)(R12*1);         \
	ADDQ       run_dstRow(BX), R9;    \
	ADDQ       run_srcRow(BX), R10;   \
	ADDQ       run_srcDrift(BX), R12; \
	DECQ       R8

#define ADVANCE(n) \
	ADDQ n, SI; \
	ADDQ n, DI; \
	SUBQ n, CX

#define COPY_64(store) \
	PREFETCHT0 (SI)(R12*1); \
	VMOVDQU    (SI), Y0;    \
	VMOVDQU    32(SI), Y1;  \
	store      Y0, (DI);    \
	store      Y1, 32(DI);  \
	ADVANCE($64)

#define STREAM(n, load, store, reg) \
	load  (SI), reg; \
	store reg, (DI); \
	ADVANCE($n)

// ENDS copies DX bytes, from n to 2n of them, as two moves that may overlap.
#define ENDS(n, move, reg) \
	move (SI), reg;         \
	move reg, (DI);         \
	move -n(SI)(DX*1), reg; \
	move reg, -n(DI)(DX*1)

// HEAD sets DX to the row's bytes before its first whole line, and goes to lines if there are none.
#define HEAD \
	MOVQ    DI, DX;  \
	NEGQ    DX;      \
	ANDQ    $63, DX; \
	JZ      lines;   \
	CMPQ    CX, DX;  \
	CMOVQLT CX, DX

#define TRY_ENDS(n, move, reg, smaller) \
	CMPQ DX, $n;        \
	JB   smaller;       \
	ENDS(n, move, reg); \
	JMP  moved;         \
smaller:

// PARTIAL copies DX bytes, from 1 to 63, in a line that is shared with what must be kept.
#define PARTIAL \
	PREFETCHT0 (DI)(R11*1);             \
	TRY_ENDS(32, VMOVDQU, Y0, under32); \
	TRY_ENDS(16, VMOVDQU, X0, under16); \
	TRY_ENDS(8, MOVQ, AX, under8);      \
	TRY_ENDS(4, MOVL, AX, under4);      \
	TRY_ENDS(2, MOVW, AX, under2);      \
	ENDS(1, MOVB, AX);                  \
moved:                                  \
	ADVANCE(DX)

// func streamRows(r *run)
TEXT ·streamRows(SB), NOSPLIT, $0-8
	MOVQ r+0(FP), BX
	LOAD_RUN

row:
	START_ROW
	HEAD

partial:
	PARTIAL

lines:
	CMPQ CX, $64
	JB   tail

line:
	COPY_64(VMOVNTDQ)
	CMPQ CX, $64
	JAE  line

tail:
	MOVQ  CX, DX
	TESTQ DX, DX
	JNZ   partial
	END_ROW
	JNZ   row
	VZEROUPPER
	RET

// BYTES_TO sets reg to the bytes that so many rows and planes take, at the end of part R9 that starts at side.
#define BYTES_TO(side, rows, planes, reg) \
	MOVQ  (side+Rows_Row)(R9), reg;  \
	MOVQ  (side+Rows_Plane)(R9), AX; \
	IMULQ rows, reg;                 \
	IMULQ planes, AX;                \
	ADDQ  AX, reg

#define FIND_ROW(side, reg) \
	BYTES_TO(side, bandRow_j(BX), bandRow_k(BX), reg); \
	ADDQ (side+Rows_Offset)(R9), reg;                  \
	ADDQ (side+Rows_Data)(R9), reg

#define NEXT_ROW(j, k, same) \
	INCQ j(BX);     \
	CMPQ j(BX), AX; \
	JB   same;      \
	MOVQ $0, j(BX); \
	INCQ k(BX);     \
same:

// Here BX is the bandRow, R9 the part, R8 the parts left, and R10 and R13 the rows and planes to look ahead.
//
// func copyBandRow(r *bandRow)
TEXT ·copyBandRow(SB), NOSPLIT, $0-8
	MOVQ r+0(FP), BX
	MOVQ bandRow_parts(BX), R9
	MOVQ (bandRow_parts+8)(BX), R8
	MOVQ bandRow_aheadJ(BX), R10
	MOVQ bandRow_aheadK(BX), R13
	SUBQ bandRow_j(BX), R10
	SUBQ bandRow_k(BX), R13

part:
	FIND_ROW(Part_Src, SI)
	FIND_ROW(Part_Dst, DI)
	BYTES_TO(Part_Src, R10, R13, R12)
	MOVQ Part_Bytes(R9), CX
	HEAD

partial:
	BYTES_TO(Part_Dst, R10, R13, R11)
	PREFETCHT0 (SI)(R12*1)
	PARTIAL

lines:
	CMPQ CX, $64
	JB   tail
	CMPQ Part_Stores(R9), $const_Streaming
	JNE  cached

streamed:
	COPY_64(VMOVNTDQ)
	CMPQ CX, $64
	JAE  streamed

tail:
	MOVQ  CX, DX
	TESTQ DX, DX
	JNZ   partial
	ADDQ  $Part__size, R9
	DECQ  R8
	JNZ   part
	MOVQ  bandRow_planeRows(BX), AX
	NEXT_ROW(bandRow_j, bandRow_k, samePlane)
	NEXT_ROW(bandRow_aheadJ, bandRow_aheadK, samePlaneAhead)
	VZEROUPPER
	RET

cached:
	COPY_64(VMOVDQA)
	CMPQ CX, $64
	JAE  cached
	JMP  tail

// func streamPacked(r *run)
TEXT ·streamPacked(SB), NOSPLIT, $0-8
	MOVQ r+0(FP), BX
	LOAD_RUN

	// Step up to a 32-byte boundary, then back down through the same widths.
row:
	START_ROW
	TESTQ $4, DI
	JZ    up8
	STREAM(4, MOVL, MOVNTIL, AX)

up8:
	CMPQ  CX, $8
	JB    down4
	TESTQ $8, DI
	JZ    up16
	STREAM(8, MOVQ, MOVNTIQ, AX)

up16:
	CMPQ  CX, $16
	JB    down8
	TESTQ $16, DI
	JZ    lines
	STREAM(16, VMOVDQU, VMOVNTDQ, X0)

lines:
	CMPQ CX, $64
	JB   down32

line:
	COPY_64(VMOVNTDQ)
	CMPQ CX, $64
	JAE  line

down32:
	PREFETCHT0 (SI)(R12*1)
	TESTQ      $32, CX
	JZ         down16
	STREAM(32, VMOVDQU, VMOVNTDQ, Y0)

down16:
	TESTQ $16, CX
	JZ    down8
	STREAM(16, VMOVDQU, VMOVNTDQ, X0)

down8:
	TESTQ $8, CX
	JZ    down4
	STREAM(8, MOVQ, MOVNTIQ, AX)

down4:
	TESTQ $4, CX
	JZ    done
	STREAM(4, MOVL, MOVNTIL, AX)

done:
	END_ROW
	JNZ row
	VZEROUPPER
	RET

// func fence()
TEXT ·fence(SB), NOSPLIT, $0-0
	SFENCE
	RET
