package golden

import (
	"bytes"
	"encoding/json"
	"os"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Remembered is how a suite was last recorded or checked in this checkout. A suite may come from anyone, and must never
// decide what runs. So this is sealed: it cannot be read in a copy, or put there by a commit.
type Remembered struct {
	Command []text.Exact `json:"command,omitempty"`
	Shell   bool         `json:"shell,omitempty"`
	// Dir is where the command was given, and From is relative to that.
	Dir     text.Exact    `json:"dir,omitempty"`
	From    text.Exact    `json:"from,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Views   []View        `json:"views,omitempty"`
}

const rememberedFile = "remembered"

// Recall returns the zero value if nothing is remembered.
func Recall(dir suite.Dir) Remembered {
	var remembered Remembered
	data, isSealed := store.ReadSealed(dir.Local(rememberedFile))
	if !isSealed || json.Unmarshal(data, &remembered) != nil {
		return Remembered{}
	}
	return remembered
}

// Save stores r for later commands. If that fails, it removes the file, so that they do not run an older command.
func (r Remembered) Save(dir suite.Dir) {
	path := dir.Local(rememberedFile)
	data, _ := json.Marshal(r) // It has nothing that could fail.
	if old, _ := store.ReadSealed(path); bytes.Equal(old, data) {
		return
	}
	if err := store.WriteSealed(path, data); err != nil {
		_ = os.Remove(path) // In a read-only suite, a check without a command still prints the one that it runs.
	}
}

// ForgetCommand removes the remembered command and keeps the views. A check that fails early, or that is merged from
// shards, does not save its command. Without this, the next check without a command would test an older build.
func ForgetCommand(dir suite.Dir) {
	if remembered := Recall(dir); remembered.Command != nil {
		Remembered{Views: remembered.Views}.Save(dir)
	}
}
