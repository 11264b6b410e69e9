package main

import "fmt"

// warmRaces take the sources from a tar if one is named.
func warmRaces(corpus string) []race {
	const sources = "rm -rf in; mkdir in; tar -xf corpus.tar -C in; (cd in; ls *.c | head -n 200) >list"
	const sounds = `rm -rf in; mkdir in; ffmpeg -v error -f lavfi -i sine=d=1 in/0.wav
		for i in $(seq 199); do cp in/0.wav in/$i.wav; done; ls in >list`
	onInputs := func(prepare, command string, target float64) race {
		return race{name: "warm/" + command, unit: "job", units: 200, rounds: 3, contenders: func() []contender {
			placeCorpus(corpus, 200, 4000)
			sh(prepare)
			return warmAndFresh(command, target)
		}}
	}
	return []race{
		onInputs(sources, "clang -w -S", 2),
		onInputs(sources, "clang-format", 2.7),
		onInputs(sounds, "ffprobe -v error -show_format", 3.3),
		onInputs(sources, "gcc -w -S", 0),
		onInputs(sources, "tcc -w -c", 0),
		{name: "warm/true", unit: "job", units: 4000, rounds: 5, contenders: warmTrue},
		{name: "warm/golden check, clang", unit: "run", units: 1, rounds: 3, contenders: func() []contender {
			return warmCheck(corpus)
		}},
	}
}

func warmAndFresh(command string, target float64) []contender {
	write("each.mk", fmt.Sprintf("all: $(addsuffix .job,$(shell cat ../list))\n%%.job:\n\t@%s $*\n", command))
	inDirectory := func(name, line string, target float64) contender {
		return scripted(name, "cd in; "+line+" <../list >../printed", target)
	}
	return []contender{
		inDirectory("allcores run --warm", "allcores run --warm "+command, 0),
		inDirectory("make -j", "make -r -j$J -f ../each.mk", target),
		inDirectory("xargs -P", "xargs -n1 -P$J "+command, target),
	}
}

func warmTrue() []contender {
	spawnLoop := manyShortJobs()[1]
	spawnLoop.target = 1.05
	return []contender{scripted("allcores run --warm", "allcores run --warm true <list", 0), spawnLoop}
}

func warmCheck(corpus string) []contender {
	const command = " clang -w -S {} -o {.}.s"
	placeCorpus(corpus, 3000, 4000)
	write("clang.mk", "all: $(patsubst %.c,../out/%.s,$(wildcard *.c))\n../out/%.s: %.c\n\t@clang -w -S $< -o $@\n")
	sh("allcores golden record suite --force --from corpus.tar --exclude 'HDR_*' --output {.}.s --warm" + command)
	return []contender{
		watched("allcores golden check --warm", "", "allcores golden check suite --warm"+command),
		pipeline("tar, make and diff", "make -r -j$J -f ../clang.mk", 2),
	}
}
