package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/telemetry"
)

const (
	heartbeat = 2 * time.Second
	// A lease that has not been renewed for this long is free.
	expiry = 10 * time.Second
)

// A Lease is the right to change a stack. Its holder renews it until Release.
type Lease struct {
	// Waited says that someone else held it first.
	Waited bool

	object  object
	holder  holder
	etag    string
	stop    chan struct{}
	stopped chan struct{}
}

type holder struct {
	Version int    `json:"version"`
	Owner   string `json:"owner"`
	ID      string `json:"id"`
	Counter int    `json:"counter"` // so that each renewal has a new ETag
}

// Acquire takes the lease in a stack's folder, waiting at most timeout for
// whoever holds it. If the lease is ever lost, lost is called with the cause.
func Acquire(ctx context.Context, store *artifact.Store, folder artifact.Folder, timeout time.Duration, events *telemetry.Stream, lost func(error)) (*Lease, error) {
	host, _ := os.Hostname()
	l := &Lease{
		object: object{store, folder.Bucket, folder.Key("lease.json")},
		holder: holder{formatVersion, fmt.Sprintf("process %d on %s", os.Getpid(), host), rand.Text(), 0},
		stop:   make(chan struct{}), stopped: make(chan struct{}),
	}
	var other holder
	var otherTag string
	var renewed time.Time // when we first saw otherTag, so that no two clocks are compared
	began := time.Now()
	err := awsclient.Poll(ctx, "the lease", timeout+time.Minute, func() (bool, error) {
		if !l.Waited {
			if err := l.renew(ctx); !errors.Is(err, errRaced) {
				return true, err
			}
		}
		found, err := l.object.read(ctx)
		if err != nil {
			return false, err
		}
		if found.etag != otherTag {
			otherTag, renewed = found.etag, time.Now().Add(-found.age)
		}
		waited := l.Waited
		if l.Waited = true; found.etag == "" || time.Since(renewed) > expiry {
			l.etag = found.etag
			if err := l.renew(ctx); !errors.Is(err, errRaced) {
				return true, err
			}
		}
		_ = json.Unmarshal(found.data, &other) // only for the messages
		if !waited {
			events.Noticef("Waiting for %s, which holds the stack's lease", other.Owner)
		}
		if time.Since(began) > timeout {
			return false, fmt.Errorf("%s still holds the stack's lease after %s; sync again later, or raise --lock-timeout", other.Owner, timeout)
		}
		return false, nil
	})
	if err != nil {
		return nil, err
	}
	go l.keep(context.WithoutCancel(ctx), lost)
	return l, nil
}

func (l *Lease) renew(ctx context.Context) error {
	l.holder.Counter++
	data, err := json.Marshal(l.holder)
	if err != nil {
		return err
	}
	etag, err := l.object.write(ctx, data, l.etag)
	if errors.Is(err, errRaced) { // perhaps with our own write, whose reply was lost
		found, readErr := l.object.read(ctx)
		if readErr != nil {
			return readErr
		}
		var current holder
		if json.Unmarshal(found.data, &current) == nil && current.ID == l.holder.ID {
			etag, err = found.etag, nil
		}
	}
	if err == nil {
		l.etag = etag
	}
	return err
}

func (l *Lease) keep(ctx context.Context, lost func(error)) {
	defer close(l.stopped)
	ticks := time.NewTicker(heartbeat)
	defer ticks.Stop()
	for {
		select {
		case <-l.stop:
			return
		case <-ticks.C:
		}
		// Any other failure is tried again: the lease is ours until someone takes it.
		bounded, cancel := context.WithTimeout(ctx, expiry)
		err := l.renew(bounded)
		cancel()
		if errors.Is(err, errRaced) {
			lost(errors.New("the stack's lease ran out and another runner took it; sync again"))
			return
		}
	}
}

// Release gives the lease up. If that fails, it runs out by itself.
func (l *Lease) Release(ctx context.Context) error {
	close(l.stop)
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), expiry)
	defer cancel()
	return l.object.remove(ctx, l.etag)
}
