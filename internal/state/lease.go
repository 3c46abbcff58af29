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

// LeaseOptions say how to wait for a lease, and whom to tell.
type LeaseOptions struct {
	Timeout time.Duration // of the wait for whoever holds it
	Events  *telemetry.Stream
	Lost    func(error) // called if the lease is ever lost
}

// Acquire takes the lease in a stack's folder.
func Acquire(ctx context.Context, store *artifact.Store, folder artifact.Folder, o LeaseOptions) (*Lease, error) {
	host, _ := os.Hostname()
	owner := fmt.Sprintf("process %d on %s", os.Getpid(), host)
	l := &Lease{
		object:  object{store, folder.Bucket, folder.Key("lease.json"), leaseVersion},
		holder:  holder{Version: leaseVersion, Owner: owner, ID: rand.Text()},
		stop:    make(chan struct{}),
		stopped: make(chan struct{}),
	}
	err := l.renew(ctx)
	if errors.Is(err, errRaced) {
		l.Waited = true
		err = l.await(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	go l.keep(context.WithoutCancel(ctx), o.Lost)
	return l, nil
}

// await takes the lease once its holder has released it, or has stopped renewing it.
func (l *Lease) await(ctx context.Context, o LeaseOptions) error {
	var other holder
	var renewed time.Time // by our own clock, so that no two clocks are compared
	announced := false
	began := time.Now()
	return awsclient.Poll(ctx, "the lease", o.Timeout+time.Minute, func() (bool, error) {
		found, err := l.object.read(ctx)
		if err != nil {
			return false, err
		}
		if found.etag != l.etag {
			l.etag = found.etag
			renewed = time.Now().Add(-found.age)
		}
		if found.etag == "" || time.Since(renewed) > expiry {
			err := l.renew(ctx)
			if !errors.Is(err, errRaced) {
				return true, err
			}
		}
		_ = json.Unmarshal(found.data, &other) // only for the messages
		if !announced {
			announced = true
			o.Events.Noticef("Waiting for %s, which holds the stack's lease", other.Owner)
		}
		if time.Since(began) > o.Timeout {
			return false, fmt.Errorf("%s still holds the stack's lease after %s; sync again later, or raise --lock-timeout",
				other.Owner, o.Timeout)
		}
		return false, nil
	})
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
