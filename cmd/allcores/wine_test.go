//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// startWine makes a Windows with allcores.exe and tool.exe on its path, and returns the variables that lead to it.
func startWine(t *testing.T) []string {
	testenv.Tools(t, "wine", "wineserver", "x86_64-w64-mingw32-gcc")
	if runtime.GOARCH != "amd64" {
		testenv.Lacks(t, "amd64")
	}
	d := newDesk(t)
	d.env = []string{"WINEPREFIX=" + d.path("prefix"), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", "LC_ALL=C.UTF-8"}
	t.Cleanup(func() {
		stop := exec.Command("sh", "-c", "wineserver -k; wineserver -w")
		stop.Env = append(os.Environ(), d.env...)
		d.must(stop.Run())
	})
	// Wine's services outlive the command that starts them, and must not hold a test's pipes.
	d.sh(`mkdir prefix; { wineboot -i; wineserver -w; wineserver -p; wineboot; } >log 2>&1
		system=$WINEPREFIX/drive_c/windows/system32; cd "$1/cmd/allcores"
		x86_64-w64-mingw32-gcc -shared -o $system/bcryptprimitives.dll testdata/wine/prng.c -ladvapi32
		export GOOS=windows CGO_ENABLED=0
		go build -buildvcs=false -o $system/allcores.exe; go build -o $system/tool.exe testdata/wine/tool.go`, sourceRoot).exits(0)
	return d.env
}

// TestOnWine runs the Windows build.
func TestOnWine(t *testing.T) {
	t.Parallel()
	windows := startWine(t)
	for name, test := range map[string]func(*desk){
		"library": libraryOnWine, "run": runOnWine, "batch files": batchFilesOnWine, "descendants": descendantsOnWine,
		"log": logOnWine, "archives": archivesOnWine, "golden": goldenOnWine, "timing": timingOnWine,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.env = append(d.env, windows...)
			test(d)
		})
	}
}

func (d *desk) onWine(args ...string) *process {
	return d.command(append([]string{"wine", "allcores"}, args...)...)
}

func libraryOnWine(d *desk) {
	d.sh(`cd "$1"; GOOS=windows CGO_ENABLED=0 ALLCORES_TEST_STRICT= go test -exec wine . ./internal/...`, sourceRoot).exits(0)
}

