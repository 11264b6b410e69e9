package allcores_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/allcores/allcores"
)

func ExampleFor() {
	squares := make([]int, 5)
	err := allcores.For(context.Background(), len(squares), func(_ context.Context, i int) error {
		squares[i] = i * i
		return nil
	})
	fmt.Println(squares, err)
	// Output: [0 1 4 9 16] <nil>
}

func ExampleForChunks() {
	pixels := slices.Repeat([]byte{10}, 1_000_000)
	err := allcores.ForChunks(context.Background(), len(pixels), func(_ context.Context, lo, hi int) error {
		for i := lo; i < hi; i++ {
			pixels[i] = 255 - pixels[i]
		}
		return nil
	})
	fmt.Println(slices.Min(pixels), slices.Max(pixels), err)
	// Output: 245 245 <nil>
}

func Example() {
	ctx, words := context.Background(), []string{"all", "cœurs"}
	lengths, err := allcores.Map(ctx, words, func(ctx context.Context, word string) (int, error) {
		return utf8.RuneCountInString(word), nil
	})
	fmt.Println(lengths, err)
	// Output: [3 5] <nil>
}

func atoi(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }

func ExampleMap() {
	fmt.Println(allcores.Map(context.Background(), []string{"3", "1", "4"}, atoi))
	// Output: [3 1 4] <nil>
}

func ExampleKeepGoing() {
	out, err := allcores.Map(context.Background(), []string{"3", "one", "4"}, atoi, allcores.KeepGoing())
	if failure, ok := errors.AsType[*allcores.ItemError](err); ok {
		fmt.Println(out, failure.Index, errors.Is(err, strconv.ErrSyntax))
	}
	// Output: [3 0 4] 1 true
}

func ExampleMapWith() {
	open := func(context.Context) (hash.Hash, error) { return sha256.New(), nil }
	fmt.Println(allcores.MapWith(context.Background(), []string{"a", "b"}, open,
		func(_ context.Context, h hash.Hash, text string) (string, error) {
			h.Reset()
			h.Write([]byte(text))
			return fmt.Sprintf("%.4x", h.Sum(nil)), nil
		}))
	// Output: [ca978112 3e23e816] <nil>
}

func ExampleReduce() {
	fmt.Println(allcores.Reduce(context.Background(), 10_000, func(_ context.Context, lo, hi int) (sum int, _ error) {
		for i := lo; i < hi; i++ {
			sum += i
		}
		return sum, nil
	}, func(a, b int) int { return a + b }))
	// Output: 49995000 <nil>
}

// Tasks may submit more tasks, as in a crawl, and Wait covers them too.
func ExamplePool() {
	links := map[string][]string{"/": {"/a", "/b"}, "/a": {"/a/1", "/a/2"}}
	pool := allcores.NewPool(context.Background(), allcores.Workers(8))
	var visit func(ctx context.Context, page string) error
	visit = func(ctx context.Context, page string) error {
		return pool.Go(ctx, func(ctx context.Context) (err error) {
			for _, link := range links[page] {
				err = errors.Join(err, visit(ctx, link))
			}
			return err
		})
	}
	err := errors.Join(visit(context.Background(), "/"), pool.Wait())
	fmt.Println(pool.Counters().Done, err)
	// Output: 5 <nil>
}

// A source that can block watches a context, which the consumer cancels before it leaves.
func ExampleStream() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	messages := make(chan string, 2)
	messages <- "1"
	messages <- "2"
	source := func(yield func(string) bool) {
		for {
			select {
			case message := <-messages:
				if !yield(message) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
	for n, err := range allcores.Stream(ctx, source, atoi) {
		fmt.Println(n, err)
		if n == 2 || err != nil {
			cancel()
			break
		}
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
}

func ExamplePipe() {
	ctx := context.Background()
	parsed := allcores.Stream(ctx, strings.FieldsSeq("1 two 3"), atoi, allcores.KeepGoing())
	double := func(_ context.Context, n int) (int, error) { return 2 * n, nil }
	for n, err := range allcores.Pipe(ctx, parsed, double, allcores.KeepGoing()) {
		fmt.Println(n, err)
	}
	// Output:
	// 2 <nil>
	// 0 item 1: strconv.Atoi: parsing "two": invalid syntax
	// 6 <nil>
}

func ExampleAdaptive() {
	var fetched atomic.Int64
	err := allcores.For(context.Background(), 1000, func(context.Context, int) error {
		time.Sleep(5 * time.Millisecond) // a request
		fetched.Add(1)
		return nil
	}, allcores.Adaptive(200))
	fmt.Println(fetched.Load(), err)
	// Output: 1000 <nil>
}

func ExampleParseCPUSet() {
	cpus, err := allcores.ParseCPUSet("8,0-2,3")
	fmt.Println([]int(cpus), cpus, err)
	// Output: [0 1 2 3 8] 0-3,8 <nil>
}

func ExampleObserve() {
	var stats allcores.Stats
	_, err := allcores.Map(context.Background(), []string{"1", "2", "3"}, atoi, allcores.Observe(&stats))
	items := 0
	for _, worker := range stats.Workers {
		items += worker.Items
	}
	fmt.Println(items, err)
	// Output: 3 <nil>
}
