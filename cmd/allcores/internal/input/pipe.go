package input

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// SavePipe copies what could be read only once, and returns the copy's path.
func SavePipe(ctx context.Context, pipe string, temp *store.TempDir) (string, error) {
	dir, err := temp.Path()
	if err != nil {
		return "", err
	}
	from := os.Stdin
	if pipe != Stdin {
		from, err = os.Open(pipe)
		if err != nil {
			return "", err
		}
		defer from.Close()
	}
	to, err := os.Create(filepath.Join(dir, "piped input"))
	if err != nil {
		return "", err
	}
	defer to.Close()
	if _, err := io.Copy(to, Interruptible(ctx, from)); err != nil {
		return "", err
	}
	return to.Name(), to.Close()
}
