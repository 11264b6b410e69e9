//go:build linux

package main

// These tests run command lines through the real GNU parallel and xargs, and through allcores.

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// In these lines, RUN stands for either tool, with -k. SHELL is the flag without which allcores has no shell.
var sameInBoth = []string{
	// Lists and placeholders.
	`RUN echo ::: a 'b c' "it's" '$x' '*'`,
	`RUN echo {} {.} {/} {//} {/.} ::: d/a.tar.gz a /a.b d.e/f`,
	`RUN echo {#}:{} ::: a b c`,
	`RUN -j 1 echo {%} {} ::: a b`,
	`RUN echo pre{}post ::: a b`,
	`RUN echo ::: a b ::: 1 2 ::: x y`,
	`RUN echo {2}-{1/.} ::: d/a.c b.c ::: 1 2`,
	`RUN echo {-1} {-2} ::: a b ::: 1 2`,
	`RUN echo :::: list`,
	`RUN echo :::: list list`,
	`RUN echo :::: - ::: 1 2 <list`,
	`RUN echo <list`,
	`printf 'a b\0c\nd\0' | RUN -0 printf '%s.'`,
	`RUN echo </dev/null`,
	`RUN SHELL 'echo {} | tr a-z A-Z' ::: a 'b;c'`,
	`RUN --tag echo x ::: a b`,
	`RUN --line-buffer echo ::: a b c`,
	`RUN --dry-run gzip -k ::: a b`,
	`RUN -X -j 1 echo x{}y ::: a b c`,
	`RUN -I @ echo @ {} {.} ::: a.c`,
	`RUN -I FILE echo in/FILE ::: a b`,
	`RUN -I{} echo {}.bak ::: a`,
	`RUN -I % find % -name list -exec basename {} '\;' ::: .`,
	// Linked lists.
	`RUN echo ::: a b :::+ 1 2`,
	`RUN echo {2}{1} ::: a b :::+ 1 2 :::+ x y`,
	`RUN echo ::: a b :::+ 1 2 ::: x y`,
	`RUN echo ::: x y ::: a b :::+ 1 2`,
	`RUN echo :::: list ::::+ list`,
	`RUN --link echo ::: a b ::: 1 2`,
	`RUN --xapply echo {1}={2} :::: list ::: 1 2 3`,
	// Several inputs for a job.
	`RUN -N 2 echo ::: a b c d e`,
	`RUN -N2 echo {2}-{1} ::: a b c d`,
	`RUN -N2 echo x{}y ::: a b c`,
	`RUN -N2 echo {#} {1.} {2/} ::: a.c d/b c.c d/e`,
	`RUN -N2 echo ::: a b ::: 1 2 3`,
	`RUN -N0 echo hi {#} ::: a b`,
	`RUN -n 2 echo ::: a b c`,
	`RUN --max-args 2 echo {.} ::: a.c b.c c.c`,
	`RUN -L 2 echo <list`,
	`RUN --tag -N2 echo ::: a b`,
	// Tables.
	`RUN --colsep , echo {3} {1} :::: plain.csv`,
	`RUN --colsep , echo :::: plain.csv`,
	`RUN -C , echo {2/} {2.} {-1} <plain.csv`,
	`RUN --colsep , --header : echo {r2} {sample} :::: plain.csv`,
	`RUN --colsep , --header : echo {r1/.} {r1//} {1} :::: plain.csv`,
	`RUN --colsep , echo {1} {4} :::: plain.csv ::: x y`,
	`RUN --colsep '\t' echo {2}:{1} :::: plain.tsv`,
	`RUN --header : echo {size} {name} :::: plain.tsv`,
	`RUN --header : echo {x}{y} ::: x 1 2 ::: y a b`,
	`printf 'a , b\n' | RUN --colsep , echo {1}-{2}`,
	`printf 'a,,c\n' | RUN --colsep , echo {1}-{2}-{3}`,
	`printf 'a|b\n' | RUN --colsep '\|' echo {2}`,
	`printf 'a   b\n' | RUN --colsep ' +' echo {2}`,
	`RUN --colsep : echo {2} ::: a:1 b:2`,
	`RUN --colsep , --tag echo :::: plain.csv`,
	// --plus.
	`RUN --plus echo {..} {/..} {...} {/...} ::: d/a.b.c.gz d.e/a.gz a.tar.gz`,
	`RUN --plus echo {+/} {+.} {+..} ::: d/e/a.tar.gz`,
	`RUN --plus echo {%.gz} {%_R.*} {%%_R.*} ::: a_R1_R2.gz b`,
	`RUN --plus echo '{#d/}' '{#.*/}' '{##.*/}' ::: d/d/a b`,
	`RUN --plus echo {/_R1/_R2} {//a/X} '{/#a/X}' {/%a/X} {/_R1/} ::: a_R1_R1a`,
	`RUN --plus echo {2%.c} {1/a/b} {2..} ::: aa ::: x.y.c`,
	// --pipe.
	`seq 10 | RUN --pipe -N 3 wc -l`,
	`seq 10 | RUN --pipe -L 2 -N 2 wc -l`,
	`seq 10 | RUN --pipe -L 3 --block 7 wc -l`,
	`seq 9 | RUN --pipe --block 5 paste -s`,
	`seq 100000 | RUN --pipe --block 10k cat | cksum`,
	`seq 5 | RUN --pipe --header : -N 2 paste -s`,
	`printf '>a\nx\n>b\ny\nz\n' | RUN --pipe --recstart '>' -N 1 paste -s`,
	`printf 'a>b>c' | RUN --pipe --recstart '>' --recend '' -N 1 wc -c`,
	`printf 'a\n\nb\nc\n\nd' | RUN --pipe --recend '\n\n' -N 1 wc -c`,
	`seq 4 | RUN --pipe -N 2 SHELL 'echo {#}; cat'`,
	`RUN --pipe wc -l </dev/null`,
	// When jobs start.
	`RUN -j 1 --halt soon,fail=2 SHELL 'echo {}; test {} = a' ::: a b c d 2>/dev/null || echo failed`,
	`RUN -j 1 --halt now,fail=1 SHELL 'echo {}; test {} = a' ::: a b c 2>/dev/null || echo failed`,
	`RUN -j 1 --halt soon,fail=50% SHELL 'echo {}; false' ::: 1 2 3 4 5 6 7 8 2>/dev/null || echo failed`,
	`RUN --halt never SHELL 'echo {}; false' ::: a b 2>/dev/null || echo failed`,
	`RUN --delay 0.01 -j 50% echo ::: a b`,
	`RUN -j +1 echo ::: a b`,
	`RUN --nice 19 SHELL 'nice; : {}' ::: a`,
}

