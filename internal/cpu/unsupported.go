//go:build !linux

package cpu

import (
	"errors"
	"fmt"
	"runtime"
)

// unsupported returns the error for a feature that this system lacks.
func unsupported(feature string) error {
	return fmt.Errorf("%s on %s: %w", feature, runtime.GOOS, errors.ErrUnsupported)
}
