//go:build unix

package executor

import (
	"os"
	"os/signal"
	"syscall"
)

// watchForStops notices a stop that is too short for the clock to see, but long enough to spoil a measurement. The
// function that it returns ends the watch.
func watchForStops() (wasStopped func() bool) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	return func() bool {
		signal.Stop(continued) // This waits for a signal that is on its way to the channel.
		return len(continued) > 0
	}
}
