package sync

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"skiff/internal/archive"
	"skiff/internal/change"
	"skiff/internal/deploy"
)

// A cachedSchema is a file in .skiff/schemas.
type cachedSchema struct {
	Version int       `json:"version"`
	Read    time.Time `json:"read"`
	change.Schema
}

const (
	schemaVersion = 1
	schemaLife    = 7 * 24 * time.Hour // AWS makes more properties mutable over time
	schemaTimeout = 2 * time.Second    // a plan does well enough without
)

// readSchemas adds those of some types to the engine's. One that cannot be read is nil.
func (e *engine) readSchemas(ctx context.Context, account deploy.Account, types []string) {
	ctx, cancel := context.WithTimeout(ctx, schemaTimeout)
	defer cancel()
	schemas := make([]*change.Schema, len(types))
	var reads sync.WaitGroup
	for i, resourceType := range types {
		reads.Go(func() { schemas[i] = e.readSchema(ctx, account, resourceType) })
	}
	reads.Wait()
	for i, resourceType := range types {
		e.schemas[resourceType] = schemas[i]
	}
}

func (e *engine) readSchema(ctx context.Context, account deploy.Account, resourceType string) *change.Schema {
	dir := filepath.Join(filepath.Dir(e.options.Template), ".skiff", "schemas")
	// An account may have types of its own, and a region its own versions.
	file := filepath.Join(dir, url.QueryEscape(account.ID+"."+account.Region+"."+resourceType)+".json")
	var cached cachedSchema
	data, _ := os.ReadFile(file) // what is missing or damaged is read anew
	isValid := json.Unmarshal(data, &cached) == nil && cached.Version == schemaVersion
	if isValid && time.Since(cached.Read) < schemaLife {
		return &cached.Schema
	}
	text, immutable, err := e.stacks.Schema(ctx, resourceType)
	if err != nil {
		return nil
	}
	schema, err := change.ParseSchema(text, immutable)
	if err == nil && cached.Version <= schemaVersion {
		data, _ = json.Marshal(cachedSchema{schemaVersion, time.Now(), *schema}) // text always encodes
		// A cache that cannot be written costs only a call.
		_ = archive.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"))
		_ = archive.WriteFile(file, data)
	}
	return schema
}
