package allcores

import "github.com/allcores/allcores/internal/cpu"

// A Budget is how much CPU this process can get.
type Budget struct {
	// Workers is how many callbacks can really run at once: the number of allowed CPUs, lowered to the quota,
	// rounded up, and at least 1.
	Workers int
	// Allowed lists the CPUs that the process may run on, in order.
	Allowed []int
	// Quota is the tightest limit of the process's cgroup and its visible ancestors, in CPUs, or 0 without one.
	Quota float64
	// QuotaCgroup is the directory of the cgroup that sets Quota.
	QuotaCgroup string
	// Topology lists all online CPUs of the machine, allowed or not. It is empty except on Linux.
	Topology []CPU
}

// A CPU is one logical CPU. CPUs with the same Core are hyperthreads of each other.
type CPU struct {
	ID     int // ID is the system's number for the CPU, as [PinTo] takes it.
	Core   int // Core is its physical core. Cores are numbered from 0 across the machine.
	Socket int // Socket is its package. Sockets are numbered from 0.
	Node   int // Node is its NUMA node.
}

// CPUs reads the budget afresh, except for the topology, which is read once. It cannot fail: a limit that cannot
// be read counts as none. The default number of workers follows a change within about a second.
func CPUs() Budget {
	read := cpu.ReadBudget()
	budget := Budget{
		Workers:     read.Workers(),
		Allowed:     read.Allowed,
		Quota:       read.Quota,
		QuotaCgroup: read.SetBy.Dir(),
	}
	for _, place := range cpu.Topology() {
		budget.Topology = append(budget.Topology, CPU(place))
	}
	return budget
}
