//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

var oddNames = []string{"a b.c", "it's.c", `"`, "a & b.c", "$(touch hacked)", "`touch hacked`", "{}", "line\nbreak", "\xff\xfe.c", `back\slash`, "*", "\x1b[31m<b>"}

func (d *desk) log(name string) (entries []*joblog.Entry) {
	d.Helper()
	for entry, err := range joblog.Read(d.path(name)) {
		d.must(err)
		entries = append(entries, entry)
	}
	return entries
}

func TestOddNamesArriveIntact(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "bash")
	d, want := newDesk(t), "<"+strings.Join(oddNames, "><")+">"
	for _, command := range [][]string{
		{"printf", "<%s>"}, {"-X", "printf", "<%s>"}, {"--shell", "printf '<%s>' {}"}, {"--shell", `printf '<%s>' "{}"`},
		{"--shell", "printf '<%s>' '{}'"}, {"sh", "-c", "printf '<%s>' {}"},
	} {
		d.allcores(slices.Concat([]string{"run", "-k"}, command, []string{":::"}, oddNames)...).exits(0).prints(want)
	}
	p := d.allcores("run", "-0", "-k", "--log", "log", "printf", "<%s>")
	p.Stdin = strings.NewReader(strings.Join(oddNames, "\x00"))
	p.exits(0).prints(want)
	for i, entry := range d.log("log") {
		if string(*entry.Input) != oddNames[i] || string(entry.Args[2]) != oddNames[i] {
			t.Errorf("the log has %q in %q for %q", *entry.Input, entry.Args, oddNames[i])
		}
	}
	d.allcores(append([]string{"run", "--log", "log", "--resume", "printf", "<%s>", ":::"}, oddNames...)...).exits(0).prints("")
	if summary := d.allcores(append([]string{"run", "false", ":::"}, oddNames...)...).exits(1).stderr.String(); strings.Contains(summary, "\x1b") {
		t.Errorf("an escape code reached the summary: %q", summary)
	}
	if files := d.files("."); len(files) != 1 {
		t.Errorf("an input was run as code: %v", files)
	}
}

func TestFoundFilesAreNotOptions(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("in/-dash.c", "1")
	d.write("in/@at.c", "2")
	d.allcores("run", "-k", "--from", "in", "cat").exits(0).prints("12")
	d.allcores("run", "-k", "--from", "in", "echo", "{}", "{.}.o").exits(0).prints("./-dash.c ./-dash.o\n./@at.c ./@at.o\n")
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for list, want := range map[string]string{
		"a\r\nb c\r\n": "<a><b c>", "\xef\xbb\xbfa\nb c\n": "<a><b c>", "\na\n\n \nb c": "<a><b c>", "\xff\xfea\x00\r\x00\n\x00b\x00": "<a><b>", "": "", "\r\n": "",
	} {
		d.write("list", list)
		d.allcores("run", "-k", "printf", "<%s>", "::::", "list").exits(0).prints(want)
		d.sh("cat list | allcores run -k printf '<%s>'").exits(0).prints(want)
	}
	d.sh(`printf 'a\rb\r' | allcores run echo`).exits(2).prints("").says("line 1 holds a carriage return")
	d.sh(`printf 'a\0\0b\0' | allcores run -0 -k printf '<%s>'`).exits(0).prints("<a><><b>")
}

func TestFirstJobStartsBeforeTheListEnds(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	p := d.allcores("run", "echo")
	list, err := p.StdinPipe()
	d.must(err)
	p.start()
	_, err = io.WriteString(list, "a\n")
	d.must(err)
	d.await("the job has printed", func() bool { return p.stdout.String() == "a\n" })
	p.signal(syscall.SIGTERM).exits(143) // with the list still open
}

func TestOutputStaysWholeAndInOrder(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const size = 1 << 20 // enough to spill
	script := fmt.Sprintf("head -c %d /dev/zero | tr '\\0' $0", size)
	var want strings.Builder
	for _, letter := range "abcdef" {
		want.WriteString(strings.Repeat(string(letter), size))
	}
	d.allcores("run", "-j6", "-k", "sh", "-c", script, "{}", ":::", "a", "b", "c", "d", "e", "f").exits(0).prints(want.String())
	mixed := d.allcores("run", "-j6", "sh", "-c", script, "{}", ":::", "a", "b", "c", "d", "e", "f").exits(0).stdout.String()
	if runs := slices.Compact([]byte(mixed)); len(runs) != 6 || len(mixed) != 6*size {
		t.Errorf("%d bytes came in %d runs", len(mixed), len(runs))
	}
	d.leftNoScratch()
}

func TestLineBufferPrintsWhileTheJobRuns(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	p := d.allcores("run", "--line-buffer", "--tag", "sh", "-c", "printf 'one\\ntw'; until [ -e $0 ]; do sleep 0.01; done; printf o", "{}", ":::", "go").start()
	d.await("the first line is there", func() bool { return p.stdout.String() == "go\tone\n" })
	d.write("go", "")
	p.exits(0).prints("go\tone\ngo\ttwo\n")
}

func TestBatchesFitAndSpread(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.allcores("run", "-X", "-k", "-j3", "echo", ":::", "1", "2", "3", "4", "5", "6").exits(0).prints("1 2\n3 4\n5 6\n")
	var list strings.Builder
	for i := range 50_000 { // more than any system takes at once
		fmt.Fprintf(&list, "%0150d\n", i)
	}
	d.write("list", list.String())
	d.allcores("run", "-X", "-k", "printf", `%s\n`, "::::", "list").exits(0).prints(list.String())
}

