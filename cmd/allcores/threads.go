package main

// This file chooses the variables that tell runtimes and libraries how many threads to use.

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// A need says when exec sets a variable. Setting one without need does harm, because it overrides what a program
// chooses for its own children: each of joblib's N workers would start N threads.
type need int

const (
	// always is for GOMAXPROCS, which scripts read too.
	always need = iota
	// belowMachine is for a runtime that counts all CPUs of the machine.
	belowMachine
	// belowAllowed is for a runtime that counts the allowed CPUs, and may miss a quota.
	belowAllowed
	// never is for a library that falls back on OMP_NUM_THREADS, which a program can then still change. It is also for
	// one that runs only on systems without quotas.
	never
)

var threadVariables = []struct {
	name string
	need need
}{
	{"GOMAXPROCS", always},
	{"PYTHON_CPU_COUNT", belowMachine},
	{"JULIA_CPU_THREADS", belowMachine},
	{"OMP_NUM_THREADS", belowAllowed},
	{"RAYON_NUM_THREADS", belowAllowed},
	{"TOKIO_WORKER_THREADS", belowAllowed},
	{"DOTNET_PROCESSOR_COUNT", belowAllowed},
	{"OPENBLAS_NUM_THREADS", never},
	{"MKL_NUM_THREADS", never},
	{"VECLIB_MAXIMUM_THREADS", never},
}

// setByAllcores lists what an outer allcores has set, so that an inner one does not take that for the user's choice.
const setByAllcores = "ALLCORES_SET"

// forcedThreadSettings returns NAME=value for every thread count.
func forcedThreadSettings(threads int) []string {
	var settings []string
	for _, variable := range threadVariables {
		settings = append(settings, variable.name+"="+strconv.Itoa(threads))
	}
	return settings
}

// threadSettings returns NAME=value for each thread count that is needed, and that the user has not chosen.
func threadSettings(budget machine.Budget) []string {
	workers := budget.Workers()
	isNeeded := map[need]bool{
		always:       true,
		belowMachine: workers < max(machine.OnlineCPUs(), len(budget.Allowed)),
		belowAllowed: workers < len(budget.Allowed),
	}
	outer := strings.Fields(os.Getenv(setByAllcores))
	var settings []string
	for _, variable := range threadVariables {
		value := os.Getenv(variable.name)
		isOuter := slices.Contains(outer, variable.name+"="+value)
		if isOuter || value == "" && isNeeded[variable.need] {
			settings = append(settings, variable.name+"="+strconv.Itoa(workers))
		}
	}
	return append(settings, setByAllcores+"="+strings.Join(settings, " "))
}
