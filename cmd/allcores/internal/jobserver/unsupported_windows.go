package jobserver

import (
	"context"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// On Windows, make has another protocol, with a semaphore.
var errUnsupported = machine.Unsupported("make's jobserver")

// A Client is never made on Windows.
type Client struct{}

// Connect fails.
func Connect(Offer) (*Client, error) { return nil, errUnsupported }

// Take fails.
func (*Client) Take(context.Context) (giveBack func(), err error) { return nil, errUnsupported }

// Close does nothing.
func (*Client) Close() {}

// Serve fails.
func Serve(int, Style, *store.TempDir, func(*os.File) (int, error)) (Offer, error) {
	return Offer{}, errUnsupported
}
