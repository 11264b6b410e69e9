package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// threadVariables tell common runtimes and libraries how many threads to use.
var threadVariables = []string{
	"GOMAXPROCS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS",
	"TOKIO_WORKER_THREADS", "JULIA_CPU_THREADS", "PYTHON_CPU_COUNT", "DOTNET_PROCESSOR_COUNT",
}

// ownVariables lists what an outer allcores has set, so that an inner one does not take that for the user's choice.
const ownVariables = "ALLCORES_SET"

// BudgetEnv returns this process's environment with the thread counts that the user has not chosen set to workers.
func BudgetEnv(workers int) []string {
	outer := strings.Fields(os.Getenv(ownVariables))
	isUsers := func(name string) bool {
		value := os.Getenv(name)
		return value != "" && !slices.Contains(outer, name+"="+value)
	}
	var own []string
	for _, name := range threadVariables {
		// These libraries fall back on OpenMP's variable, and their own would override the user's choice there.
		followsOpenMP := name == "OPENBLAS_NUM_THREADS" || name == "MKL_NUM_THREADS"
		if !isUsers(name) && (!followsOpenMP || !isUsers("OMP_NUM_THREADS")) {
			own = append(own, name+"="+strconv.Itoa(workers))
		}
	}
	return SetEnv(os.Environ(), append(own, ownVariables+"="+strings.Join(own, " "))...)
}