func runOnWine(d *desk) {
	d.onWine("run", "-k", "tool", "echo", ":::", `a "b" c\`, "ü&", "").exits(0).prints("a \"b\" c\\\nü&\n\n")
	if p := d.sh(`printf 'a\r\nb\r\n' | wine allcores run -k tool echo {#} {}`).exits(0).prints("1|a\n2|b\n"); p.stderr.String() != "" {
		d.Errorf("it says: %s", &p.stderr)
	}
	d.onWine("run", "tool", "sleep", ":::", "1ms", "never").exits(1).says("1 of 2 jobs failed", "never: exit 1")
	d.sh(`seq 50000 >lines; cat lines | wine allcores run --pipe -k --block 50k tool cat | cmp - lines
		wine allcores run --stdin {} --stdout out/{}.copy tool cat ::: lines; cmp lines out/lines.copy`).exits(0)
	d.sh(`wine allcores run --line-buffer tool flood ::: a b c | { sleep 2; wc -c; }`).exits(0).prints(fmt.Sprintln(3 * (1<<20 + len("\n"))))
	d.sh(`omp_num_threads=9 wine allcores run --threads 1 tool env ::: Omp_Num_Threads`).exits(0).prints("1\n")
	d.onWine("run", "tool", ":::", "crash").exits(1).says("signal 11")
	d.onWine("exec", "tool", "sleep", "never").exits(1)
	d.onWine("run", "--cpus", "1", "tool", "echo", ":::", "a").exits(2).prints("").says("quota on windows")
}

func batchFilesOnWine(d *desk) {
	d.write("pass.cmd", "@tool echo %*\r\n")
	odd := []string{"a&b", "a|b", "a>b", `a b\`, "^!", "(a,b)", ""}
	d.onWine(slices.Concat([]string{"run", "-k", "./pass.cmd", ":::"}, odd)...).exits(0).prints(strings.Join(odd, "\n") + "\n")
	d.onWine("exec", "./pass.cmd", "a&b").exits(0).prints("a&b\n")
	d.onWine("run", "./pass.cmd", ":::", "%OS%", `a"&b`).exits(1).prints("").says("a batch file cannot take")
	d.onWine("run", "cmd", "/c", "tool", "echo", ":::", "a&b", "c").exits(1).prints("c\n").says("cmd.exe would read")
	d.sh(`seq 10000 12000 >lines; wine allcores run -X -j 1 -k ./pass.cmd :::: lines | tr '|' '\n' | cmp - lines`).exits(0)
}

// hasNoBeat waits until tool.exe has stopped writing a file. It would go on for a minute.
func (d *desk) hasNoBeat(name string) {
	d.Helper()
	d.sh(`test -e $1; rm $1; sleep 0.5; test ! -e $1`, name).exits(0)
}

func descendantsOnWine(d *desk) {
	d.onWine("run", "--timeout", "3s", "tool", "leave", ":::", "left").exits(1).says("1 of 1 job failed")
	d.hasNoBeat("left")
	d.onWine("compare", "--runs", "1", "--setup", "tool leave server", "tool echo").exits(0)
	d.hasNoBeat("server")
}

func logOnWine(d *desk) {
	d.write("a", "1")
	d.onWine("run", "--log", "log", "tool", "echo", ":::", "a").exits(0)
	d.onWine("run", "--log", "log", "--resume", "tool", "echo", ":::", "a", "b").exits(0).prints("b\n")
	d.write("a", "changed")
	d.onWine("run", "--log", "log", "--resume", "tool", "echo", ":::", "a", "b").exits(2).says("a has changed")

	first := d.onWine("run", "--log", "log", "tool", "beat", ":::", "beat").start()
	d.awaitProcess("beat")
	d.onWine("run", "--log", "log", "--resume", "tool", "echo", ":::", "a").exits(2).says("another allcores is using it")
	first.signal(syscall.SIGKILL).exits(-int(syscall.SIGKILL))
	d.onWine("run", "--log", "log", "--resume", "tool", "echo", ":::", "a").exits(0).prints("a\n")
	d.hasNoBeat("beat")
}

func archivesOnWine(d *desk) {
	d.write("in.tgz", gzipped(tarOf(file("a", "1"), file("d/b", "2"))))
	d.onWine("run", "-k", "--from", "in.tgz", "--stdin", "{}", "tool", "cat").exits(0).prints("12")
	d.write("cases.tar", tarOf(file("A.c", "1"), file("a.c", "2")))
	d.onWine("run", "--from", "cases.tar", "--unpack-to", "out", "tool", "echo").exits(2).prints("").says("would be one file")
	d.onWine("golden", "record", "suite", "--from", "cases.tar", "tool", "compile").exits(2).says("would be one file")
}

func goldenOnWine(d *desk) {
	for _, name := range []string{"a", "b", "d/c"} {
		d.write("src/"+name, "text of "+name+"\n")
	}
	d.onWine("golden", "record", "suite", "--from", "src", "tool", "compile").exits(0)
	d.onWine("golden", "check", "suite", "tool", "compile").exits(0).says("3 same")
	d.onWine("golden", "check", "suite", "tool", "compile", "{}", "d/c", "other").exits(1).says("2 same, 1 changed", `^\+text of other`)
	d.onWine("golden", "accept", "suite").exits(0)
	d.onWine("golden", "check", "suite").exits(0).says("3 same")
	// A suite is the same on every system.
	d.allcores("golden", "check", "suite", "--from", "src", "sh", "-c", "sed s,d/c,other, $0 >$0.o; echo wrote $0.o", "{}").
		exits(0).says("3 same")
}

func timingOnWine(d *desk) {
	d.onWine("compare", "--runs", "8", "tool sleep 1ms", `tool sleep "400ms" && tool echo`).exits(0).says(`\A'tool sleep 1ms' is faster`)
	d.onWine("compare", "--runs", "1", "--show-output", `tool echo in\a.c 'C:\x y'`).exits(0).says(`^in\\a\.c\|C:\\x y`)
	d.onWine("compare", "tool sleep never | tool cat").exits(2).says("a pipeline needs bash")
	d.onWine("tune", "-p", "wait=400ms,1ms", "--json", "r.json", "tool", "sleep", "{wait}").exits(0).says(`\A[^,]*wait=1ms`)
	d.onWine("tune", "--runs", "1", "tool", "echo").exits(0).says("gomaxprocs")
	d.sh("echo data >in; wine cmd /c 'allcores tune tool cat <in'").exits(2).says("stdin is empty in each sample")
}
