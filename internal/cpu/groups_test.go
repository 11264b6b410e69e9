package cpu

import "testing"

func TestGroups(t *testing.T) {
	groups := Groups{64, 48, 48}
	if groups.Count() != 160 || groups.Number(2, 1) != 113 {
		t.Errorf("there are %d CPUs, and the second of the third group is %d", groups.Count(), groups.Number(2, 1))
	}
	for _, test := range []struct {
		cpus  Set
		group int
		mask  uint64
	}{{Set{0, 63}, 0, 1 | 1<<63}, {Set{64, 66}, 1, 0b101}, {Set{159}, 2, 1 << 47}} {
		if group, mask, err := groups.Mask(test.cpus); group != test.group || mask != test.mask || err != nil {
			t.Errorf("%v: group %d, mask %b, %v", test.cpus, group, mask, err)
		}
	}
	for _, cpus := range []Set{{63, 64}, {160}} {
		if _, _, err := groups.Mask(cpus); err == nil {
			t.Errorf("%v has a mask", cpus)
		}
	}
}
