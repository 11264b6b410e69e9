package machine

import (
	"runtime"

	"github.com/allcores/allcores"
)

// A Description names the hardware, and the part of it that this process may use. Results files store it.
type Description struct {
	System  string `json:"system"` // System is GOOS/GOARCH, such as linux/amd64.
	Model   string `json:"cpu_model,omitempty"`
	Logical int    `json:"logical_cpus"`

	// These three are 0 where the system does not tell.
	Cores   int `json:"cores,omitempty"`
	Sockets int `json:"sockets,omitempty"`
	Nodes   int `json:"numa_nodes,omitempty"`

	Allowed []int   `json:"allowed"`
	Quota   float64 `json:"quota,omitempty"`
	Workers int     `json:"workers"`
}

// Describe looks at this machine.
func Describe() Description {
	budget := allcores.CPUs()
	description := Description{
		System:  runtime.GOOS + "/" + runtime.GOARCH,
		Model:   cpuModel(),
		Logical: max(len(budget.Topology), runtime.NumCPU()),
		Allowed: budget.Allowed,
		Quota:   budget.Quota,
		Workers: budget.Workers,
	}
	nodes := map[int]bool{}
	for _, cpu := range budget.Topology {
		description.Cores = max(description.Cores, cpu.Core+1)
		description.Sockets = max(description.Sockets, cpu.Socket+1)
		nodes[cpu.Node] = true
	}
	description.Nodes = len(nodes)
	return description
}

// A Usage holds the times of each CPU, by its number.
type Usage map[int]CPUTimes

// CPUTimes are the seconds that a CPU has spent busy, and in all.
type CPUTimes struct{ Busy, Total float64 }

// LoadSince returns the share of the time since an earlier reading that a CPU was busy, for any program.
func (u Usage) LoadSince(earlier Usage, id int) (share float64, known bool) {
	total := u[id].Total - earlier[id].Total
	if total <= 0 {
		return 0, false
	}
	return (u[id].Busy - earlier[id].Busy) / total, true
}
