package joblog

// A resumed run over a directory lists the directory again, and so also finds what its own jobs have written there. The
// log does not name those files, but it says when jobs ran, and a file says when it last changed.

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A timedEntry is the part of an entry that says what ran when.
type timedEntry struct {
	Identity
	Start time.Time `json:"start"`
	Wall  float64   `json:"wall_s"`
}

// A period is a time in which some job ran, in nanoseconds since 1970.
type period struct{ from, to int64 }

// LikelyOutputs picks out the files that a logged job has likely written: each last changed while a job ran, and is not
// the input of any logged job.
func LikelyOutputs(log string, origin Origin, files []string) (map[string]bool, error) {
	candidates := map[string]bool{}
	for _, name := range files {
		candidates[name] = true
	}
	entries := mapPieces(log, func(p piece, entry *timedEntry) error {
		_, err := checkEntry(p, &entry.Identity, json.Unmarshal(p.data, entry))
		return err
	})
	var periods []period
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		if entry.Dir != origin.Dir || !origin.hasWordsOf(entry.Origin) {
			continue
		}
		for _, name := range entry.fields() {
			delete(candidates, name)
		}
		if !entry.Start.IsZero() {
			periods = append(periods, period{entry.Start.UnixNano(), entry.Start.Add(seconds(entry.Wall)).UnixNano()})
		}
	}

	periods = joinOverlapping(periods)
	for name := range candidates {
		info, err := os.Lstat(filepath.Join(string(origin.Dir), name))
		if err != nil || !isInAny(periods, store.StampOf(info).LastChange()) {
			delete(candidates, name)
		}
	}
	return candidates, nil
}

// joinOverlapping returns periods in order. It also closes the short gaps between a run's jobs, since the clock of a
// file system lags, and may put a job's work before its start.
func joinOverlapping(periods []period) []period {
	const gap = int64(20 * time.Millisecond)
	slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(a.from, b.from) })
	var joined []period
	for _, p := range periods {
		last := len(joined) - 1
		if last >= 0 && p.from <= joined[last].to+gap {
			joined[last].to = max(joined[last].to, p.to)
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

func isInAny(periods []period, moment int64) bool {
	at, _ := slices.BinarySearchFunc(periods, moment, func(p period, moment int64) int {
		return cmp.Compare(p.to, moment)
	})
	return at < len(periods) && periods[at].from <= moment
}
