package sync_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"skiff/internal/sandbox"
)

// A mishap befalls the nth call of a run. Unless it is a denial, only writes count.
type mishap struct {
	nth   int64
	fault sandbox.Fault
	// killed refuses every call after the nth, as if the process had died.
	killed bool
}

// TestEachCallFails takes runs with a deploy and with each kind of flow, and
// fails each of their calls in turn.
func TestEachCallFails(t *testing.T) {
	base := newCheckout(t, newCloud(t))
	pushed := tree{"plain": 1, "aliased": 1, "child": 1, "layer": 1, "machine": 1, "rest": 1, "http": 1}
	for _, base.tree = range []tree{{}, pushed} {
		if err := base.sync(t.Context(), false); err != nil {
			t.Fatal(err)
		}
	}
	for name, final := range map[string]tree{
		"deploy": {"extra": 1, "child": 2}, // undoing the pushes leaves work for the flows too
		"flows":  {"plain": 2, "aliased": 2, "layer": 2, "machine": 2, "rest": 2, "http": 2, "timeout": 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := checkout{dir: t.TempDir(), tree: final}
			calls, err := c.suffer(t.Context(), base.cloud, mishap{})
			if err != nil || len(calls) < 30 {
				t.Fatalf("%d calls: %v", len(calls), err)
			}
			var mishaps []mishap
			var writes int64
			for i, call := range calls {
				mishaps = append(mishaps, mishap{nth: int64(i + 1), fault: sandbox.Deny})
				if call.Write {
					writes++
					mishaps = append(mishaps, mishap{nth: writes, fault: sandbox.LoseReply}, mishap{nth: writes, killed: true})
				}
			}
			var group errgroup.Group
			group.SetLimit(8)
			for _, m := range mishaps {
				group.Go(func() error {
					if _, err := c.suffer(t.Context(), base.cloud, m); err != nil {
						t.Errorf("%+v: %v", m, err)
					}
					return nil
				})
			}
			_ = group.Wait()
		})
	}
}

// suffer syncs to a copy of a cloud, and returns the calls. A success must be
// true, a lost reply must not fail it, and the next sync must converge.
func (c checkout) suffer(ctx context.Context, base *sandbox.Cloud, m mishap) (calls []sandbox.Call, err error) {
	if c.cloud, err = base.Clone(); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.cloud.Close()) }()
	var count atomic.Int64
	var victim atomic.Value
	c.cloud.Intercept(func(call sandbox.Call) sandbox.Fault {
		switch {
		case m.killed && victim.Load() != nil:
			return sandbox.Deny
		case (call.Write || m.fault == sandbox.Deny) && count.Add(1) == m.nth:
			victim.Store(call.Action)
			return m.fault
		}
		return sandbox.None
	})
	err = c.sync(ctx, true)
	c.cloud.Intercept(nil)
	if calls = c.cloud.Calls(); err == nil {
		err = c.checkLive(ctx)
	} else if m.killed || m.fault == sandbox.Deny {
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("at %v: %w", victim.Load(), err)
	}
	if m.killed || victim.Load() == "s3:DeleteObject" { // so that the lease has run out
		c.cloud.Age(time.Minute)
	}
	if err := c.converge(ctx, true); err != nil {
		return nil, fmt.Errorf("after %v: %w", victim.Load(), err)
	}
	return calls, nil
}
