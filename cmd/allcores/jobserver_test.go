//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// leafJob notes its start and its end. It first waits for so many jobs to have started, so that a limit which is too
// low shows as well.
const leafJob = `#!/bin/sh
echo + >>events
tries=0
until [ $(grep -c + events) -ge $WANTED ] || [ $tries = 600 ]; do sleep 0.05; tries=$((tries + 1)); done
sleep 0.05
echo - >>events
`

func TestNestedJobsStayWithinOneLimit(t *testing.T) {
	testenv.Tools(t, "make")
	const inner = "allcores run ./leaf ::: 1 2 3 4 5 6"
	for name, line := range map[string]string{
		"under make":           "make -s -j3 -f runs.mk",
		"under two makes":      "make -s -j3 -f outer.mk",
		"over make":            "allcores run -j 3 --jobserver make -s -f leaves.mk V={} ::: a b",
		"over make, by a pipe": "allcores run -j 3 --jobserver --jobserver-style pipe make -s -f leaves.mk V={} ::: a b",
		"over make over run":   "allcores run -j 3 --jobserver make -s -f runs.mk ::: a b",
		"over run, by a fifo":  "allcores run -j 3 --jobserver --jobserver-style fifo sh -c '" + inner + "' {} ::: a b",
		"between two makes":    "make -s -j3 -f between.mk",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.env = append(d.env, "WANTED=3", "MAKEFLAGS")
			d.write("leaf", leafJob)
			d.write("leaves.mk", "all: 1 2 3 4 5 6\n1 2 3 4 5 6:\n\t./leaf\n")
			d.write("runs.mk", "all: a b\na b:\n\t+"+inner+"\n")
			d.write("outer.mk", "all:\n\t$(MAKE) -f runs.mk\n")
			d.write("between.mk", "all:\n\t+allcores run make -f leaves.mk V={} ::: a b\n")
			// make complains in the end if tokens are missing.
			if stderr := d.sh(line).exits(0).stderr.String(); stderr != "" {
				t.Error(stderr)
			}
			running, most, events := 0, 0, strings.Fields(d.read("events"))
			for _, event := range events {
				running += map[string]int{"+": 1, "-": -1}[event]
				most = max(most, running)
			}
			if most != 3 || len(events) != 2*12 {
				t.Errorf("%d jobs ran at once: %v", most, events)
			}
			d.leftNoScratch()
		})
	}
}

func TestDescriptorsThatMakeHasClosedAreNotUsed(t *testing.T) {
	testenv.Tools(t, "make")
	t.Parallel()
	d := newDesk(t)
	d.write("Makefile", "all:\n\t@echo data >other; allcores run -k echo ::: a b c 3<other 4>>other\n")
	p := d.command("make", "-j3").exits(0).prints("a\nb\nc\n")
	// make 4.4 names a path, which every recipe can use.
	if count := strings.Count(p.stderr.String(), "start the recipe's line with +"); count > 1 || d.read("other") != "data\n" {
		t.Errorf("the file holds %q, after: %s", d.read("other"), &p.stderr)
	}
	d.env = append(d.env, "MAKEFLAGS=-j3 --jobserver-auth=3,4")
	d.sh("allcores run echo ::: a 3<other 4>>other").exits(0).says("start the recipe's line with +")
}

func TestNoTokenIsLost(t *testing.T) {
	const hang = "echo $$ >pid$0; exec sleep 999"
	const hangOrFail = `echo $$ >pid$0; [ $0 = 3 ] || exec sleep 999; until [ -e go ]; do sleep 0.01; done; exit 1`
	for name, c := range map[string]struct {
		flags, script string
		end           func(d *desk, p *process)
	}{
		"signal":  {"", hang, func(_ *desk, p *process) { p.signal(syscall.SIGTERM).exits(143) }},
		"abort":   {"", hang, func(_ *desk, p *process) { p.signal(syscall.SIGABRT).exits(134) }},
		"timeout": {"--timeout 2s", hang, func(_ *desk, p *process) { p.exits(1) }},
		"failure": {"--fail-fast", hangOrFail, func(d *desk, p *process) { d.write("go", ""); p.exits(1) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.must(syscall.Mkfifo(d.path("tokens"), 0o666))
			tokens, err := os.OpenFile(d.path("tokens"), os.O_RDWR, 0)
			d.must(err)
			defer tokens.Close()
			_, err = tokens.WriteString("ab")
			d.must(err)

			d.env = append(d.env, "MAKEFLAGS=k -j8 --jobserver-auth=fifo:"+d.path("tokens"))
			p := d.sh(fmt.Sprintf("exec allcores run %s sh -c '%s' ::: 1 2 3", c.flags, c.script)).start()
			for job := range 3 {
				d.awaitProcess(fmt.Sprint("pid", job+1))
			}
			c.end(d, p)

			d.must(tokens.SetReadDeadline(time.Now().Add(time.Minute)))
			left := make([]byte, 10)
			n, _ := tokens.Read(left)
			if got := string(left[:n]); got != "ab" && got != "ba" {
				t.Errorf("the pipe holds %q", got)
			}
		})
	}
}
