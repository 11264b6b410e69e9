package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	unpack  = "rm -rf in out; mkdir in out; tar -xf corpus.tar -C in; cd in; "
	keepAll = `tcc -c "$0" -o "../out/$0.o" >"../out/$0.out" 2>&1; echo $? >"../out/$0.status"`
)

// pipeline returns a contender whose script fills the directory "out". Like allcores, it then compares that with a
// reference, and removes what it has unpacked.
func pipeline(name, script string, target float64) contender {
	reference := "'reference of " + name + "'"
	sh(unpack + script + "; cd ..; rm -rf " + reference + "; mv out " + reference)
	return scripted(name, unpack+script+"; cd ..; diff -r out "+reference+"; rm -rf in out", target)
}

// goldenRaces take a corpus from a file if one is named, and otherwise generate one.
func goldenRaces(smallFile, largeFile string) []race {
	const withMake = "make -r -j$J -f ../objects.mk"
	const withParallel = "ls *.c | parallel --will-cite -j$J tcc -c {} -o ../out/{.}.o"
	return []race{{
		name: "golden/3,000 sources, 12 MB",
		unit: "run", units: 1, rounds: 5,
		contenders: func() []contender {
			placeCorpus(smallFile, 3000, 4000)
			return []contender{
				goldenCheck(),
				pipeline("tar, xargs, sh and diff", "ls *.c | xargs -n1 -P$J sh -c '"+keepAll+"'", 1.8),
				pipeline("tar, make and diff", withMake, 1),
				pipeline("tar, GNU parallel and diff", withParallel, 0),
			}
		},
	}, {
		name: "golden/15,000 sources, 1 GB",
		unit: "run", units: 1, rounds: 3,
		contenders: func() []contender {
			placeCorpus(largeFile, 15_000, 66_667)
			return []contender{goldenCheck(), pipeline("tar, make and diff", withMake, 1.2)}
		},
	}, {
		name: "golden/one input of 15,000, again",
		unit: "run", units: 1, rounds: 5,
		contenders: func() []contender {
			placeCorpus(largeFile, 15_000, 66_667)
			return checkOfOne()
		},
	}}
}

// placeCorpus puts a makefile and corpus.tar into workDir. The corpus is the named file, or else a generated one.
func placeCorpus(file string, files, meanBytes int) {
	write("objects.mk", "all: $(patsubst %.c,../out/%.o,$(wildcard *.c))\n../out/%.o: %.c\n\t@tcc -c $< -o $@\n")
	sh("rm -f corpus.tar")
	corpus := filepath.Join(workDir, "corpus.tar")
	if file == "" {
		writeCorpus(corpus, files, meanBytes)
		return
	}
	check(os.Symlink(must(filepath.Abs(file)), corpus))
}

// goldenCheck records a suite from the corpus, and returns the contender that checks it.
func goldenCheck() contender {
	sh("allcores golden record suite --force --from corpus.tar --exclude 'HDR_*' --output {.}.o tcc -c {} -o {.}.o")
	return watched("allcores golden check", "", "allcores golden check suite tcc -c {} -o {.}.o")
}

// checkOfOne races a check of one input, whose copy of the corpus is already unpacked, against unpacking alone.
func checkOfOne() []contender {
	goldenCheck()
	first := strings.TrimSpace(sh(`tar -tf corpus.tar | grep -m 1 '\.c$'`))
	// The copy is kept in workDir, and so goes with it.
	const inWorkDir = "mkdir -p tmp; TMPDIR=$PWD/tmp"
	command := "allcores golden check suite --only " + first + " tcc -c {} -o {.}.o"
	sh(inWorkDir + " " + command)
	unpacking := contender{name: "tar -x", target: 10, selfTimed: func() time.Duration {
		sh("rm -rf in; mkdir in")
		start := time.Now()
		sh("tar -xf corpus.tar -C in")
		return time.Since(start)
	}}
	return []contender{watched("allcores golden check --only", inWorkDir, command), unpacking}
}

// functionSource is one function of a generated source.
const functionSource = `unsigned step_%d(unsigned state, int rounds) {
	while (rounds-- > %d)
		state = MIX(state, %du);
	return state;
}
`

// writeCorpus writes C sources whose sizes are spread as real ones are, and last the header that all include.
func writeCorpus(path string, files, meanBytes int) {
	file := must(os.Create(path))
	archive := tar.NewWriter(file)
	random := rand.New(rand.NewPCG(1, 1))
	add := func(name string, content []byte) {
		check(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		must(archive.Write(content))
	}
	for i := range files {
		source := bytes.NewBufferString("#include \"HDR_mix.h\"\n")
		size := float64(meanBytes) * math.Exp(random.NormFloat64()-0.5) // This is log-normal, with the given mean.
		for n := 0; float64(source.Len()) < size; n++ {
			fmt.Fprintf(source, functionSource, n, random.IntN(9), random.Uint32())
		}
		add(fmt.Sprintf("source%05d.c", i), source.Bytes())
	}
	add("HDR_mix.h", []byte("#define MIX(a, b) ((a) * 31 ^ (b))\n"))
	check(archive.Close())
	check(file.Close())
}
