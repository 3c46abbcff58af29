package awsclient

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrChanged says that someone else changed what a plan rested on, so that the
// plan has to be made again.
var ErrChanged = errors.New("someone else changed it during this sync; sync again")

// Poll calls done until it is true or fails, for at most limit. It asks often
// at first, and so overshoots by no more than a quarter of the time waited.
func Poll(ctx context.Context, what string, limit time.Duration, done func() (bool, error)) error {
	const shortest, longest = 50 * time.Millisecond, 3 * time.Second
	for began := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		waited := time.Since(began)
		if waited > limit {
			return fmt.Errorf("gave up after waiting %s for %s; sync again once that is over", limit, what)
		}
		select {
		case <-time.After(min(max(waited/4, shortest), longest)):
		case <-ctx.Done():
			return fmt.Errorf("stopped waiting for %s: %w", what, context.Cause(ctx))
		}
	}
}
