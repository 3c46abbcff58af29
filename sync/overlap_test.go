package sync_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"skiff/internal/sandbox"
	"skiff/telemetry"
)

func newStack(t *testing.T) *checkout {
	t.Helper()
	c := newCheckout(t, newCloud(t))
	if err := errors.Join(c.release(t.Context()), c.sync(t.Context(), false)); err != nil {
		t.Fatal(err)
	}
	return c
}

// beforeWrite runs do before the first write of an object in the stack's folder.
func beforeWrite(t *testing.T, cloud *sandbox.Cloud, object string, do func()) {
	var done atomic.Bool
	cloud.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Write && strings.HasSuffix(call.Target, object) && !done.Swap(true) {
			do()
		}
		return sandbox.None
	})
	t.Cleanup(func() {
		if !done.Load() {
			t.Errorf("%s was never written", object)
		}
	})
}

func TestDeployUndoesASwapThatCameJustBeforeItsLease(t *testing.T) {
	ctx := t.Context()
	mine := newStack(t)
	mine.tree = tree{"extra": 1}
	rival := newCheckout(t, mine.cloud)
	rival.tree = tree{"queue": 2}
	beforeWrite(t, mine.cloud, "lease.json", func() {
		if err := errors.Join(rival.sync(ctx, true), rival.checkLive(ctx)); err != nil {
			t.Error("the rival:", err)
		}
	})
	if err := mine.converge(ctx, false); err != nil {
		t.Error(err)
	}
}

func TestMarksAreClearedUnderTheLease(t *testing.T) {
	ctx := t.Context()
	mine := newStack(t)
	mine.tree = tree{"queue": 1}
	if err := mine.sync(ctx, true); err != nil {
		t.Fatal(err)
	}
	rival := newCheckout(t, mine.cloud)
	rival.tree = tree{"queue": 2}
	rival.lockTimeout = time.Nanosecond
	beforeWrite(t, mine.cloud, "record.json", func() {
		if err := rival.sync(ctx, true); !strings.Contains(fmt.Sprint(err), "still holds the stack's lease") {
			t.Error("the rival got:", err)
		}
	})
	if err := mine.converge(ctx, false); err != nil {
		t.Error(err)
	}
}

func TestNoCallOutlivesAPlan(t *testing.T) {
	cloud := newCloud(t)
	asked := make(chan struct{})
	cloud.Intercept(func(call sandbox.Call) sandbox.Fault {
		switch call.Action {
		case "cloudformation:GetTemplate": // whose answer a plan for a new stack does not need
			close(asked)
			<-t.Context().Done()
		case "cloudformation:DescribeStacks":
			<-asked
		}
		return sandbox.None
	})
	running := 0 // not atomic, so that the race detector sees a late event too
	c := newCheckout(t, cloud)
	c.events = telemetry.NewStream(func(e telemetry.Event) {
		switch e.Type {
		case telemetry.SyncFlowStart:
			running++
		case telemetry.SyncFlowEnd:
			running--
		}
	})
	if err := errors.Join(c.release(t.Context()), c.save()); err != nil {
		t.Fatal(err)
	}
	if _, err := c.executor(c.options(false)).Plan(t.Context()); err != nil || running != 0 {
		t.Errorf("%d calls are still running; %v", running, err)
	}
}
