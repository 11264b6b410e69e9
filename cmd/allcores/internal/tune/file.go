package tune

// A results file is JSON. It holds one record, or several under "experiments".

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Format is the version of the results file.
const Format = 1

// Write writes a results file.
func Write(w io.Writer, all []*Results) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if len(all) == 1 {
		return encoder.Encode(all[0])
	}
	return encoder.Encode(struct {
		Format      int        `json:"format"`
		Experiments []*Results `json:"experiments"`
	}{Format, all})
}

// Read reads a results file, and judges its samples anew.
func Read(r io.Reader) ([]*Results, error) {
	data, err := io.ReadAll(text.Decode(r))
	if err != nil {
		return nil, err
	}
	records, err := decodeRecords(data)
	if err != nil {
		return nil, err
	}
	var all []*Results
	for _, record := range records {
		if record == nil {
			return nil, damaged(errors.New("it has no settings"))
		}
		results, err := NewResults(*record)
		if err != nil {
			return nil, damaged(err)
		}
		all = append(all, results)
	}
	return all, nil
}

func decodeRecords(data []byte) ([]*Record, error) {
	var file struct {
		Record
		Experiments []*Record  `json:"experiments"`
		Results     []struct{} `json:"results"`
	}
	err := json.Unmarshal(data, &file)
	// Decoding goes on past a field of another type. So the version of a newer file is known despite the error, and
	// is the better thing to report.
	if err != nil && file.Format <= Format {
		return nil, damaged(err)
	}
	if file.Results != nil {
		return nil, errors.New("this is an export of a corpus, or in hyperfine's layout: report reads what --json " +
			"writes for tune, lab, and compare without --from")
	}
	if err := (store.Format{Name: "a results file", Version: Format}).Check(file.Format); err != nil {
		return nil, err
	}
	if file.Experiments != nil {
		return file.Experiments, nil
	}
	return []*Record{&file.Record}, nil
}

func damaged(cause error) error { return fmt.Errorf("the results file is damaged: %w", cause) }
