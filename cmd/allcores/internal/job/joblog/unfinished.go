package joblog

// A job that outlives a killed run ends unseen. If it changed its own input, as sed -i does, running it again would do
// that twice. So the marker gets a line when a job on files starts, and another when it is logged. The next run
// takes the jobs that lack the second line, and logs those whose files have changed as having an unknown end.

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// unknownEnd is the end of an attempt that no run has seen.
const unknownEnd end = "unknown"

// A markerLine follows the marker's first line. Without an entry, it says that the attempt with its ID was logged.
type markerLine struct {
	ID    int64  `json:"id"`
	Entry *Entry `json:"entry,omitempty"`
}

// noteStart adds a line to the marker for an attempt that is starting, and returns an ID for noteLogged.
func (m *runMarker) noteStart(origin Origin, attempt *job.Attempt, pending *pendingEntry) (int64, error) {
	entry := &Entry{Identity: newEntry(origin, attempt).Identity, Attempt: attempt.Number}
	entry.Files = text.Convert[text.Exact](pending.files)
	entry.Stamps = pending.before
	entry.Unseen = true
	entry.End = unknownEnd
	id := m.lastID.Add(1)
	return id, json.NewEncoder(m.file).Encode(markerLine{ID: id, Entry: entry})
}

func (m *runMarker) noteLogged(id int64) error {
	return json.NewEncoder(m.file).Encode(markerLine{ID: id})
}

// unseenChanges returns the entries for the attempts in a marker that were never logged, and whose files have changed.
func unseenChanges(marker []byte) []*Entry {
	unlogged := map[int64]*Entry{}
	for data := range bytes.Lines(marker) {
		var line markerLine
		if err := json.Unmarshal(data, &line); err != nil {
			continue // The kill may have torn the last line.
		}
		unlogged[line.ID] = line.Entry
		if line.Entry == nil {
			delete(unlogged, line.ID)
		}
	}
	var changed []*Entry
	for _, id := range slices.Sorted(maps.Keys(unlogged)) {
		entry := unlogged[id]
		if !slices.Equal(entry.Stamps, stampsOf(string(entry.Dir), entry.stamped())) {
			changed = append(changed, entry)
		}
	}
	return changed
}
