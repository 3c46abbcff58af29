package ssm

import (
	"context"
	"fmt"
	"sync"
	"time"

	"skiff/telemetry"
)

// awsCooldown is how long AWS asks callers to wait between deleting a name and creating it again.
const awsCooldown = 30 * time.Second

// A cooldown holds back the create of a name that was just deleted.
type cooldown struct {
	period time.Duration
	events *telemetry.Stream

	mu   sync.Mutex
	ends map[string]time.Time // by name
}

func (c *cooldown) start(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ends[name] = time.Now().Add(c.period)
}

func (c *cooldown) wait(ctx context.Context, name string) error {
	c.mu.Lock()
	left := time.Until(c.ends[name])
	c.mu.Unlock()
	if left <= 0 {
		return nil
	}
	c.events.Noticef("Waiting %.0f s to create %s again, as SSM asks after a delete", left.Seconds(), name)
	select {
	case <-time.After(left):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("stopped waiting to create %s again: %w; sync again to create it", name, context.Cause(ctx))
	}
}
