//go:build !portable

package main

// Once exec has become the program, somebody else must remove its quota group. That is the janitor: this program
// again, in a session of its own. It is started through a middle process that exits at once, since the program must
// not find a child that it has never started.

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// janitorWord stands in the place of a subcommand.
const janitorWord = "remove-cgroup-after"

// A janitorOrder says what to remove, after which process.
type janitorOrder struct {
	PID        int
	Group      machine.QuotaGroup
	IsDetached bool
}

// startJanitor starts the janitor for a group. This process must be in the group, and is in it again afterwards.
func startJanitor(group *machine.QuotaGroup) error {
	// The janitor must start outside the group, because removing the group ends all processes in it.
	if err := group.Leave(); err != nil {
		return err
	}
	middle := janitorOrder{PID: os.Getpid(), Group: *group}.command()
	if err := middle.Run(); err != nil {
		return fmt.Errorf("cannot start the process that removes the cgroup afterwards: %w", err)
	}
	return group.Enter()
}

func (o janitorOrder) command() *exec.Cmd {
	encoded, _ := json.Marshal(o) // It has only strings and numbers.
	return &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{"allcores", janitorWord, string(encoded)},
		Dir:         "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

// runIfJanitor returns false if the arguments are not those of a janitor.
func runIfJanitor(args []string) (isJanitor bool, err error) {
	if len(args) != 2 || args[0] != janitorWord {
		return false, nil
	}
	var order janitorOrder
	if err := json.Unmarshal([]byte(args[1]), &order); err != nil {
		return true, err
	}
	if !order.IsDetached {
		order.IsDetached = true
		return true, order.command().Start()
	}
	// A signal for a whole service must not end the janitor before the program.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT)
	awaitExit(order.PID)
	return true, order.Group.Remove()
}

// awaitExit waits until a process has exited. The process need not be a child of this one.
func awaitExit(pid int) {
	exit, err := unix.PidfdOpen(pid, 0)
	if err != nil { // The kernel is older than 5.3, or the process has gone already.
		for !errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			time.Sleep(100 * time.Millisecond)
		}
		return
	}
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(exit), Events: unix.POLLIN}}, -1)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
