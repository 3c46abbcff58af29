package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
)

const (
	manifestVersion = 1
	finishedSize    = 80 // the bytes that an upload's sum and ETag take
)

// A Manifest lists what a stack's folders have put in one bucket. Folders share
// it, so that a key has one owner even where their prefixes overlap.
type Manifest struct {
	Version int `json:"version"`
	// Folders has each folder by its prefix.
	Folders map[string]Folder `json:"folders"`
	// Uploads has each object by its key.
	Uploads map[string]Upload `json:"uploads"`

	object   object
	etag     string
	modified time.Time
}

// A Folder is what must be known of one after its declaration is gone.
type Folder struct {
	Distribution string `json:"distribution,omitempty"`
	OriginPath   string `json:"originPath,omitempty"`
}

// An Upload is an object that skiff has put, or was about to.
type Upload struct {
	Prefix string `json:"prefix,omitempty"` // of its folder
	// Sum stands for the content and headers. It is "" until they are known to be live.
	Sum  string `json:"sum,omitempty"`
	ETag string `json:"etag,omitempty"`
	// Foreign is the ETag of someone else's object that it was about to overwrite.
	Foreign string `json:"foreign,omitempty"`
}

// ReadManifest reads the manifest of a bucket from a stack's folder. A missing one is empty.
func ReadManifest(ctx context.Context, s *artifact.Store, folder artifact.Folder, bucket string) (*Manifest, error) {
	m := &Manifest{Version: manifestVersion, Folders: map[string]Folder{}, Uploads: map[string]Upload{}}
	m.object = object{s, folder.Bucket, folder.Key("folders/" + bucket + ".json"), manifestVersion}
	if folder.Bucket == "" {
		return m, nil
	}
	found, err := m.object.read(ctx)
	if err != nil || found.etag == "" {
		return m, err
	}
	m.etag = found.etag
	m.modified = found.modified
	if json.Unmarshal(found.data, m) != nil || m.Folders == nil || m.Uploads == nil {
		const next = "restore it, or delete it to have every file uploaded again"
		return nil, fmt.Errorf("%s is damaged; %s", m.object, next)
	}
	return m, nil
}

// Predates reports whether the manifest, as read, is older than a time on S3's clock.
func (m *Manifest) Predates(t time.Time) bool { return t.Truncate(time.Second).After(m.modified) }

// Save writes the manifest, or deletes it if it is empty. It fails if another writer came between.
func (m *Manifest) Save(ctx context.Context) error {
	if len(m.Folders) == 0 {
		err := m.object.remove(ctx, m.etag)
		m.etag = ""
		return err
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	size := len(data)
	for _, upload := range m.Uploads {
		if upload.Sum == "" { // so that a manifest is refused before the uploads, not after
			size += finishedSize
		}
	}
	if size > maxObjectSize {
		return fmt.Errorf("%d files are more than %s can list; put some in another bucket", len(m.Uploads), m.object)
	}
	etag, err := m.object.write(ctx, data, m.etag)
	if errors.Is(err, errRaced) {
		return fmt.Errorf("write %s: %w", m.object, awsclient.ErrChanged)
	} else if err == nil {
		m.etag = etag
	}
	return err
}
