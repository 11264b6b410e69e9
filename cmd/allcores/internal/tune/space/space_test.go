package space_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

func TestValuesAreExpandedAndCanonical(t *testing.T) {
	for _, c := range []struct {
		kind space.Kind
		uses []string
		want []string
	}{
		{space.Param, []string{"n=1..4"}, []string{"1", "2", "3", "4"}},
		{space.Param, []string{"n=0..25:10,99"}, []string{"0", "10", "20", "99"}},
		{space.Param, []string{"n=1..9:x2"}, []string{"1", "2", "4", "8"}},
		{space.Param, []string{"n=0.1..0.4:0.1"}, []string{"0.1", "0.2", "0.3", "0.4"}},
		{space.Param, []string{`n=a\,b,../c,01`}, []string{"a,b", "../c", "01"}},
		{space.Env, []string{"N=1,2", "N=2,3"}, []string{"1", "2", "3"}},
		{space.GoMaxProcs, []string{"01, 1,none"}, []string{"1", "none"}},
		{space.Pin, []string{"0,1,2", "0-2", "4"}, []string{"0-2", "4"}},
		{space.Quota, []string{"0.50,2"}, []string{"0.5", "2"}},
	} {
		axes, err := space.ParseAxes(c.kind, c.uses)
		if err != nil || len(axes) != 1 || !slices.Equal(axes[0].Values, c.want) {
			t.Errorf("--%s %q gives %v and %v, want %q", c.kind, c.uses, axes, err, c.want)
		}
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for _, c := range []struct {
		kind      space.Kind
		use, want string
	}{
		{space.Param, "1,2", "write NAME=VALUES"},
		{space.Param, "a b=1", "write NAME=VALUES"},
		{space.Param, "n=", "missing"},
		{space.Param, "n=\xff", "not UTF-8"},
		{space.Param, "n=9..3", "give 3 first"},
		{space.Param, "n=1..9:0", "write a step"},
		{space.Param, "n=1..9:x1", "write a step"},
		{space.Param, "n=0..9:x2", "write a step"},
		{space.Param, "n=1..10001", "at most 10000"},
		{space.Param, "n=1..10000,0", "at most 10000"},
		{space.GoMaxProcs, "0", "at least 1"},
		{space.Nice, "high", "not a whole number"},
	} {
		_, err := space.ParseAxes(c.kind, []string{c.use})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("--%s %q gives %v, want %q", c.kind, c.use, err, c.want)
		}
	}
}

func TestNoneIsTheDefaultExceptForAParameter(t *testing.T) {
	for kind, want := range map[space.Kind]string{space.Env: space.None, space.Param: "x"} {
		got := space.NewAxis(kind, "a", "x", space.None).Default
		if got != want {
			t.Errorf("the default of %s is %q, want %q", kind, got, want)
		}
	}
}

func TestASweepListsAndAppliesItsSettings(t *testing.T) {
	sweep := space.Sweep{Axes: []space.Axis{
		space.NewAxis(space.Quota, "cpus", "0.5", space.None),
		space.NewAxis(space.GoMaxProcs, "gomaxprocs", "3", space.None),
	}}
	all := slices.Collect(sweep.All(nil))
	if len(all) != 4 || sweep.Size() != 4 || sweep.Competing().Size() != 2 {
		t.Fatalf("the settings are %v", all)
	}
	first, last := all[0], all[3]
	if sweep.Placement(first).Quota != 0.5 || !slices.Equal(sweep.Environment(first), []string{"GOMAXPROCS=3"}) {
		t.Errorf("%v gives %v and %v", first, sweep.Placement(first), sweep.Environment(first))
	}
	if sweep.Placement(last).Quota != 0 || sweep.Environment(last) != nil {
		t.Errorf("%v gives %v and %v", last, sweep.Placement(last), sweep.Environment(last))
	}

	sweep.Axes = append(sweep.Axes, space.NewAxis(space.Env, "GOMAXPROCS", "1"))
	if sweep.Validate() == nil {
		t.Error("GOMAXPROCS can be set in two ways at once")
	}
}

func TestMachineAxesFollowTheTopology(t *testing.T) {
	var budget machine.Budget
	var topology []allcores.CPU
	for id := range 8 {
		budget.Allowed = append(budget.Allowed, id)
		topology = append(topology, allcores.CPU{ID: id, Core: id / 2, Socket: id / 4, Node: id / 4})
	}
	pins := space.MachineAxes(budget, topology)[1].Values
	if !slices.Equal(pins, []string{space.None, "0,2,4,6", "0-3"}) {
		t.Errorf("the ways to pin are %q", pins)
	}
}
