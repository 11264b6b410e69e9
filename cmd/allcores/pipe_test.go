//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func TestPipeThroughCatReturnsItsInput(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 4))
		data := make([]byte, random.IntN(1<<(2+seed%21)))
		alphabet := 1 + random.IntN(256) // With few values, there are many newlines or none.
		for i := range data {
			data[i] = byte(8 + random.IntN(alphabet))
		}
		d.write("data", string(data))
		size := 1 + len(data)/40 + random.IntN(1+len(data)/2)
		flags := fmt.Sprint("--pipe -k -j 3 --block ", size, []string{"", " -L 4", " --recstart x", " --recend ''"}[seed%4])
		d.sh(fmt.Sprintf("cat data | allcores run %s cat | cmp - data; allcores run %[1]s cat <data | cmp - data", flags)).exits(0)
	}
	d.leftNoScratch()
}

func TestPipeHoldsFewBlocks(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	p := d.command(static, "run", "--pipe", "-k", "-j", "2", "--block", "4M", "wc", "-c")
	source := d.sh("yes a line of some length | head -c 400000000")
	source.Stdout = nil
	var err error
	p.Stdin, err = source.StdoutPipe()
	d.must(err)
	source.start()
	p.start()
	// The kernel would start the peak that wait reports from this test's own.
	peak := 0
	d.await("all blocks are done", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(line, &peak)
		return strings.Count(p.stdout.String(), "\n") == 96
	})
	p.exits(0)
	source.exits(0)
	if peak == 0 || peak > 76<<10 {
		t.Errorf("the peak is %d kB", peak)
	}
}
