package allcores_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/allcores/allcores"
)

func TestExportedTypesBelongToThisPackage(t *testing.T) {
	for _, exported := range []reflect.Type{
		reflect.TypeFor[allcores.Option](),
		reflect.TypeFor[allcores.ItemError](),
		reflect.TypeFor[allcores.PanicError](),
		reflect.TypeFor[allcores.Stats](),
		reflect.TypeFor[allcores.WorkerStats](),
	} {
		equal(t, "type", exported.String(), "allcores."+exported.Name())
	}
}

func TestANestedErrorNamesBothItems(t *testing.T) {
	forEach(t, calls, func(t *testing.T, run call) {
		for _, keepGoing := range []allcores.Option{nil, allcores.KeepGoing()} {
			err := run(t.Context(), 2, func(ctx context.Context, i int) error {
				return run(ctx, 4*i, func(_ context.Context, j int) error {
					if j == 3 {
						return errBoom
					}
					return nil
				}, keepGoing)
			}, keepGoing)

			outer, ok := errors.AsType[*allcores.ItemError](err)
			if !ok {
				t.Fatalf("got a %T: %v", err, err)
			}
			want := "item [1][3]: boom"
			if _, isJoined := outer.Err.(interface{ Unwrap() []error }); isJoined { //nolint:errorlint // Only the outermost counts.
				want = "item 1: item 3: boom"
			}
			equal(t, "message", outer.Error(), want)
			inner, ok := errors.AsType[*allcores.ItemError](outer.Err)
			if !ok {
				t.Fatalf("got a %T inside: %v", outer.Err, outer.Err)
			}
			equal(t, "the inner error", *inner, allcores.ItemError{Index: 3, Err: errBoom})
		}
	})
}

func TestANestedPanicIsWrappedOnce(t *testing.T) {
	forEach(t, calls, func(t *testing.T, run call) {
		end := endOf(func() error {
			return run(t.Context(), 1, func(ctx context.Context, _ int) error {
				return run(ctx, 1, func(context.Context, int) error {
					explode()
					return nil
				})
			})
		})
		panicked, ok := end.panicked.(*allcores.PanicError)
		if !ok {
			t.Fatalf("ended with %+v", end)
		}
		equal[any](t, "value", panicked.Value, errBoom)
		equal(t, "shows the first stack", strings.Contains(fmt.Sprint(panicked), "explode"), true)
	})
}

func TestObserveWithNilUndoesAnEarlierOne(t *testing.T) {
	forEach(t, calls, func(t *testing.T, run call) {
		var stats allcores.Stats
		must(t, run(t.Context(), 3, nothing, allcores.Observe(&stats), allcores.Observe(nil)))
		equal(t, "workers", len(stats.Workers), 0)
	})
}
