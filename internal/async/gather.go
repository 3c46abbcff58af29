package async

import (
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Gather reads something of each item, up to limit of them at once, and returns all
// that it found in the items' order. It goes on past an error, and joins them all.
func Gather[In, Out any](items []In, limit int, read func(In) ([]Out, error)) ([]Out, error) {
	found := make([][]Out, len(items))
	errs := make([]error, len(items))
	var reads errgroup.Group
	reads.SetLimit(limit)
	for i, item := range items {
		reads.Go(func() error {
			found[i], errs[i] = read(item)
			return nil
		})
	}
	_ = reads.Wait()
	return slices.Concat(found...), errors.Join(errs...)
}
