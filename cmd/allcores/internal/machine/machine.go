// Package machine tells the command about the computer: what it is, how busy, and how much room is left.
package machine

import (
	"fmt"
	"runtime"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/internal/cpu"
)

// A Description names the hardware and the part of it that this process may use.
type Description struct {
	System  string  `json:"system"` // such as linux/amd64
	Model   string  `json:"cpu_model,omitempty"`
	Logical int     `json:"logical_cpus"`
	Cores   int     `json:"cores,omitempty"` // 0 where the system does not tell, as are the next two
	Sockets int     `json:"sockets,omitempty"`
	Nodes   int     `json:"numa_nodes,omitempty"`
	Allowed []int   `json:"allowed"`
	Quota   float64 `json:"quota,omitempty"`
	Workers int     `json:"workers"`
}

// Describe looks at this machine.
func Describe(budget cpu.Budget) Description {
	d := Description{
		System: runtime.GOOS + "/" + runtime.GOARCH, Model: model(), Logical: max(len(cpu.Topology()), runtime.NumCPU()),
		Allowed: budget.Allowed, Quota: budget.Quota, Workers: budget.Workers(),
	}
	nodes := map[int]bool{}
	for _, place := range cpu.Topology() {
		nodes[place.Node] = true
		d.Cores, d.Sockets, d.Nodes = max(d.Cores, place.Core+1), max(d.Sockets, place.Socket+1), len(nodes)
	}
	return d
}

// Hardware describes the whole machine in a line.
func (d Description) Hardware() string {
	line := text.Count(d.Logical, "logical CPU")
	if d.Cores > 0 {
		line += fmt.Sprintf(", %s, %s, %s", text.Count(d.Cores, "core"), text.Count(d.Sockets, "socket"), text.Count(d.Nodes, "NUMA node"))
	}
	if d.Model != "" {
		line += " (" + d.Model + ")"
	}
	return line
}

func (d Description) String() string {
	line := fmt.Sprintf("%s, %s; allowed CPUs %s", d.System, d.Hardware(), cpu.Set(d.Allowed))
	if d.Quota > 0 {
		line += fmt.Sprintf(", quota %g", d.Quota)
	}
	return line
}

// A Usage holds the seconds that each CPU has spent busy, and in all.
type Usage map[int]struct{ Busy, Total float64 }

// LoadSince returns the share of the time since an earlier reading that a CPU was busy, for anyone.
func (u Usage) LoadSince(earlier Usage, id int) (share float64, known bool) {
	total := u[id].Total - earlier[id].Total
	return (u[id].Busy - earlier[id].Busy) / total, total > 0
}
