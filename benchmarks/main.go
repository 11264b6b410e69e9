// Command benchmarks times allcores beside its peers, and prints a table of ratios.
//
//	go run -C benchmarks . [-rounds N] [REGEXP]
//
// REGEXP chooses races by name; the default is the library's. "." runs all, which needs Linux, the peers' programs,
// tcc, clang, clang-format, ffmpeg and GNU time, and for exec the right to set a quota.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 0, "rounds for each race, instead of its own number")
	limit := flag.Duration("limit", time.Hour, "start no further round of a race after this `time`")
	only := flag.String("only", "", "run only the contenders that match this `regexp`")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	small := flag.String("small", "", "for golden, use this `tar` of C files in place of the small generated corpus")
	large := flag.String("large", "", "for golden, use this `tar` of C files in place of the large generated corpus")
	flag.Parse()
	defer func() { check(os.RemoveAll(workDir)) }()
	chosen := regexp.MustCompile("^(loop|short|tasks|pool|stream|adaptive)/")
	if flag.NArg() > 0 {
		chosen = must(regexp.Compile(flag.Arg(0)))
	}
	if *profile != "" {
		file := must(os.Create(*profile))
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	contenders := must(regexp.Compile(*only))

	fmt.Printf("%s, %s/%s, GOMAXPROCS %d. The ratio says how many times faster the first contender, allcores, is.\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	races := slices.Concat(
		loopRaces(), shortLoopRaces(), foldRaces(), taskRaces(), poolRaces(), streamRaces(), adaptiveRaces(),
		optionRaces(), commandRaces(), warmRaces(*small), goldenRaces(*small, *large), sizeRaces(),
	)
	for _, r := range races {
		if !chosen.MatchString(r.name) {
			continue
		}
		if *rounds > 0 {
			r.rounds = *rounds
		}
		r.run(contenders, *limit)
	}
}

// check ends the program on an error. It panics, so that the work directory is still removed.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// must is check for a function that also returns a value.
func must[T any](value T, err error) T {
	check(err)
	return value
}
