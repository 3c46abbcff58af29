package flow

import (
	"context"
	"sync"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/stack"
)

// Reads are the calls of one round. Each is made once, so observing early,
// while builds run, leaves nothing to wait for when they end.
type Reads struct {
	Store *artifact.Store

	results sync.Map
}

// Once returns the result of the round's first read under a key.
func Once[K comparable, T any](r *Reads, key K, read func() (T, error)) (T, error) {
	first, _ := r.results.LoadOrStore(key, sync.OnceValues(read))
	return first.(func() (T, error))()
}

// Replace makes later reads under a key return what a step has since found.
func Replace[K comparable, T any](r *Reads, key K, value T) {
	r.results.Store(key, func() (T, error) { return value, nil })
}

// A File is the text that a code property names.
type File struct {
	blob.Blob
	Name  string
	Local bool // else it is in S3, and no deploy can be made to write it again
}

// File returns the local file or the object in S3 that a property names, or nil
// if it names neither. A push may have replaced such an object's content, and
// CloudFormation would not put it back.
func (r *Reads) File(ctx context.Context, t Target, property string) (*File, error) {
	if local, ok := t.Artifacts[property]; ok {
		return &File{Blob: local.Blob, Name: local.File, Local: true}, nil
	}
	object, ok := stack.Object(t.Wanted.Get(property))
	if !ok || t.Edited(property) {
		return nil, nil
	}
	return Once(r, object, func() (*File, error) {
		data, err := r.Store.Fetch(ctx, object)
		return &File{Blob: blob.New(data), Name: "s3://" + object.Bucket + "/" + object.Key}, err
	})
}