// equivalents has a line of another tool, and one of allcores that follows the message for its flag.
var equivalents = [][2]string{
	{`xargs -P 2 -n 5 echo <list`, `RUN -j 2 -n 5 echo <list`},
	{`xargs -a list -I @ echo x@`, `RUN -I @ echo x@ :::: list`},
	{`printf 'a,b' | xargs -d , -n 1 echo`, `printf 'a,b' | tr , '\0' | RUN -0 echo`},
	{`xargs -r echo hi </dev/null`, `RUN echo hi </dev/null`},
	{`xargs -E b -n 1 echo <list`, `sed '/^b$/,$d' list | RUN echo`},
	{`xargs -l echo <list`, `RUN -N 1 echo <list`},
	{`xargs -i echo x{} <list`, `RUN echo x{} <list`},
	{`xargs -x -s 1000 echo <list`, `RUN -X -j 1 echo <list`},
	{`RUN -j 1 --process-slot-var S 'echo $((S + 1)); :' ::: a`, `RUN -j 1 env S={%} sh -c 'echo $S' {} ::: a`},
	{`RUN --skip-first-line echo <list`, `RUN --header echo <list`},
	{`RUN --filter '"{}" ne "b"' echo <list; true`, `grep -v b list | RUN echo`},
	{`RUN --arg-sep ,, echo ,, :::`, `echo ::: | RUN echo`},
	{`RUN --er @ echo @ {.} ::: a.c`, `RUN echo {.} {{.}} ::: a.c`},
	{`RUN -q printf '%s;\n' ::: a`, `RUN printf '%s;\n' ::: a`},
	{`RUN --wd / ls -d ::: etc`, `RUN env -C / ls -d ::: etc`},
	{`f() { echo $V$1; }; export -f f; V=v RUN --env f f ::: a`, `f() { echo $V$1; }; export -f f; V=v RUN SHELL f ::: a`},
	{`RUN -j 1 -u echo ::: a b`, `RUN -j 1 --line-buffer echo ::: a b`},
	{`RUN --tagstring {} echo x ::: a`, `RUN --tag echo x ::: a`},
	{`RUN --results 'o/{}' echo ::: a >/dev/null; cat o/a`, `RUN --stdout 'o/{}' echo ::: a; cat o/a`},
	{
		`RUN --joblog j test -e ::: list x || touch x; RUN --joblog j --resume-failed test -e ::: list x; echo $?`,
		`RUN --log j test -e ::: list x || touch x; RUN --log j --resume test -e ::: list x; echo $?`,
	},
	{`RUN --pipepart -a list --block 1M wc -l`, `RUN --pipe wc -l :::: list`},
	{`RUN --pipe --fifo cat {} <list`, `RUN --pipe cat /dev/stdin <list`},
	{`RUN --load 1000 echo ::: a`, `RUN -j auto echo ::: a`},
	{`echo '{}' >t; RUN --tmpl t=t{#} cat t{#} ::: a`, `echo '@' >t; RUN SHELL 'sed s/@/{}/ t' ::: a`},
}

