package tune_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const oneAxis = `"format": 1, "sweeps": [{"axes": [{"name": "n", "kind": "param", "values": ["1", "2"]}]}]`

func TestABadFileIsRefused(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{`{}`, "no format version"},
		{`{"format": 2, "settings": 7}`, "upgrade allcores"},
		{`{"format": 1, "settings": 7}`, "damaged"},
		{`{"format": 1}`, "damaged: it has no settings"},
		{`{"format": 1, "experiments": [null]}`, "damaged: it has no settings"},
		{`{"format": 1, "method": "search", "settings": []}`, "damaged: it has no sweeps"},
		{`{"format": 1, "sweeps": [{"axes": [{"name": "n"}]}], "settings": []}`, "has no values"},
		{`{` + oneAxis + `, "settings": [null]}`, "setting 1 does not fit"},
		{`{` + oneAxis + `, "settings": [{"sweep": 1, "params": {"n": "1"}}]}`, "setting 1 does not fit"},
		{`{` + oneAxis + `, "settings": [{"params": {"n": "3"}}]}`, "setting 1 does not fit"},
		{`{` + oneAxis + `, "settings": [{"params": {"n": "1"}}, {"params": {"n": "1"}}]}`, "setting 2 does not fit"},
	} {
		_, err := tune.Read(strings.NewReader(c.file))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %v, want %q", c.file, err, c.want)
		}
	}
}

func TestTheSamplesDecideTheOutcome(t *testing.T) {
	samples := func(count, value int) string {
		var all []string
		for round := range count {
			all = append(all, fmt.Sprintf(`{"round": %d, "value": %d}`, round, value))
		}
		return `"samples": [` + strings.Join(all, ", ") + `]`
	}
	const failed = `"error": "exit 1"`
	untried, once, fast, slow := samples(0, 1), samples(1, 1), samples(6, 1), samples(6, 2)+`, "standing": "best"`
	for _, c := range []struct {
		first, second string
		outcome       tune.Outcome
		winner        string
	}{
		{untried, untried, tune.NoSamples, ""},
		{failed, failed, tune.AllFailed, ""},
		{once, once, tune.TooFewSamples, "1"},
		{samples(5, 2), samples(5, 1), tune.TooFewSamples, "2"},
		{fast, fast, tune.NoDifference, "1"},
		{slow, fast, tune.Decided, "2"},
		{fast + ", " + failed, slow, tune.Decided, "2"},
	} {
		settings := `[{"params": {"n": "1"}, ` + c.first + `}, {"params": {"n": "2"}, ` + c.second + `}]`
		all, err := tune.Read(strings.NewReader(`{` + oneAxis + `, "settings": ` + settings + `}`))
		if err != nil {
			t.Fatal(err)
		}
		verdict := all[0].Verdict(all[0].Contests()[0])
		winner := ""
		if verdict.Winner != nil {
			winner = verdict.Winner.Params["n"]
		}
		if verdict.Outcome != c.outcome || winner != c.winner {
			t.Errorf("%s gives outcome %v and winner %q", settings, verdict.Outcome, winner)
		}
	}
}
