//go:build linux && (amd64 || arm64)

package forkserver

// The stub carries out steps, which lie in the copy together with their data. A step is eleven words:
//
//	0      the number of a system call
//	1-6    its arguments
//	7      where to store its result
//	8-10   the next step if that is zero, positive or negative
//
// Two special numbers, resume and enter, make the stub jump out instead of making a system call. Both load the
// arguments into their registers, and jump to the address in word 8. resume first restores the step register from word
// 7, and sets a result of 0. enter first sets the stack pointer to word 7.

import (
	"slices"

	"golang.org/x/sys/unix"
)

const (
	resume = ^uint64(0)
	enter  = ^uint64(1)

	// stubSize is more than the stub takes on any architecture. What follows it is never run.
	stubSize = 160
	// dataSize has room for the steps, and for the longest path of a directory.
	dataSize = 8192
)

// stubCode returns the stub's instructions.
func stubCode() *[stubSize]byte

// A page holds the steps and their data, to be written into the copy at address. Words are only appended, so whatever a
// step refers to must have been added before it.
type page struct {
	address uint64
	words   []uint64
}

// add returns the address of the words.
func (p *page) add(words ...uint64) uint64 {
	at := p.address + uint64(len(p.words)*wordSize)
	p.words = append(p.words, words...)
	return at
}

func (p *page) addString(s string) uint64 {
	words := make([]uint64, len(s)/wordSize+1)
	for i := range len(s) {
		words[i/wordSize] |= uint64(s[i]) << (i % wordSize * 8) // Both architectures are little-endian.
	}
	return p.add(words...)
}

func (p *page) set(address, word uint64) { p.words[(address-p.address)/wordSize] = word }

// A call is a system call with its arguments.
type call struct {
	number uint64
	args   arguments
	// result is the address at which to store the call's result. If it is 0, addServer stores the result in the reply.
	result uint64
}

// addStep adds a step, and returns its address. The last three arguments give the next step, by the call's result.
func (p *page) addStep(c call, ifZero, ifPositive, ifNegative uint64) uint64 {
	at := p.add(c.number)
	p.add(c.args[:]...)
	p.add(c.result, ifZero, ifPositive, ifNegative)
	return at
}

// A layout is where the kernel has put a process's parts, as PR_SET_MM_MAP takes that.
type layout struct {
	startCode, endCode, startData, endData, startBrk, startStack, envStart, envEnd uint64
}

// A plan is what the steps need to know of a copy.
type plan struct {
	Program
	// The copy forks once for each byte from trigger, and the child gets its job from socket.
	trigger, socket uint64
	layout          layout
	locked          []region
	// randomBytes is where the kernel has put 16 random bytes. Go's runtime, for one, takes its seed from there.
	randomBytes uint64
	// arguments is the memory into which a child receives its job's arguments.
	arguments uint64
	// stack is the stack pointer at the entry point. It points to argc, which argv follows.
	stack uint64
	// clone has the arguments of the C library's own call, and afterClone the registers with which that goes on.
	clone      arguments
	afterClone registers
}

// replySize is the size of a reply: the last call's result, and the ID of the process that made the call.
const replySize = 2 * wordSize

