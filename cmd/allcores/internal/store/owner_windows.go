package store

import (
	"io/fs"
	"os"
)

// copyOwner does nothing, since a new file inherits its rights from the directory here.
func copyOwner(*os.File, fs.FileInfo) {}
