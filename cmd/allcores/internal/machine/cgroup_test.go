package machine_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/allcores/allcores/cgroup"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

func TestThrottlingInTheUnitsOfEachVersion(t *testing.T) {
	for _, lastLine := range []string{"throttled_time 3000000\n", "throttled_usec 3000\n"} {
		group := cgroup.Group{Mount: t.TempDir(), Path: "/"}
		stat := "nr_periods 9\nnr_throttled 4\n" + lastLine
		if err := os.WriteFile(filepath.Join(group.Mount, "cpu.stat"), []byte(stat), 0o666); err != nil {
			t.Fatal(err)
		}
		want := machine.Throttling{Periods: 9, Throttled: 4, Time: 3 * time.Millisecond}
		if got := machine.ReadThrottling(group); got != want {
			t.Errorf("%q: got %+v", lastLine, got)
		}
	}
}
