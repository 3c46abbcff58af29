package sync_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"skiff/internal/sandbox"
)

// killed stands for a process that dies just after a call: all later ones are refused.
const killed = sandbox.Fault(-1)

// TestEachCallFails takes a run with a deploy and each kind of flow, and fails
// each of its calls in turn.
func TestEachCallFails(t *testing.T) {
	// Undoing pushes beside a template edit leaves work for both the deploy and the flows.
	pushed := tree{"plain": 1, "aliased": 1, "child": 1, "layer": 1, "machine": 1, "rest": 1, "http": 1}
	for name, final := range map[string]tree{
		"deploy": {"queue": 1, "child": 2},
		"flows":  {"plain": 2, "aliased": 2, "layer": 2, "machine": 2, "rest": 2, "http": 2, "timeout": 1},
	} {
		// play returns the number of calls in the run whose nth call goes wrong.
		play := func(ctx context.Context, nth int64, fault sandbox.Fault) (int64, error) {
			cloud, err := sandbox.Open("")
			if err != nil {
				return 0, err
			}
			defer cloud.Close()
			c := newCheckout(t, cloud)
			for _, c.tree = range []tree{{}, pushed} {
				if err := c.sync(ctx, false); err != nil {
					return 0, err
				}
			}
			var count atomic.Int64
			var failed atomic.Value
			var leaseLeft atomic.Bool
			cloud.Intercept(func(call sandbox.Call) (result sandbox.Fault) {
				if n := count.Add(1); n == nth {
					failed.Store(call.Action)
					result = max(fault, sandbox.None)
				} else if n > nth && fault == killed {
					result = sandbox.Deny
				}
				leaseLeft.CompareAndSwap(false, result == sandbox.Deny && call.Action == "s3:DeleteObject" || fault == killed)
				return result
			})
			c.tree = final
			if err = c.sync(ctx, true); err == nil || fault == sandbox.LoseReply {
				cloud.Intercept(nil)
				if err == nil {
					err = c.checkLive(ctx)
				}
				if err != nil {
					return 0, fmt.Errorf("with fault %d on call %d, %v: %w", fault, nth, failed.Load(), err)
				}
			}
			if cloud.Intercept(nil); leaseLeft.Load() {
				cloud.Age(time.Minute)
			}
			if err := c.converge(ctx, true); err != nil {
				return 0, fmt.Errorf("the sync after fault %d on call %d, %v: %w", fault, nth, failed.Load(), err)
			}
			return count.Load(), nil
		}
		t.Run(name, func(t *testing.T) {
			calls, err := play(t.Context(), 0, sandbox.None)
			if err != nil || calls < 30 {
				t.Fatalf("%d calls: %v", calls, err)
			}
			var group errgroup.Group
			group.SetLimit(8)
			for nth := range calls {
				for _, fault := range []sandbox.Fault{sandbox.Deny, sandbox.LoseReply, killed} {
					group.Go(func() error {
						if _, err := play(t.Context(), nth+1, fault); err != nil {
							t.Error(err)
						}
						return nil
					})
				}
			}
			_ = group.Wait()
		})
	}
}
