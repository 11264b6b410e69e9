package text

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// Exact is a string that survives JSON byte for byte. One that is not UTF-8 is written as {"base64": "..."}.
type Exact string

type rawBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (e Exact) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(e)) {
		return json.Marshal(string(e))
	}
	return json.Marshal(rawBytes{[]byte(e)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Exact) UnmarshalJSON(data []byte) error {
	// Most names have no escape, and decoding those a second time would be much of the time to read a log.
	if data[0] == '"' && bytes.IndexByte(data, '\\') < 0 {
		*e = Exact(data[1 : len(data)-1])
		return nil
	}
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(e))
	}
	var raw rawBytes
	err := json.Unmarshal(data, &raw)
	*e = Exact(raw.Base64)
	return err
}

// Convert changes the type of a list of strings.
func Convert[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i, s := range from {
		to[i] = To(s)
	}
	return to
}
