//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/lab"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func TestTuneRanksGzipLevels(t *testing.T) {
	testenv.Tools(t, "gzip")
	d := newDesk(t)
	random := rand.New(rand.NewPCG(2, 1))
	var text strings.Builder
	for range 150_000 { // With so few words, level 9 takes many times as long.
		text.WriteString([]string{"all ", "cores ", "run ", "work "}[random.IntN(4)])
	}
	d.write("text", text.String())
	d.allcores("tune", "-p", "level=9,1", "--json", "r.json", "gzip", "-{level}", "-c", "text").
		exits(0).says("^  gzip -1 -c text$", `times as fast \(.*\) as the baseline`)
	best := decode[tune.Results](d, d.read("r.json")).Best
	if best.Params["level"] != "1" || best.Wall <= 0 {
		t.Errorf("the best is %+v", best)
	}
}

func TestPeakMemoryIsTheChilds(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.sh("allcores tune -p size=1,100M --exhaustive --runs 1 --json r.json " +
		"dd if=/dev/zero of=/dev/null count=1 bs={size}").exits(0)
	for _, s := range decode[tune.Results](d, d.read("r.json")).Settings {
		peak := s.Samples[0].PeakMemory
		isPlausible := peak > 0 && peak <= 6<<20
		if s.Params["size"] == "100M" {
			isPlausible = peak >= 100<<20
		}
		if !isPlausible {
			t.Errorf("a buffer of %s took %d bytes", s.Params["size"], peak)
		}
	}
}

func TestInterruptKeepsTheSamples(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const hangOnSixthCall = "echo >>calls; [ $(wc -l <calls) -lt 6 ] || { echo $$ >pid; exec sleep 999; }"
	p := d.allcores("tune", "-p", "n=1,2", "--json", "r.json", "sh", "-c", hangOnSixthCall, "{n}").start()
	sample := d.awaitProcess("pid")
	p.signal(syscall.SIGINT).exits(130).says("interrupted", "^4 samples")
	d.awaitEnd(sample)
	d.allcores("report", "r.json").exits(0).says("^4 samples")
}

func TestPrimesUnderEveryControl(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	allowed := allcores.AllowedCPUs().String()
	for _, split := range []string{"none", "static", "allcores"} {
		for _, pin := range []string{"", "--pin " + allowed, "--pin-in-place"} {
			for _, other := range []string{"", "--lock-threads", "--nice 19", "--lock-threads --nice 19"} {
				line := fmt.Sprintln("work primes --to 5000 --workers 7 --split", split, pin, other)
				d.allcores(strings.Fields(line)...).exits(0).prints("669\n")
			}
		}
	}
	d.command(static, "work", "primes", "--to", "200000", "--workers", "50", "--lock-threads", "--pin", allowed).
		exits(0).prints("17984\n")
}

func TestLabAsAPlainUserWithoutACompiler(t *testing.T) {
	t.Parallel()
	d := newDesk(t).asPlainUser()
	d.env = append(d.env, "PATH="+filepath.Dir(static))
	p := d.command(static, "lab", "--runs", "1", "--json", "lab.json").
		exits(0).says(`left out:\s+cc\s+is\s+not`, `left\s+out:\s+c\+\+\s+is\s+not`)
	if d.user != nil && machine.ReadBudget().Capacity() > 1 {
		p.says("Quotas are left out")
	}
	p.isNoWiderThan(100)
	saved, err := os.Open(d.path("lab.json"))
	d.must(err)
	defer saved.Close()
	all, err := tune.Read(saved)
	d.must(err)
	if len(all) != len(lab.Names()) || len(all) != 10 {
		t.Fatalf("%d experiments ran", len(all))
	}
	for _, results := range all {
		if len(results.Experiment.Comparisons) == 0 {
			t.Errorf("%s found nothing", results.Experiment.Name)
		}
	}
	d.leftNoScratch()
}

func (p *process) isNoWiderThan(columns int) {
	p.desk.Helper()
	colours := regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]|\r`)
	for line := range strings.SplitSeq(colours.ReplaceAllString(p.stdout.String(), ""), "\n") {
		if utf8.RuneCountInString(line) > columns {
			p.desk.Errorf("this is wider than %d columns: %s", columns, line)
		}
	}
}

func TestAReportFitsItsTerminal(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "script")
	d := newDesk(t)
	d.env = append(d.env, "TERM=xterm")
	long := strings.Repeat("word ", 30)
	d.sh(`allcores tune --runs 1 --json r.json -p "a_long_name=$(echo $1 | tr ' ' _ | cut -c1-30),y" -p other=1,2 \
		echo 'one word' $1 {other} {a_long_name}`, long).exits(0).isNoWiderThan(100)
	p := d.command("script", "-qec", "stty cols 44; allcores report r.json", "/dev/null").exits(0).says("no room for")
	p.isNoWiderThan(44)

	// The winner's command can still be pasted.
	command := regexp.MustCompile(`(?m)^  echo(.*\\\n)+.*`).FindString(d.allcores("report", "r.json").exits(0).stdout.String())
	d.sh(command).exits(0).says("^one word " + long + "[12] ")
}
