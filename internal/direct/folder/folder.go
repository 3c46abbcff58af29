// Package folder is the direct type Skiff::S3::Folder: local files, kept in
// step with a bucket and with a CloudFront distribution in front of it.
//
// A listing shows what is in the bucket, and a manifest beside the stack's
// record says which of that is skiff's, and from what it was made.
package folder

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"skiff/internal/direct"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

//go:embed folder.schema.json
var schema []byte

// Type returns the type.
func Type() direct.Type {
	return direct.Type{
		Schema:     schema,
		Attributes: []string{"Bucket", "Prefix"},
		Immutable:  []string{"Bucket", "Prefix"},
		Open:       func(s direct.Subject) direct.Client { return client{s} },
		Name:       name,
	}
}

// A place is where a folder goes. Its prefix is empty, or ends in a slash.
type place struct{ bucket, prefix string }

func placeOf(properties *template.Node) place {
	return place{properties.Get("Bucket").Scalar(), asPrefix(properties.Get("Prefix").Scalar())}
}

func asPrefix(path string) string { return strings.TrimPrefix(strings.Trim(path, "/")+"/", "/") }

func parseID(id string) place {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(id, "s3://"), "/")
	return place{bucket, asPrefix(prefix)}
}

func (p place) id() string { return "s3://" + p.bucket + "/" + p.prefix }

// name is the id, once that is known.
func name(properties *template.Node) string {
	if properties.Get("Bucket").Scalar() == "" || properties.Get("Prefix").Is(template.Null) {
		return ""
	}
	return placeOf(properties).id()
}

func settingsOf(properties *template.Node) state.Folder {
	return state.Folder{
		Distribution: properties.Get("Distribution").Scalar(),
		OriginPath:   asPrefix(properties.Get("OriginPath").Scalar()),
	}
}

type client struct{ direct.Subject }

// A bucket is one as a round knows it. Its folders take turns.
type bucket struct {
	mu       sync.Mutex
	manifest *state.Manifest
	// objects has each key that was looked for, with nil if it is missing.
	objects map[string]*object
	// wantedBy has the logical id that has a file for each key.
	wantedBy map[string]string
}

// isAsUploaded reports whether a key's object is the one in the manifest.
// Its time shows a change to the headers alone, which keeps the ETag.
func (b *bucket) isAsUploaded(key string) bool {
	live := b.objects[key]
	return live != nil && live.etag == b.manifest.Uploads[key].ETag && !b.manifest.Predates(live.modified)
}

type bucketKey string

// withBucket gives work a bucket to itself.
func (c client) withBucket(ctx context.Context, name string, work func(*bucket) error) error {
	b, err := flow.Once(c.Reads, bucketKey(name), func() (*bucket, error) {
		manifest, err := state.ReadManifest(ctx, c.Reads.Store, c.StateFolder, name)
		return &bucket{manifest: manifest, objects: map[string]*object{}, wantedBy: map[string]string{}}, err
	})
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return work(b)
}

func (c client) instance(p place) *direct.Instance {
	properties := template.NewMap(
		template.Field{Key: "Bucket", Value: template.NewString(p.bucket)},
		template.Field{Key: "Prefix", Value: template.NewString(p.prefix)})
	attributes := map[string]string{"Bucket": p.bucket, "Prefix": p.prefix}
	return &direct.Instance{ID: p.id(), Properties: properties, Owner: c.Owner, Attributes: attributes}
}

// Read goes by the manifest, which only this stack writes.
func (c client) Read(ctx context.Context, id string) (live *direct.Instance, err error) {
	p := parseID(id)
	err = c.withBucket(ctx, p.bucket, func(b *bucket) error {
		if _, exists := b.manifest.Folders[p.prefix]; exists {
			live = c.instance(p)
		}
		return nil
	})
	return live, err
}

func (c client) Find(ctx context.Context, name string) ([]*direct.Instance, error) {
	return direct.AtMostOne(c.Read(ctx, name))
}

// Changes returns the properties that differ, and the keys, each after a slash.
func (c client) Changes(ctx context.Context, live *direct.Instance, wanted *template.Node) ([]string, error) {
	p := parseID(live.ID)
	switch {
	case placeOf(wanted).bucket != p.bucket:
		return []string{"Bucket"}, nil
	case name(wanted) != live.ID:
		return []string{"Prefix"}, nil
	}
	var changed []string
	for _, property := range []string{"CacheControl", "Distribution", "OriginPath"} {
		if hasUnknown(wanted.Get(property)) {
			changed = append(changed, property)
		}
	}
	if changed != nil {
		return changed, nil
	}
	err := c.withBucket(ctx, p.bucket, func(b *bucket) error {
		if b.manifest.Folders[p.prefix] != settingsOf(wanted) {
			changed = append(changed, "Distribution")
		}
		d, err := c.compare(ctx, b, p, wanted)
		for _, key := range d.keys() {
			changed = append(changed, "/"+key)
		}
		return err
	})
	return changed, err
}

func hasUnknown(n *template.Node) bool {
	isUnknown := func(f template.Field) bool { return f.Value.Is(template.Null) }
	return n.Is(template.Null) || slices.ContainsFunc(n.Entries(), isUnknown)
}

// A difference is what it takes to make a place hold some files.
type difference struct {
	uploads []file
	stale   []string // the folder's keys that no file has
}

func (d difference) keys() []string {
	keys := slices.Clone(d.stale)
	for _, f := range d.uploads {
		keys = append(keys, f.key)
	}
	slices.Sort(keys)
	return keys
}

// compare sets the files beside the bucket. With no properties, no file is wanted.
func (c client) compare(ctx context.Context, b *bucket, p place, properties *template.Node) (difference, error) {
	var files []file
	if properties != nil {
		if !slices.ContainsFunc(c.Files, isContent) {
			return difference{}, errors.New("its Source has only hidden files, such as .gitkeep; build the site first")
		}
		files = describe(c.Files, p.prefix, properties.Get("CacheControl"))
	}
	stale := map[string]bool{}
	for key, upload := range b.manifest.Uploads {
		if upload.Prefix == p.prefix {
			stale[key] = true
		}
	}
	var keys []string
	for _, f := range files {
		if other := b.wantedBy[f.key]; other != "" && other != c.Owner.Resource {
			return difference{}, fmt.Errorf("%s also has a file for s3://%s/%s; remove one", other, p.bucket, f.key)
		}
		b.wantedBy[f.key] = c.Owner.Resource
		delete(stale, f.key)
		keys = append(keys, f.key)
	}
	d := difference{stale: slices.Sorted(maps.Keys(stale))}
	if err := c.list(ctx, b, p, append(keys, d.stale...)); err != nil {
		return difference{}, err
	}
	for _, f := range files {
		last := b.manifest.Uploads[f.key]
		if !b.isAsUploaded(f.key) || last.Prefix != p.prefix || last.Sum != f.sum {
			d.uploads = append(d.uploads, f)
		}
	}
	return d, nil
}
