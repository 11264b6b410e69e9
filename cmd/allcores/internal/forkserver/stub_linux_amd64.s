#include "textflag.h"

// stub carries out the steps from the one that R12 points to. steps.go has their layout. It is never called here, but
// copied into another process, so it must not refer to any address.
TEXT stub<>(SB), NOSPLIT|NOFRAME, $0
next:
	MOVQ 0(R12), AX
	MOVQ 8(R12), DI
	MOVQ 16(R12), SI
	MOVQ 24(R12), DX
	MOVQ 32(R12), R10
	MOVQ 40(R12), R8
	MOVQ 48(R12), R9
	CMPQ AX, $-1
	JEQ  resume
	CMPQ AX, $-2
	JEQ  enter
	SYSCALL
	MOVQ    56(R12), CX
	MOVQ    AX, (CX)
	MOVQ    64(R12), CX
	TESTQ   AX, AX
	CMOVQGT 72(R12), CX
	CMOVQLT 80(R12), CX
	MOVQ    CX, R12
	JMP     next

resume:
	// CX and R11 are the two registers that a system call does not keep.
	MOVQ 64(R12), CX
	MOVQ 56(R12), R12
	XORL AX, AX
	JMP  CX

enter:
	MOVQ 64(R12), CX
	MOVQ 56(R12), SP
	JMP  CX

// func stubCode() *[stubSize]byte
TEXT ·stubCode(SB), NOSPLIT, $0-8
	LEAQ stub<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