// deliberate has what each tool prints for a line, and the words with which the manual's table says so.
var deliberate = []struct{ line, parallel, allcores, inManual string }{
	{`RUN echo ::: a b c :::+ 1 2`, "a 1\nb 2\n", "failed\n", "Linked lists of different lengths"},
	{`RUN --link echo ::: a b ::: 1`, "a 1\nb 1\n", "failed\n", "Linked lists of different lengths"},
	{`RUN -N2 echo {1}-{2} ::: a b c`, "a-b\nc-\n", "a-b\nfailed\n", "`{2}` in a last job"},
	{`RUN -n2 echo x{}y ::: a b`, "xa by\n", "xay xby\n", "`x{}y` under `-n`"},
	{`printf 'a,b\nc\n' | RUN -C , echo {1}-{2}`, "a-b\nc-\n", "failed\n", "A short row"},
	{`printf '"a,b",c\n' | RUN -C , echo {2}`, "b\"\n", "c\n", "Quotes in a table"},
	{`printf 'a,b\n' | RUN -C , echo x{}y`, "xa by\n", "failed\n", "`x{}y` with several columns"},
	{`printf 'Name\na\n' | RUN --header : echo {name}`, "{name} a\n", "a\n", "A column's name"},
	{`printf 'a\n\nb\r\n' | RUN echo {}.`, "a.\n.\nb\r.\n", "a.\nb.\n", "Blank lines"},
	{`printf '>a>b\n>c\n' | RUN --pipe --recstart '>' -N1 wc -c`, "2\n3\n3\n", "5\n3\n", "`--recstart` alone"},
	{`seq 2 | RUN --pipe --tag wc -l`, "\t2\n", "block 1\t2\n", "`--tag` under `--pipe`"},
	{`RUN echo '{= $_++ =}' ::: 1`, "2\n", "failed\n", "`{= … =}`"},
	{`RUN -j 0 echo ::: a`, "a\n", "failed\n", "`-j 0`"},
	{`RUN --timeout 5 echo ::: a`, "a\n", "failed\n", "`--timeout 5`"},
	{`RUN --retries 2 SHELL 'echo >>n; false {}' ::: a || wc -l <n`, "2\n", "3\n", "`--retries 2`"},
	{`RUN false ::: a b || echo $?`, "2\n", "1\n", "The exit status"},
}

