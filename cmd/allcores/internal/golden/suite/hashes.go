package suite

import (
	"io"
	"maps"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A check reads and hashes what the suite stores, which for a small file takes no longer than to look it up. For a
// large one, an index in the checkout remembers the hash together with the file's stamp, as git's index does.

// leastIndexed is the size of the smallest file whose hash goes into the index.
const leastIndexed = 256 << 10

type hashIndex struct {
	path string

	mu sync.Mutex
	// entries is nil until a large file comes.
	entries map[string]indexEntry
	isDirty bool
}

type indexEntry struct {
	Stamp store.Stamp
	Hash  [16]byte
}

var readBuffers = sync.Pool{New: func() any { return new([leastIndexed]byte) }}

// HashFile returns the blob of a file's bytes.
func HashFile(path string) (Blob, error) { return (*hashIndex)(nil).blobOf(path) }

// blobOf hashes a file, or takes its hash from the index. The index may be nil.
func (x *hashIndex) blobOf(path string) (Blob, error) {
	file, err := store.OpenPlain(path)
	if err != nil {
		return Blob{}, err
	}
	defer file.Close()
	buffer := readBuffers.Get().(*[leastIndexed]byte)
	defer readBuffers.Put(buffer)
	n, err := io.ReadFull(file, buffer[:])
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return BlobOf(buffer[:n]), nil
	}
	if err != nil {
		return Blob{}, err
	}

	info, err := file.Stat()
	if err != nil {
		return Blob{}, err
	}
	stamp := store.StampOf(info)
	if hash, isKnown := x.lookUp(path, stamp); isKnown {
		return Blob{Size: stamp.Size, Hash: hash}, nil
	}
	isSettled := stamp.IsSettled(time.Now())
	hasher := xxh3.New()
	size, err := io.CopyBuffer(hasher, io.NewSectionReader(file, 0, stamp.Size), buffer[:])
	if err != nil {
		return Blob{}, err
	}
	blob := Blob{Size: size, Hash: hasher.Sum128().Bytes()}
	if isSettled && x != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.entries[path] = indexEntry{Stamp: stamp, Hash: blob.Hash}
		x.isDirty = true
	}
	return blob, nil
}

func (x *hashIndex) lookUp(path string, stamp store.Stamp) (Hash, bool) {
	if x == nil {
		return Hash{}, false
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.entries == nil {
		x.entries = map[string]indexEntry{}
		maps.Copy(x.entries, store.ReadCache[map[string]indexEntry](x.path))
	}
	entry, isKnown := x.entries[path]
	return entry.Hash, isKnown && entry.Stamp == stamp
}

func (x *hashIndex) save() {
	if x.isDirty {
		store.WriteCache(x.path, x.entries)
	}
}
