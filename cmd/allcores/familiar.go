package main

import (
	"slices"
	"strings"
)

// familiarFlags are those of xargs and GNU parallel that run lacks. Hyphens inside a name do not count, since GNU
// parallel has most names both with and without them.
var familiarFlags = []struct{ spellings, answer string }{
	// How many jobs, and when.
	{"-P --max-procs", "use -j N"},
	{"--load --memfree --memsuspend --noswap", "-j auto follows the load and the free memory"},
	{"--limit --shuf --term-seq --block-timeout --bt --total-jobs --total", noEquivalent},
	{"--use-sockets-instead-of-threads --use-cores-instead-of-threads --use-cpus-instead-of-cores", "use -j N"},
	{"--number-of-cpus --number-of-sockets --number-of-cores --number-of-threads", "allcores cpus shows them"},
	{"-H", "use --halt"},
	{"--semaphore --semaphore-timeout --st --semaphore-name --id --fg --bg --wait",
		"nothing does that between unrelated commands; under one run, --jobserver shares a limit"},

	// The inputs.
	{"-a --arg-file", "write :::: FILE after the command"},
	{"-d --delimiter", `inputs end in a newline, or with -0 in NUL: convert the list, as with tr , '\0'`},
	{"-r --no-run-if-empty", "leave it out, since an empty list never runs a job"},
	{"-E -e --eof", "cut the list first, as with sed '/^END$/,$d'"},
	{"-l", "use -N 1, or -L N"},
	{"-m -s -x --xargs --max-chars --exit",
		"-X spreads the inputs over a job for each worker, and -X -j 1 makes the fewest jobs"},
	{"--show-limits --max-line-length-allowed",
		"-X keeps within the limit by itself, and --dry-run shows its commands"},
	{"--link-input-source --xapply-input-source", "use :::+ or --link"},
	{"--skip-first-line", "use --header"},
	{"--trim", "cells of --colsep lose the spaces around them, and other inputs are taken as they are"},
	{"--filter", "filter the list first, as with grep"},
	{"--arg-sep --arg-file-sep", "to have ::: as an input, give it on stdin"},

	// The command.
	{"-i --replace", "write {} where the input goes, or choose another text with -I"},
	{"-U --extensionreplace --er --basenamereplace --bnr --dirnamereplace --dnr --basenameextensionreplace --bner " +
		"--seqreplace --slotreplace",
		"only {} can be renamed, with -I; doubled braces, as in {{.}}, pass the others on"},
	{"--rpl --parens", "there are no Perl expressions: use --plus, or the shell's own under --shell"},
	{"-q --quote", "leave it out, since an input is always one word, and there is no shell without --shell"},
	{"--shell-quote --shell_quote", "--dry-run prints commands with the quotes that they need"},
	{"--process-slot-var", "write {%} for the slot's number, as in env SLOT={%} COMMAND {}"},
	{"-W --wd --work-dir", "use env -C DIR COMMAND, or --from DIR to run on the files there"},
	{"--tmpdir --tempdir", "set TMPDIR"},
	{"--env --record-env --session",
		"leave it out, since jobs get all exported variables, and under --shell functions too"},
	{"-o --open-tty --tty -T --tmux --tmux-pane -p --interactive --ctrl-c --no-ctrl-c",
		"jobs have no terminal, and " + noEquivalent},
	{"--template --tmpl", "use --shell, with sed to fill the file in"},

	// The output.
	{"-t -v --verbose --dryrun --dr", "--dry-run prints the commands, and --log FILE records them"},
	{"-u --ungroup --lb --linebuffer --line-buffered --latest-line --ll", "use --line-buffer"},
	{"-g --group --silent --no-keep-order --no-k", "leave it out, since that is the default"},
	{"--keeporder", "use -k"},
	{"--tag-string --ctag --ctag-string", "use --tag"},
	{"--color --colour --color-failed --colour-failed --color-fail --colour-fail --cf",
		"output is passed on as it is, and the summary names the jobs that failed"},
	{"--bar --progress --eta", "leave it out, since a terminal always shows progress"},
	{"--results --result --res --files --output-as-files", "use --stdout and --stderr, as in --stdout 'out/{/}'"},
	{"--compress --compress-program --use-compress-program --decompress-program --use-decompress-program",
		"output waits uncompressed under TMPDIR, and " + noEquivalent},
	{"--joblog --jl", "use --log FILE"},
	{"--resume-failed --retry-failed", "--resume runs failed jobs again too"},
	{"--sql --sql-master --sql-worker --sql-and-worker", "there is no database, and --log FILE writes JSON Lines"},

	// Streams.
	{"--pipepart --pipe-part", "use --pipe with :::: FILE, which is read in place"},
	{"--spreadstdin", "use --pipe"},
	{"--cat --fifo", "use --pipe, and give the command /dev/stdin as its file"},
	{"--regexp --regex", "--recstart and --recend take plain text, and " + noEquivalent},
	{"--remove-rec-sep --rrs --round-robin --round --tee --bin --group-by", noEquivalent},

	// Other machines.
	{"-S --sshlogin --sshloginfile --slf --ssh --ssh-delay -M --controlmaster --onall --nonall --filter-hosts " +
		"--filter-host --hgrp --hostgrp --hostgroup --hostgroups", "use --shard K/N on each machine, or --slurm N"},
	{"--transfer --transfer-file --transfer-files --tf --return --trc --cleanup -B --basefile --bf --rsync-opts",
		"allcores copies no files between machines: --shard and --slurm expect them to be there"},

	// GNU parallel itself.
	{"--will-cite --citation --bibtex --nn --no-notice --gnu --tollef --plain", "leave it out"},
	{"-V", "use allcores --version"},
	{"--shell-completion", "use allcores completion"},
	{"-D --debug --bug -J --profile --min-version --shebang --hashbang -Y --embed", noEquivalent},
}

const noEquivalent = "nothing takes its place"

// answerToFamiliar says what to use in place of such a flag, or returns "".
func answerToFamiliar(flag string) string {
	plain := func(name string) string { return strings.ReplaceAll(name, "-", "") }
	isSame := func(spelling string) bool { return plain(spelling) == plain(flag) }
	for _, familiar := range familiarFlags {
		if slices.ContainsFunc(strings.Fields(familiar.spellings), isSame) {
			return familiar.answer
		}
	}
	// This is one of run's own flags, with other hyphens.
	for _, own := range newParser("run").Model.Children[0].Flags {
		if isSame(own.Name) || slices.ContainsFunc(own.Aliases, isSame) || own.Short != 0 && isSame(string(own.Short)) {
			return "use --" + own.Name
		}
	}
	return ""
}
