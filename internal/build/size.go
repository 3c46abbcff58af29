package build

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// maxZipSize is the limit for a zip that is not Lambda's.
const maxZipSize = 4 << 30

// maxSize returns the limit on what the job ships.
func (j *Job) maxSize() int64 {
	if j.Spec.Kind == Plain || j.Spec.Kind == Folder {
		return maxZipSize
	}
	return cache.MaxCodeSize
}

// CheckSize returns an error if the entries made from source are too few or too large for Lambda.
func CheckSize(entries []archive.Entry, source string) error {
	if len(entries) == 0 {
		return fmt.Errorf("%s gives no files to ship; add the code, or check the path and %s", source, IgnoreFile)
	}
	if archive.TotalSize(entries) > cache.MaxCodeSize {
		return tooLarge(entries)
	}
	return nil
}

func tooLarge(entries []archive.Entry) error {
	sizes := map[string]int64{}
	for _, entry := range entries {
		top, _, _ := strings.Cut(entry.Name, "/")
		sizes[top] += entry.Size
	}
	bySize := func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) }
	largest := slices.MaxFunc(slices.Sorted(maps.Keys(sizes)), bySize)
	const problem = "the code is past Lambda's limit of 250 MB unzipped"
	const advice = "list what is not needed in " + IgnoreFile + ", or use a container image"
	return fmt.Errorf("%s, and %s takes %d MB; %s", problem, largest, sizes[largest]>>20, advice)
}