const meeting = `seq 12 | allcores run "$@" --timeout 80s sh -c 'touch $0; until set -- *; [ $# = 12 ]; do sleep 0.3; done' {}`

func TestJobsThatWaitForEachOther(t *testing.T) {
	t.Parallel()
	newDesk(t).sh(meeting, "-j", "12").exits(0)
}

func TestAutoGrowsWhileJobsWait(t *testing.T) {
	needQuotas(t) // under one, the load of other programs does not hold it back
	newDesk(t).sh(meeting, "-j", "auto", "--cpus", "1").exits(0)
}

func TestDescendantsEnd(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.allcores("run", "--timeout", "2s", "sh", "-c", "sleep 999 & echo $! >$0; echo hi", "{}", ":::", "leaked").
		exits(1).prints("hi\n").says("leaked: it left processes running")
	d.awaitEnd(d.awaitProcess("leaked"))
	d.allcores("run", "--timeout", "1s", "sh", "-c", "trap '' TERM; (sleep 999 & echo $! >$0); sleep 999", "{}", ":::", "orphan").exits(1).says("orphan: timed out")
	d.awaitEnd(d.awaitProcess("orphan"))
	d.write("wrapped", "#!/bin/sh\ntimeout 999 sh -c 'echo $$ >stray; exec sleep 999'; true") // timeout makes a group of its own
	p := d.allcores("run", "./wrapped", ":::", "a").start()
	stray := d.awaitProcess("stray")
	p.signal(syscall.SIGTERM).exits(128 + 15)
	d.awaitEnd(stray)
}

func TestSignalEndsTheWaitForAnArchive(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"run --from - cat", "golden record suite --from - cat"} {
		d := newDesk(t)
		p := d.allcores(strings.Fields(args)...)
		_, err := p.StdinPipe() // which stays open, and empty
		d.must(err)
		p.start()
		d.await("there is scratch space", func() bool { entries, _ := os.ReadDir(d.tmp); return len(entries) > 0 })
		p.signal(syscall.SIGTERM).exits(128 + 15)
		d.leftNoScratch()
	}
}

func TestJobCannotWaitForTheTerminal(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "script")
	newDesk(t).command("script", "-qec", "allcores run cat ::: /dev/tty; echo status $?", "/dev/null").exits(0).says("status 1")
}

func TestATerminalShowsTheJobsThatRunLong(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "script")
	d := newDesk(t)
	d.env = append(d.env, "TERM=xterm")
	d.write("wait", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.05; done\n")
	p := d.command("script", "-qec", "stty rows 10 cols 50; allcores run ./wait ::: slow", "/dev/null").start()
	named := regexp.MustCompile(`0/1 .*\n +\ds  slow`)
	d.await("the job is named below the bar", func() bool { return named.MatchString(p.stdout.String()) })
	d.write("go", "")
	p.exits(0)
}

func TestSignalsStopJobsAndRemoveScratch(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		d := newDesk(t)
		d.write("in.tar", tarOf(file("a", ""), file("b", ""), file("c", "")))
		p := d.allcores("run", "-j1", "--log", "log", "--from", "in.tar", "sh", "-c", "[ $0 = a ] || { echo $$ >$1; exec sleep 999; }", "{}", d.path("pid")).start()
		job := d.awaitProcess("pid")
		p.signal(signal).exits(128 + int(signal))
		d.awaitEnd(job)
		d.leftNoScratch()
		if log := d.log("log"); len(log) != 2 || !log[0].OK || !log[1].Stopped {
			t.Errorf("after %v, the log is %+v", signal, log)
		}
	}
}

func TestJobsFilesSurviveASignal(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("in.tar", tarOf(file("a", "")))
	p := d.allcores("run", "--from", "in.tar", "sh", "-c", "echo made >$0.o; echo $$ >$1; exec sleep 999", "{}", d.path("pid")).start()
	d.awaitProcess("pid")
	p.signal(syscall.SIGINT).exits(130).says("files are kept in " + d.tmp)
	d.sh(`cat "$TMPDIR"/*/a.o`).exits(0).prints("made\n")
}

func TestOutputThatCannotBeWrittenStopsTheRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.sh("yes | { allcores run --log log echo || echo $? >status; } | head -1; cat status").exits(0).prints("y\n141\n")
	d.log("log")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	d.must(err)
	defer full.Close()
	p := d.allcores("run", "--log", "full", "echo", ":::", "a", "b", "c")
	p.Stdout = full
	p.exits(2).says("cannot write the output.*no space")
	if slices.ContainsFunc(d.log("full"), func(e *joblog.Entry) bool { return e.OK }) {
		t.Error("the log claims a job whose output was lost")
	}
}

func TestMemoryStaysFlat(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const peak = `grep VmHWM /proc/$PPID/status >&2`
	for _, script := range []string{
		`$1 run sh -c "head -c 150000000 /dev/zero; $2" ::: one >/dev/null`,
		`{ seq -f %0100.0f 1000000; echo last; } | $1 run -j1 -X sh -c 'for x; do :; done; [ $x != last ] || '"$2" sh`,
	} {
		var kilobytes int
		_, err := fmt.Sscanf(d.sh(script, static, peak).exits(0).stderr.String(), "VmHWM: %d", &kilobytes)
		if d.must(err); kilobytes > 64<<10 {
			t.Errorf("%s took %d kB", script, kilobytes)
		}
	}
}
