package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// sizeRaces take each path through the command at a usual size and at ten times that.
func sizeRaces() (races []race) {
	for _, kind := range []struct {
		name, unit string
		usual      int
		contenders func(n int) []contender
	}{
		{"input sources and output modes", "job", 1000, sourcesAndModes},
		{"archives", "file", 3000, archives},
		{"resuming a finished log", "line", 100_000, resuming},
		{"golden with a tiny tool", "input", 5000, goldenPaths},
		{"golden with one large output", "MB", 100, largeOutput},
		{"reports", "sample", 10_000, reports},
	} {
		for _, n := range []int{kind.usual, 10 * kind.usual} {
			races = append(races, race{
				name: fmt.Sprintf("size/%s, %d", kind.name, n),
				unit: kind.unit, units: n, rounds: 1,
				contenders: func() []contender { return kind.contenders(n) },
			})
		}
	}
	return races
}

func sourcesAndModes(n int) []contender {
	sh(fmt.Sprintf(`seq %d >list; tr '\n' '\0' <list >list0`, n))
	sh("rm -rf many; mkdir many; cd many; xargs touch <../list")
	var all []contender
	for _, words := range []string{
		"echo <list",
		"-0 echo <list0",
		"echo :::: list",
		"echo ::: $(cat list)",
		"--from many echo",
		"-k echo <list",
		"--tag echo <list",
		"--line-buffer echo <list",
		"--log log echo <list",
		"--stats echo <list",
		"--timeout 1m echo <list",
		"-j auto echo <list",
		"-j 64 echo <list",
		"--nice 1 echo <list",
		"--shell echo <list",
	} {
		all = append(all, watched(words, "", "allcores run "+words+" >/dev/null"))
	}
	return all
}

func archives(n int) []contender {
	sh("rm -rf corpus.* in; mkdir in")
	writeCorpus(filepath.Join(workDir, "corpus.tar"), n, 4000)
	sh("gzip -k corpus.tar; bzip2 -k corpus.tar; xz -k -1 corpus.tar; zstd -q corpus.tar")
	sh("tar -xf corpus.tar -C in; cd in; zip -qr ../corpus.zip .")
	var all []contender
	for _, format := range []string{"tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst", "zip"} {
		unpack := "tar -C unpacked -xf corpus." + format
		if format == "zip" {
			unpack = "unzip -q -d unpacked corpus.zip"
		}
		tool := strings.Fields(unpack)[0]
		byHand := "mkdir unpacked; " + unpack + "; ls unpacked | xargs true; rm -r unpacked"
		all = append(all,
			watched(format, "", "allcores run -X --from corpus."+format+" true"),
			scripted("  with "+tool+" and xargs", byHand, 0),
		)
	}
	return all
}

func resuming(n int) []contender {
	// One real entry is the pattern for all.
	sh(fmt.Sprintf(`rm -f log; allcores run --log log true ::: @; seq %d >list
		awk 'NR == 1 { split($0, p, "@"); next } { print p[1] $0 p[2] $0 p[3] }' log list >long`, n))
	return []contender{watched("--resume", "", "allcores run --log long --resume true <list")}
}

// goldenSteps records with one tool, and checks with it and with one that changes every output alike.
func goldenSteps(from, same, other string) []contender {
	sh("rm -rf suite")
	return []contender{
		watched("record", "", "allcores golden record suite --from "+from+" "+same),
		watched("check", "", "allcores golden check suite "+same),
		watched("check, all changed", "", "allcores golden check suite "+other+" >/dev/null || test $? = 1"),
		watched("accept all", "", "allcores golden accept suite"),
	}
}

func goldenPaths(n int) []contender {
	write("concat.c", concatSource)
	sh("cc -O2 -static -o concat concat.c; rm -f corpus.tar")
	writeCorpus(filepath.Join(workDir, "corpus.tar"), n, 400)
	write("banner", "version 2\n")
	return goldenSteps("corpus.tar", "./concat {}", "./concat "+filepath.Join(workDir, "banner")+" {}")
}

func largeOutput(megabytes int) []contender {
	sh("rm -rf one; mkdir one; touch one/input")
	same := fmt.Sprintf("head -qc %d000000 {} /dev/zero", megabytes)
	oneByteMore := fmt.Sprintf("head -qc %d000001 {} /dev/zero", megabytes)
	return goldenSteps("one", same, oneByteMore)
}

// The parts of a results file with two axes of ten values each.
const (
	sampleJSON  = `{"round": %d, "value": %g, "wall_s": %[2]g}`
	settingJSON = `{"params": {"a": "%d", "b": "%d"}, "samples": [%s]}`
	axisJSON    = `{"name": "%s", "kind": "param", "default": "0",
		"values": ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"]}`
	resultsJSON = `{"format": 1, "objective": {"name": "wall time", "seconds": true},
		"sweeps": [{"axes": [%s, %s]}], "settings": [%s]}`
)

// results returns a results file of tune with this many samples. Each setting is 1% slower than the one before.
func results(samples int) string {
	const side = 10
	var settings []string
	for i := range side * side {
		each := make([]string, samples/side/side)
		for round := range each {
			noise := float64(mix(uint64(i*samples+round))%1000) / 1e4
			each[round] = fmt.Sprintf(sampleJSON, round+1, 1+float64(i)/100+noise)
		}
		settings = append(settings, fmt.Sprintf(settingJSON, i/side, i%side, strings.Join(each, ",")))
	}
	return fmt.Sprintf(resultsJSON, fmt.Sprintf(axisJSON, "a"), fmt.Sprintf(axisJSON, "b"), strings.Join(settings, ","))
}

func reports(samples int) []contender {
	write("results.json", results(samples))
	all := []contender{watched("terminal", "", "allcores report results.json")}
	for _, format := range []string{"html", "csv", "markdown", "benchstat", "json"} {
		all = append(all, watched(format, "", "allcores report results.json --"+format+" exported"))
	}
	return all
}
