package main

import (
	"slices"
	"strings"
)

// familiarFlags are those of xargs and GNU parallel that run lacks.
var familiarFlags = []struct{ spellings, answer string }{
	{"-P --max-procs", "use -j N"},
	{"-n -N -L -l --max-args --max-lines --max-replace-args", "a job gets one input, or with -X as many as fit"},
	{"-m -s -x --xargs --max-chars", "-X spreads the inputs over a job for each worker, and -X -j 1 makes fewest jobs"},
	{"-I -i --replace", "write {} where the input goes"},
	{"-a --arg-file", "write :::: FILE after the command"},
	{"-d --delimiter", "inputs end in a newline, or with -0 in NUL"},
	{"-r --no-run-if-empty", "an empty list never runs a job"},
	{"-t -v -p --verbose --interactive --dryrun", "--dry-run prints the commands, and --log FILE records them"},
	{"-q --quote", "an input is always one word, and there is no shell without --shell"},
	{"-u --ungroup --lb --linebuffer", "use --line-buffer"},
	{"--group", "each job's output is always kept whole"},
	{"--tagstring --ctag", "use --tag"},
	{"--joblog", "use --log FILE"},
	{"--resume-failed --retry-failed", "--resume runs failed jobs again too"},
	{"--halt --halt-on-error", "use --fail-fast"},
	{"--bar --progress --eta", "a terminal always shows progress"},
	{"--load --memfree --memsuspend --delay", "-j auto follows the load and the free memory"},
	{"--results --files", "use --shell with a redirection, such as 'cmd {} > {}.out'"},
	{"--wd --workdir", "--from DIR runs jobs in that directory"},
	{"-S --sshlogin --sshloginfile --slf", "use --shard K/N on each machine, or --slurm N"},
	{"-C --colsep --link --xapply", "an input is one word; split it in a --shell script, as in 'read -r a b <<< {}'"},
	{"--pipe --pipepart --block", "jobs read no stdin; cut it into files with split, and use --from"},
	{"--process-slot-var", "write {%} for the slot's number"},
	{"--will-cite --citation --no-notice --gnu", "leave it out"},
}

// answerToFamiliar says what to use in place of such a flag, or returns "".
func answerToFamiliar(flag string) string {
	for _, familiar := range familiarFlags {
		if slices.Contains(strings.Fields(familiar.spellings), flag) {
			return familiar.answer
		}
	}
	return ""
}
