package sync_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"skiff/internal/archive"
	"skiff/internal/sandbox"
	"skiff/telemetry"
)

const siteTemplate = `
Metadata:
  Skiff::Resources:
    Site: {Type: Skiff::S3::Folder, Properties: {Source: public, Bucket: !Ref Bucket, Distribution: E123}}
Resources:
  Bucket: {Type: AWS::S3::Bucket}`

// BenchmarkSiteEdit edits one of 5,000 files, and ends when the sync does. Every call takes 30 ms.
func BenchmarkSiteEdit(b *testing.B) {
	c := newCheckout(b, newCloud(b))
	write := func(name, text string) {
		if err := archive.WriteFile(filepath.Join(c.dir, name), []byte(text)); err != nil {
			b.Fatal(err)
		}
	}
	write("template.yaml", siteTemplate)
	for i := range 5000 {
		write(fmt.Sprintf("public/section%d/page%d.html", i%50, i), fmt.Sprintf("%2000d", i))
	}
	if _, err := c.executor(c.options(false)).Sync(b.Context()); err != nil {
		b.Fatal(err)
	}
	var calls atomic.Int64
	c.cloud.Intercept(func(sandbox.Call) sandbox.Fault {
		calls.Add(1)
		<-time.After(30 * time.Millisecond)
		return sandbox.None
	})
	edits := 0
	measure := func(b *testing.B, await func() (*telemetry.Result, error)) {
		calls.Store(0)
		for b.Loop() {
			edits++
			write("public/section7/page7.html", fmt.Sprint("edit ", edits))
			if result, err := await(); err != nil || len(result.Synced) != 1 {
				b.Fatal(result, err)
			}
		}
		b.ReportMetric(float64(calls.Load())/float64(b.N), "calls/op")
	}
	b.Run("sync", func(b *testing.B) {
		measure(b, func() (*telemetry.Result, error) {
			result, err := c.executor(c.options(false)).Sync(b.Context())
			return &result, err
		})
	})
	b.Run("watch", func(b *testing.B) {
		rounds := c.watchRounds(b)
		<-rounds
		measure(b, func() (*telemetry.Result, error) {
			end := <-rounds
			if end.Error != "" {
				return nil, errors.New(end.Error)
			}
			return end.Result, nil
		})
	})
}