// addServer adds all steps that the copy and its children run, and returns the first. A step needs the address of the
// next one, so the steps are added in the reverse of the order in which they run.
func (p *page) addServer(plan plan) uint64 {
	reply := p.add(0, 0)
	ignored := p.add(0)
	exit := p.addStep(call{number: unix.SYS_EXIT_GROUP, args: arguments{127}, result: ignored}, 0, 0, 0)
	sendReply := []call{
		{number: unix.SYS_GETPID, result: reply + wordSize},
		{number: unix.SYS_WRITE, args: arguments{plan.socket, reply, replySize}, result: ignored},
	}
	// inTurn adds calls that run one after another, and returns the first step.
	inTurn := func(calls []call, then, onError uint64) uint64 {
		for _, c := range slices.Backward(calls) {
			if c.result == 0 {
				c.result = reply
			}
			then = p.addStep(c, then, then, onError)
		}
		return then
	}
	fail := inTurn(sendReply, exit, exit)

	// The child replies before the job begins, so without a reply the job has not begun.
	returnToFork := call{number: resume, args: plan.clone, result: *plan.afterClone.step()}
	child := p.addStep(returnToFork, *plan.afterClone.next(), 0, 0)
	child = inTurn([]call{closing(plan.trigger), closing(plan.socket)}, child, exit)
	child = inTurn(sendReply, child, exit)
	receive, setUp := p.addJobCalls(plan)
	child = inTurn(setUp, child, fail)
	receive.result = reply
	child = p.addStep(receive, exit, child, fail)

	// With CLONE_PARENT, allcores can wait for the job as for any child.
	clone := call{number: unix.SYS_CLONE, args: plan.clone, result: reply}
	clone.args[0] |= unix.CLONE_PARENT
	cloning := p.addStep(clone, child, 0, fail)
	// The read finds the end of the file when allcores ends for any reason, and the copy then exits.
	read := call{number: unix.SYS_READ, args: arguments{plan.trigger, ignored, 1}, result: ignored}
	waiting := p.addStep(read, exit, cloning, exit)
	// After a clone, the copy waits again. That closes a loop, so this address can be filled in only now.
	const ifPositive = 9 * wordSize
	p.set(cloning+ifPositive, waiting)

	// The copy closes its standard streams first, so that the descriptors which a child receives become 0, 1 and 2.
	return inTurn([]call{closing(0), closing(1), closing(2)}, waiting, exit)
}

func closing(descriptor uint64) call {
	return call{number: unix.SYS_CLOSE, args: arguments{descriptor}}
}

// addJobCalls adds the data of the calls that turn a child into its job. encodeJob makes what the first receives.
func (p *page) addJobCalls(plan plan) (receive call, setUp []call) {
	l := plan.layout
	// The next 13 words are a struct prctl_mm_map. The child fills in brk and argEnd.
	const noNewExecutable = 0xffffffff << 32
	memoryMap := p.add(l.startCode, l.endCode, l.startData, l.endData, l.startBrk)
	brk := p.add(0, l.startStack, plan.arguments)
	argEnd := p.add(0, l.envStart, l.envEnd, 0, noNewExecutable)
	const memoryMapSize = 13 * wordSize

	// These are three struct iovec, one for each part of the message from encodeJob.
	targets := p.add(
		argEnd, wordSize,
		plan.stack+wordSize, uint64(1+len(plan.Args))*wordSize,
		plan.arguments, argumentRoom,
	)
	const rightsSize = 4 * wordSize
	rights := p.add(0, 0, 0, 0)                               // The job's descriptors arrive here.
	message := p.add(0, 0, targets, 3, rights, rightsSize, 0) // This is a struct msghdr.
	receive = call{number: unix.SYS_RECVMSG, args: arguments{plan.socket, message}}

	setUp = []call{
		{number: unix.SYS_SETPGID},
		{number: unix.SYS_GETRANDOM, args: arguments{plan.randomBytes, 16}},
		{number: unix.SYS_BRK, result: brk},
		// This makes /proc/self/cmdline show the arguments. It needs no privilege.
		{number: unix.SYS_PRCTL, args: arguments{unix.PR_SET_MM, unix.PR_SET_MM_MAP, memoryMap, memoryMapSize}},
	}
	if plan.NewSession {
		setUp[0].number = unix.SYS_SETSID
	}
	for _, r := range plan.locked {
		setUp = append(setUp, call{number: unix.SYS_MLOCK, args: arguments{r.start, r.end - r.start}})
	}
	if plan.Dir != "" { // Another directory may have taken the place of the copy's.
		setUp = append(setUp, call{number: unix.SYS_CHDIR, args: arguments{p.addString(plan.Dir)}})
	}
	return receive, setUp
}

// encodeJob returns the message for a child that stores its arguments at the address start. The message has three
// parts: the address at which the arguments end, a pointer to each argument, and their bytes.
func encodeJob(args []string, start uint64) []byte {
	words := make([]uint64, 1, 1+len(args))
	var bytes []byte
	for _, arg := range args {
		words = append(words, start+uint64(len(bytes)))
		bytes = append(bytes, arg...)
		bytes = append(bytes, 0)
	}
	words[0] = start + uint64(len(bytes))
	return append(wordsToBytes(words...), bytes...)
}
