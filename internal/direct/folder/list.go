package folder

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"skiff/internal/awsclient"
)

// pageSize is the most keys that S3 lists, or deletes, in one call.
const pageSize = 1000

// An object is one as a listing shows it.
type object struct {
	etag     string
	modified time.Time
}

func plainETag(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// list looks for those of some keys that the round has not yet. The keys show
// where each page starts, so all pages are asked for at once.
func (c client) list(ctx context.Context, b *bucket, p place, keys []string) error {
	keys = slices.DeleteFunc(keys, func(key string) bool {
		_, known := b.objects[key]
		return known
	})
	slices.Sort(keys)
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for some := range slices.Chunk(keys, pageSize-100) { // with room for other people's
		group.Go(func() error {
			found, err := c.listRange(ctx, p, some)
			if err != nil {
				return fmt.Errorf("list %s: %w", p.id(), err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, key := range some {
				b.objects[key] = found[key]
			}
			return nil
		})
	}
	return group.Wait()
}

// listRange lists from the first of some sorted keys to the last, and jumps over what lies between two of them.
func (c client) listRange(ctx context.Context, p place, keys []string) (map[string]*object, error) {
	found := map[string]*object{}
	input := &s3.ListObjectsV2Input{Bucket: &p.bucket, Prefix: &p.prefix}
	for last := ""; len(keys) > 0; {
		_, size := utf8.DecodeLastRuneInString(keys[0])
		if justBefore := keys[0][:len(keys[0])-size]; justBefore > max(last, aws.ToString(input.StartAfter)) {
			input.StartAfter = &justBefore
			input.ContinuationToken = nil
		}
		page, err := c.Reads.Store.S3.ListObjectsV2(ctx, input)
		if awsclient.Is(err, "NoSuchBucket") {
			break
		}
		if err != nil {
			return nil, err
		}
		for _, o := range page.Contents {
			last = aws.ToString(o.Key)
			found[last] = &object{plainETag(o.ETag), aws.ToTime(o.LastModified)}
		}
		input.ContinuationToken = page.NextContinuationToken
		if input.ContinuationToken == nil {
			break
		}
		for len(keys) > 0 && keys[0] <= last {
			keys = keys[1:]
		}
	}
	return found, nil
}
