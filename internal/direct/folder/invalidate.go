package folder

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudfront"
	"github.com/aws/aws-sdk-go-v2/service/cloudfront/types"

	"skiff/internal/state"
)

// maxPaths is how many are invalidated one by one. CloudFront charges by the path, and a wildcard counts as one.
const maxPaths = 100

// invalidate starts an invalidation. It does not wait for the end, which can take minutes.
func (c client) invalidate(ctx context.Context, folder state.Folder, keys []string) error {
	paths := viewerPaths(keys, folder.OriginPath)
	if folder.Distribution == "" || len(paths) == 0 {
		return nil
	}
	_, err := cloudfront.NewFromConfig(c.Config).CreateInvalidation(ctx, &cloudfront.CreateInvalidationInput{
		DistributionId: &folder.Distribution,
		InvalidationBatch: &types.InvalidationBatch{
			CallerReference: aws.String(rand.Text()),
			Paths:           &types.Paths{Items: paths, Quantity: aws.Int32(int32(len(paths)))},
		},
	})
	if err != nil {
		return fmt.Errorf("invalidate distribution %s: %w", folder.Distribution, err)
	}
	return nil
}

// viewerPaths returns what to invalidate for some keys, in order.
func viewerPaths(keys []string, originPath string) []string {
	var paths []string
	for _, key := range keys {
		name, isServed := strings.CutPrefix(key, originPath)
		if !isServed {
			continue
		}
		paths = append(paths, escape("/"+name))
		if dir, base := path.Split("/" + name); base == "index.html" {
			paths = append(paths, escape(dir))
		}
	}
	slices.Sort(paths)
	// CloudFront cannot invalidate a path with a tilde by its name.
	hasTilde := slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, "~") })
	if len(paths) <= maxPaths && !hasTilde {
		return paths
	}
	common, _, _ := strings.Cut(paths[0], "~")
	for !strings.HasSuffix(common, "/") || !strings.HasPrefix(paths[len(paths)-1], common) {
		common = common[:len(common)-1]
	}
	return []string{common + "*"}
}

// escape encodes what a URL cannot hold, and no more: CloudFront takes any other escape for another path.
func escape(path string) string {
	var escaped []byte
	for _, c := range []byte(path) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"#%<>?[\\]^`{|}", c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
