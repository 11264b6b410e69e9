package cpu

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// A Place is where one logical CPU sits. Cores and sockets are numbered from 0 across the machine.
type Place struct{ ID, Core, Socket, Node int }

// Topology lists the machine's online CPUs in order. It is empty where the system does not tell.
// It is read once, since it takes several files for each CPU.
var Topology = sync.OnceValue(func() []Place {
	return readTopology(os.DirFS("/sys/devices/system"))
})

// readTopology reads a tree of files that is laid out like Linux's /sys/devices/system.
func readTopology(system fs.FS) []Place {
	nodeOf := map[int]int{}
	for _, node := range readSet(system, "node/online") {
		for _, id := range readSet(system, fmt.Sprintf("node/node%d/cpulist", node)) {
			nodeOf[id] = node
		}
	}

	cores := numbering{}
	sockets := numbering{}
	var places []Place
	for _, id := range readSet(system, "cpu/online") {
		dir := fmt.Sprintf("cpu/cpu%d/topology/", id)
		// The file core_id repeats between sockets and dies, but the list of siblings names a core exactly.
		siblings := readSet(system, dir+"thread_siblings_list")
		if len(siblings) == 0 {
			siblings = Set{id}
		}
		core := cores.number(siblings.String())
		socket := sockets.number(readText(system, dir+"physical_package_id"))
		places = append(places, Place{ID: id, Core: core, Socket: socket, Node: nodeOf[id]})
	}
	return places
}

// readText returns the text of a file without surrounding space, or "" if it cannot be read.
func readText(system fs.FS, name string) string {
	data, err := fs.ReadFile(system, name)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(data))
}

// readSet returns the list in a file, or nil if it holds none.
func readSet(system fs.FS, name string) Set {
	set, err := ParseSet(readText(system, name))
	if err != nil {
		return nil
	}
	return set
}

// A numbering gives names the numbers 0, 1, 2 and so on, in the order in which they first appear.
type numbering map[string]int

func (n numbering) number(name string) int {
	if _, seen := n[name]; !seen {
		n[name] = len(n)
	}
	return n[name]
}
