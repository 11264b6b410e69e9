package cpu

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestTopology(t *testing.T) {
	system := fstest.MapFS{
		"cpu/online":         {Data: []byte("0-1,4-5\n")},
		"node/online":        {Data: []byte("0-1\n")},
		"node/node0/cpulist": {Data: []byte("0,4\n")},
		"node/node1/cpulist": {Data: []byte("1,5\n")},
	}
	for _, cpu := range []struct{ id, siblings, socket string }{
		{"0", "0,4", "3"},
		{"1", "1", "7"},
		{"4", "0,4", "3"},
		{"5", "5", "7"},
	} {
		dir := "cpu/cpu" + cpu.id + "/topology/"
		system[dir+"thread_siblings_list"] = &fstest.MapFile{Data: []byte(cpu.siblings)}
		system[dir+"physical_package_id"] = &fstest.MapFile{Data: []byte(cpu.socket)}
	}
	want := []Place{
		{ID: 0, Core: 0, Socket: 0, Node: 0},
		{ID: 1, Core: 1, Socket: 1, Node: 1},
		{ID: 4, Core: 0, Socket: 0, Node: 0},
		{ID: 5, Core: 2, Socket: 1, Node: 1},
	}
	got := readTopology(system)
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
