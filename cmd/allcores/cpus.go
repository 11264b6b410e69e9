package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

type cpusCommand struct {
	Number bool `help:"Print only the number of workers." short:"n" xor:"format"`
	JSON   bool `help:"Print JSON." xor:"format"`
}

func (*cpusCommand) Help() string {
	return `The number of workers is that of the allowed CPUs, lowered to the tightest cgroup quota and rounded up.

Examples:

  allcores cpus
  make -j"$(allcores cpus -n)"`
}

type cpusReport struct {
	machine.Description
	Quota            *float64 `json:"quota"`
	QuotaCgroup      string   `json:"quota_cgroup,omitempty"`
	Periods          int64    `json:"periods"`
	ThrottledPeriods int64    `json:"throttled_periods"`
	Throttled        float64  `json:"throttled_s"`
	GoDefault        int      `json:"go_default"`
	Advice           string   `json:"advice,omitempty"`
}

func (c *cpusCommand) Run(con *ui.Console) error {
	budget := cpu.ReadBudget()
	if c.Number {
		_, err := fmt.Fprintln(con.Out, budget.Workers())
		return err
	}
	throttling := budget.SetBy.Throttling()
	r := cpusReport{
		Description: machine.Describe(budget), QuotaCgroup: budget.SetBy.Dir(), GoDefault: budget.GoDefault(),
		Periods: throttling.Periods, ThrottledPeriods: throttling.Throttled, Throttled: throttling.Time.Seconds(),
	}
	if budget.Quota > 0 {
		r.Quota = &budget.Quota
	}
	if set, _ := strconv.Atoi(os.Getenv("GOMAXPROCS")); set > r.Workers {
		r.Advice = fmt.Sprintf("GOMAXPROCS is set to %d, above the budget: set it to %d", set, r.Workers)
	} else if set < 1 && r.GoDefault != r.Workers {
		r.Advice = fmt.Sprintf("set GOMAXPROCS=%d, or start programs with allcores exec", r.Workers)
	}
	if c.JSON {
		return json.NewEncoder(con.Out).Encode(r)
	}
	_, err := fmt.Fprint(con.Out, r)
	return err
}

func (r cpusReport) String() string {
	var lines strings.Builder
	add := func(label, value string) { fmt.Fprintf(&lines, "%-12s%s\n", label, text.Safe(value)) }
	add("workers", strconv.Itoa(r.Workers))
	add("machine", r.Hardware())
	add("allowed", cpu.Set(r.Allowed).String())
	if r.Quota == nil {
		add("quota", "none")
	} else {
		add("quota", fmt.Sprintf("%g, set by %s", *r.Quota, r.QuotaCgroup))
		add("throttled", fmt.Sprintf("in %d of %d periods, for %s", r.ThrottledPeriods, r.Periods, text.Seconds(r.Throttled)))
	}
	add("Go chooses", fmt.Sprint("GOMAXPROCS=", r.GoDefault))
	if r.Advice != "" {
		add("advice", r.Advice)
	}
	return lines.String()
}
