#include "textflag.h"

// This is "ret x17". Unlike a branch, a return may go to code that has no landing pad.
#define GO_TO_R17 WORD $0xd65f0220

// stub carries out the steps from the one that R19 points to. steps.go has their layout. It is never called here, but
// copied into another process, so it must not refer to any address.
TEXT stub<>(SB), NOSPLIT|NOFRAME, $0
next:
	MOVD 0(R19), R8
	LDP  8(R19), (R0, R1)
	LDP  24(R19), (R2, R3)
	LDP  40(R19), (R4, R5)
	LDP  56(R19), (R16, R17)
	CMN  $1, R8
	BEQ  resume
	CMN  $2, R8
	BEQ  enter
	SVC
	MOVD R0, (R16)
	LDP  72(R19), (R1, R2)
	CMP  $0, R0
	CSEL GT, R1, R17, R17
	CSEL LT, R2, R17, R19
	B    next

resume:
	MOVD R16, R19
	MOVD $0, R0
	GO_TO_R17

enter:
	MOVD R16, RSP
	GO_TO_R17

// func stubCode() *[stubSize]byte
TEXT ·stubCode(SB), NOSPLIT, $0-8
	MOVD $stub<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
