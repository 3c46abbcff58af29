package state_test

import (
	_ "embed"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"skiff/internal/artifact"
	"skiff/internal/sandbox"
	"skiff/internal/state"
)

// The first release wrote these, with every field.
var (
	//go:embed testdata/record1.json
	version1 string
	//go:embed testdata/lease1.json
	lease1 string
)

type bucket struct {
	*testing.T
	cloud *sandbox.Cloud
	store *artifact.Store
}

func newBucket(t *testing.T, record string) bucket {
	cloud, err := sandbox.Open("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cloud.Close() })
	b := bucket{t, cloud, artifact.NewStore(cloud.Config(""), nil)}
	input := &s3.PutObjectInput{Bucket: new("artifacts"), Key: new("app/record.json"), Body: strings.NewReader(record)}
	if _, err := b.store.S3.PutObject(t.Context(), input); err != nil {
		t.Fatal(err)
	}
	return b
}

func folder() artifact.Folder { return artifact.Folder{Bucket: "artifacts", Prefix: "app"} }

func (b bucket) open(stackID string, day int) *state.Store {
	to := state.Binding{StackID: stackID, Changed: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)}
	return state.Open(b.Context(), b.store, folder(), to)
}

func (b bucket) edit(store *state.Store, path string, edit state.Edit) {
	if err := store.Update(b.Context(), func(r *state.Record) { r.Edit(path, edit) }); err != nil {
		b.Fatal(err)
	}
}

func (b bucket) text() string {
	reply, err := b.store.S3.GetObject(
		b.Context(),
		&s3.GetObjectInput{Bucket: new("artifacts"), Key: new("app/record.json")},
	)
	if err != nil {
		b.Fatal(err)
	}
	defer reply.Body.Close()
	data, _ := io.ReadAll(reply.Body)
	return string(data)
}

func TestAReleasedSecretIsStillRecognized(t *testing.T) {
	if secret := newBucket(t, version1).open("app", 1).Record().Deploy.Secrets["P"]; !secret.Is("hunter2") {
		t.Error("its hash no longer matches")
	}
}

func TestAReleasedLeaseHolds(t *testing.T) {
	b := newBucket(t, "")
	input := &s3.PutObjectInput{Bucket: new("artifacts"), Key: new("app/lease.json"), Body: strings.NewReader(lease1)}
	if _, err := b.store.S3.PutObject(t.Context(), input); err != nil {
		t.Fatal(err)
	}
	_, err := state.Acquire(t.Context(), b.store, folder(), state.LeaseOptions{})
	if err == nil || !strings.Contains(err.Error(), "process 7 on laptop still holds") {
		t.Error(err)
	}
}

func TestTheVersionRisesOnlyWhileItMust(t *testing.T) {
	b := newBucket(t, version1)
	store := b.open("app", 1)
	b.edit(store, "Role", state.Mark([]string{"Policies.p"}, nil))
	if text := b.text(); !strings.HasPrefix(text, `{"version":2,`) {
		t.Errorf("with a swap that version 1 would drop: %s", text)
	}
	b.edit(store, "Role", state.Mark(nil, []string{"Policies.p"}))
	if text := b.text(); text != version1 {
		t.Errorf("\n got %s\nwant %s", text, version1)
	}
	b.edit(store, "Beta", func(e *state.Entry) { e.Instances = []state.Instance{{Type: "Custom::Flag", ID: "1"}} })
	if text := b.text(); !strings.HasPrefix(text, `{"version":2,`) {
		t.Errorf("with a type that version 1 does not know: %s", text)
	}
}

func TestWhatOutlastsADeployAndAStack(t *testing.T) {
	b := newBucket(t, version1)
	for _, c := range []struct {
		stackID string
		day     int
		want    string // hidden edits, receipts, swaps, builds, direct resources, incomplete
	}{
		{"app", 1, "1 1 1 1 1 false"},
		{"app", 2, "0 1 1 1 1 false"},
		{"another", 1, "0 0 0 1 1 true"},
	} {
		r := b.open(c.stackID, c.day).Record()
		got := fmt.Sprint(
			len(r.Deploy.HiddenEdits),
			len(r.Receipts),
			len(r.Swapped),
			len(r.Builds),
			len(r.Direct),
			r.Incomplete,
		)
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestANewerRecordIsNeverOverwritten(t *testing.T) {
	const newer = `{"version":3}`
	b := newBucket(t, newer)
	store := b.open("app", 1)
	err := store.Update(t.Context(), func(*state.Record) {})
	if store.Err() == nil || err == nil || b.text() != newer {
		t.Errorf("read: %v; write: %v; stored: %s", store.Err(), err, b.text())
	}
}

func TestTwoWritersLoseNothing(t *testing.T) {
	b := newBucket(t, "damaged")
	first, second := b.open("app", 1), b.open("app", 1)
	if !second.Record().Incomplete || second.Synced() {
		t.Error("a damaged record should count as lost")
	}
	b.edit(first, "Fn", state.Mark([]string{"Timeout"}, nil))
	b.edit(second, "Fn", state.Mark([]string{"Handler"}, nil))
	if text := b.text(); !strings.Contains(text, `"Fn":["Handler","Timeout"]`) {
		t.Error(text)
	}
}

func TestALeaseHasOneHolder(t *testing.T) {
	b := newBucket(t, "")
	acquire := func() (*state.Lease, error) {
		return state.Acquire(t.Context(), b.store, folder(), state.LeaseOptions{Lost: func(error) {}})
	}
	first, err := acquire()
	if err != nil || first.Waited {
		t.Fatal(err)
	}
	if _, err := acquire(); err == nil || !strings.Contains(err.Error(), "still holds") {
		t.Fatalf("while it is held: %v", err)
	}
	b.cloud.Age(time.Minute)
	second, err := acquire()
	if err != nil || !second.Waited {
		t.Fatalf("once it has run out: %v", err)
	}
	_ = first.Release(t.Context())
	if _, err := acquire(); err == nil {
		t.Error("the first holder released the second's lease")
	}
	_ = second.Release(t.Context())
}
