package allcores_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/allcores/allcores"
)

func ExampleDo() {
	ctx := context.Background()
	lines := make(chan string)
	count := 0
	err := allcores.Do(ctx, func(ctx context.Context) error {
		defer close(lines)
		for line := range strings.Lines("one\ntwo\n") {
			select {
			case lines <- line:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}, func(context.Context) error {
		for range lines {
			count++
		}
		return nil
	})
	fmt.Println(count, err)
	// Output: 2 <nil>
}

func mergeSort(ctx context.Context, values, spare []int) error {
	if len(values) <= 16 {
		slices.Sort(values)
		return nil
	}
	middle := len(values) / 2
	err := allcores.Join(ctx,
		func(ctx context.Context) error { return mergeSort(ctx, values[:middle], spare[:middle]) },
		func(ctx context.Context) error { return mergeSort(ctx, values[middle:], spare[middle:]) })
	if err != nil {
		return err
	}
	merge(values, spare, middle)
	return nil
}

// merge sorts values, whose parts before and after middle are sorted.
func merge(values, spare []int, middle int) {
	copy(spare, values)
	left, right := spare[:middle], spare[middle:]
	for i := range values {
		if len(right) == 0 || len(left) > 0 && left[0] <= right[0] {
			values[i], left = left[0], left[1:]
		} else {
			values[i], right = right[0], right[1:]
		}
	}
}

// A parallel merge sort.
func ExampleJoin() {
	values := make([]int, 100_000)
	for i := range values {
		values[i] = i * 7919 % len(values)
	}
	err := mergeSort(context.Background(), values, make([]int, len(values)))
	fmt.Println(slices.IsSorted(values), values[:3], err)
	// Output: true [0 1 2] <nil>
}

func ExampleFold() {
	ctx := context.Background()
	words := strings.Fields(strings.Repeat("to be or not to be ", 1000))
	open := func(context.Context) (map[string]int, error) { return map[string]int{}, nil }
	parts, err := allcores.Fold(ctx, len(words), open, func(_ context.Context, counts map[string]int, lo, hi int) error {
		for _, word := range words[lo:hi] {
			counts[word]++
		}
		return nil
	})
	total := map[string]int{}
	for _, counts := range parts {
		for word, count := range counts {
			total[word] += count
		}
	}
	fmt.Println(total, err)
	// Output: map[be:2000 not:1000 or:1000 to:2000] <nil>
}

// Parse, batch and store: the lines are parsed on all cores, and two batches at a time go to the database.
func ExampleBatch() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	lines := strings.FieldsSeq("1 2 3 4 5 6 7")
	store := func(_ context.Context, rows []int) (string, error) { return fmt.Sprint("stored ", rows), nil }

	rows := allcores.Stream(ctx, lines, atoi)
	batches := allcores.Batch(rows, 3, time.Minute)
	for receipt, err := range allcores.Pipe(ctx, batches, store, allcores.Workers(2)) {
		if err != nil {
			cancel() // This ends the earlier stages at once.
		}
		fmt.Println(receipt, err)
	}
	// Output:
	// stored [1 2 3] <nil>
	// stored [4 5 6] <nil>
	// stored [7] <nil>
}

func ExampleWithin() {
	ctx := context.Background()
	connections := make(chan struct{}, 4)
	query := func(_ context.Context, id int) (int, error) {
		select {
		case connections <- struct{}{}:
			defer func() { <-connections }()
			return 10 * id, nil
		default:
			return 0, errors.New("too many connections")
		}
	}

	database := allcores.NewLimit(4)
	var users, orders []int
	err := allcores.Do(ctx, func(ctx context.Context) (err error) {
		users, err = allcores.Map(ctx, []int{1, 2, 3}, query, allcores.Within(database))
		return err
	}, func(ctx context.Context) (err error) {
		orders, err = allcores.Map(ctx, []int{4, 5, 6}, query, allcores.Within(database))
		return err
	})
	fmt.Println(users, orders, err)
	// Output: [10 20 30] [40 50 60] <nil>
}

// A server whose requests share a pool, and which shuts down gracefully: first no more requests, and then no more tasks.
func ExampleSubmit() {
	square := func(_ context.Context, text string) (int, error) {
		n, err := strconv.Atoi(text)
		return n * n, err
	}
	pool := allcores.NewPool(context.Background(), allcores.KeepGoing())
	handler := func(w http.ResponseWriter, r *http.Request) {
		future := allcores.Submit(r.Context(), pool, func(ctx context.Context) (int, error) {
			return square(ctx, r.FormValue("n"))
		})
		result, err := future.Wait(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprintln(w, result) // The client may be gone.
	}
	server := httptest.NewServer(http.HandlerFunc(handler))

	for _, n := range []string{"x", "12"} {
		response, err := server.Client().Get(server.URL + "?n=" + n)
		if err != nil {
			fmt.Println(err)
			continue
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		fmt.Print(response.StatusCode, " ", string(body))
	}

	fmt.Println(server.Config.Shutdown(context.Background()), pool.Wait())
	// Output:
	// 400 strconv.Atoi: parsing "x": invalid syntax
	// 200 144
	// <nil> <nil>
}

// withRetries gives each attempt its turn under a rate limit, and a timeout.
func withRetries(ctx context.Context, turns <-chan time.Time, attempt func(context.Context) error) (err error) {
	for range 3 {
		select {
		case <-turns:
		case <-ctx.Done():
			return ctx.Err()
		}
		limited, cancel := context.WithTimeout(ctx, 10*time.Second)
		err = attempt(limited)
		cancel()
		if err == nil {
			break
		}
	}
	return err
}

// A crawler with a rate limit, retries and a timeout for each request.
func Example_crawler() {
	site := map[string][]string{"/": {"/a", "/b"}, "/a": {"/", "/a/1"}, "/b": {"/a/1"}}
	var tried, seen sync.Map
	fetch := func(_ context.Context, page string) ([]string, error) {
		if _, isRetry := tried.LoadOrStore(page, true); !isRetry {
			return nil, errors.New("try again")
		}
		return site[page], nil
	}

	rate := time.NewTicker(time.Millisecond)
	defer rate.Stop()
	pool := allcores.NewPool(context.Background(), allcores.Workers(8))
	var visit func(ctx context.Context, page string) error
	visit = func(ctx context.Context, page string) error {
		if _, isSeen := seen.LoadOrStore(page, true); isSeen {
			return nil
		}
		return pool.Go(ctx, func(ctx context.Context) error {
			var links []string
			err := withRetries(ctx, rate.C, func(ctx context.Context) (err error) {
				links, err = fetch(ctx, page)
				return err
			})
			for _, link := range links {
				err = errors.Join(err, visit(ctx, link))
			}
			return err
		})
	}
	err := errors.Join(visit(context.Background(), "/"), pool.Wait())
	fmt.Println(pool.Counters().Done, "pages,", err)
	// Output: 4 pages, <nil>
}
