package cpu

import (
	"fmt"
	"runtime"
)

// CheckNice refuses a value that the kernel would silently clamp.
func CheckNice(nice int) error {
	if nice < -20 || nice > 19 {
		return fmt.Errorf("nice %d is out of range: it goes from -20 to 19", nice)
	}
	return nil
}

// GoOnOwnThread runs f in a new goroutine that is locked to a thread other than the main one. Unless f unlocks it,
// the thread ends with f, and whatever f did to it is gone too.
//
// The main thread will not do: Go parks it instead of ending it, and others see its settings as the process's.
func GoOnOwnThread(f func()) {
	go lockAndRun(func() {}, f)
}

// lockAndRun runs f on a locked thread other than the main one. It calls haveThread first, once it has such a thread.
func lockAndRun(haveThread, f func()) {
	runtime.LockOSThread()
	if !onMainThread() {
		haveThread()
		f()
		return
	}
	// While this goroutine occupies the main thread, the next one cannot land on it.
	elsewhere := make(chan struct{})
	go lockAndRun(func() { close(elsewhere) }, f)
	<-elsewhere
	runtime.UnlockOSThread()
}
