package packager_test

import (
	"strings"
	"testing"

	"skiff/internal/packager"
	"skiff/template"
)

func TestATemplateHasAtMostAMillionBytes(t *testing.T) {
	const overhead = len(`{"Description":""}`)
	for size, fits := range map[int]bool{1_000_000: true, 1_000_001: false} {
		// YAML needs an escape for each of these, so only JSON can fit.
		text := strings.Repeat("\x7f", 10) + strings.Repeat("x", size-overhead-10)
		root := template.NewMap(template.Field{Key: "Description", Value: template.NewString(text)})
		upload, err := packager.Packager{}.Template(&template.Template{Root: root}, "")
		if fits != (err == nil) || upload.Blob.Size > 1_000_000 {
			t.Errorf("%d bytes: got %d and %v", size, upload.Blob.Size, err)
		}
	}
}
