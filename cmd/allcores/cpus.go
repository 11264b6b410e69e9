package main

import (
	"encoding/json"
	"fmt"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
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

func (c *cpusCommand) Run(con *ui.Console) error {
	budget := machine.ReadBudget()
	var err error
	switch {
	case c.Number:
		_, err = fmt.Fprintln(con.Out, budget.Workers())
	case c.JSON:
		err = json.NewEncoder(con.Out).Encode(ui.NewCPUs(budget))
	default:
		_, err = fmt.Fprint(con.Out, ui.NewCPUs(budget))
	}
	return err
}