// runAs returns what a line prints with one of the tools in it, in a directory of its own.
func runAs(t *testing.T, tool, line string) string {
	t.Helper()
	d := newDesk(t)
	d.env = append(d.env, "HOME="+d.tmp, "PARALLEL_SHELL=/bin/bash", "LC_ALL=C")
	d.write("list", "a\nb\nc\n")
	d.write("plain.csv", "sample,r1,r2\ns1,d/a.fq,d/b.fq\ns 2,c.fq,e.fq\n")
	d.write("plain.tsv", "name\tsize\na b\t1\n5\" disk\t2\n")
	words := strings.NewReplacer("RUN", "allcores run -k", "SHELL", "--shell", `'\;'`, `';'`)
	if tool == "parallel" {
		words = strings.NewReplacer("RUN", "parallel --will-cite -k", "SHELL", "")
	}
	return d.command("bash", "-c", words.Replace(line)+" || echo failed").exits(0).stdout.String()
}

func TestGNUParallelGivesTheSameOutput(t *testing.T) {
	testenv.Tools(t, "parallel", "xargs", "bash")
	pairs := equivalents
	for _, line := range sameInBoth {
		pairs = append(pairs, [2]string{line, line})
	}
	for _, pair := range pairs {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			want := runAs(t, "parallel", pair[0])
			isVoid := want == "failed\n" || want == "" && !strings.Contains(pair[0], "</dev/null")
			if got := runAs(t, "allcores", pair[1]); got != want || isVoid {
				t.Errorf("%s prints\n%q, and %s\n%q", pair[1], got, pair[0], want)
			}
		})
	}
}

func TestGNUParallelDiffersAsTheManualSays(t *testing.T) {
	testenv.Tools(t, "parallel", "bash")
	manual, err := os.ReadFile(sourceRoot + "/docs/parallel.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range deliberate {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			theirs, ours := runAs(t, "parallel", c.line), runAs(t, "allcores", c.line)
			if theirs != c.parallel || ours != c.allcores {
				t.Errorf("%s prints %q in GNU parallel, and %q in allcores", c.line, theirs, ours)
			}
			if !strings.Contains(string(manual), "\n| "+c.inManual) {
				t.Errorf("the manual has no row for %s", c.inManual)
			}
		})
	}
}

func TestEveryFlagOfGNUParallelAndXargsGetsAnAnswer(t *testing.T) {
	testenv.Tools(t, "parallel", "xargs")
	d := newDesk(t)
	d.env = append(d.env, "HOME="+d.tmp)
	listed := d.sh("parallel --shell-completion bash; xargs --help | grep '^ *-' | cut -c 1-30").exits(0).stdout.String()
	_, listed, _ = strings.Cut(listed, "compgen -W")
	flags := regexp.MustCompile(`[ "](--[a-z][\w-]*|-[a-zA-Z0]\b)`).FindAllStringSubmatch(listed, -1)
	if len(flags) < 200 {
		t.Fatalf("only %d flags were found", len(flags))
	}
	for _, flag := range flags {
		if flag[1] == "--help" || flag[1] == "-h" || flag[1] == "--version" {
			continue
		}
		_, err := newParser("run").Parse([]string{"run", flag[1]})
		if err != nil && strings.HasPrefix(usageError([]string{"run"}, err).Error(), "unknown flag") {
			t.Errorf("%s gets no answer", flag[1])
		}
	}
}
