package awsclient

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrChanged says that someone else changed what a plan rested on, so that the
// plan has to be made again.
var ErrChanged = errors.New("someone else changed it meanwhile; run the command again")

// Poll calls done until it is true or fails, for at most limit. It asks often
// at first, and so overshoots by no more than a fifth of the time waited.
func Poll(ctx context.Context, what string, limit time.Duration, done func() (bool, error)) error {
	const (
		shortest = 20 * time.Millisecond
		longest  = 3 * time.Second
	)
	began := time.Now()
	for {
		next := time.After(min(max(time.Since(began)/5, shortest), longest)) // the call's own time counts
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Since(began) > limit {
			return fmt.Errorf("gave up after waiting %s for %s; run the command again once that is over", limit, what)
		}
		select {
		case <-next:
		case <-ctx.Done():
			return fmt.Errorf("stopped waiting for %s: %w", what, context.Cause(ctx))
		}
	}
}
