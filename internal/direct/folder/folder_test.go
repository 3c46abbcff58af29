package folder

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"skiff/internal/artifact"
	"skiff/internal/direct"
	"skiff/internal/flow"
	"skiff/internal/sandbox"
)

func TestViewerPaths(t *testing.T) {
	var many []string
	for i := range maxPaths + 1 {
		many = append(many, fmt.Sprintf("site/img/a%d.png", i))
	}
	tests := []struct {
		keys       []string
		originPath string
		want       string
	}{
		{[]string{"docs/index.html", "a.js"}, "", "/a.js /docs/ /docs/index.html"},
		{[]string{"v1/index.html", "other.js"}, "v1/", "/ /index.html"},
		{[]string{"é (1)+%.png"}, "", "/%C3%A9%20(1)+%25.png"},
		{[]string{"js/a~b/c.js"}, "", "/js/*"},
		{many, "", "/site/img/*"},
		{append(many, "z"), "", "/*"},
	}
	for _, test := range tests {
		if got := strings.Join(viewerPaths(test.keys, test.originPath), " "); got != test.want {
			t.Errorf("%s...: got %s, want %s", test.keys[0], got, test.want)
		}
	}
}

func TestListJumpsOverOtherPeoplesObjects(t *testing.T) {
	cloud, err := sandbox.Open("")
	if err != nil {
		t.Fatal(err)
	}
	defer cloud.Close()
	store := artifact.NewStore(cloud.Config(""), nil)
	present := []string{"a", "uploads/1000", "zé"}
	keys := slices.Clone(present)
	for i := range 2 * pageSize {
		keys = append(keys, fmt.Sprintf("uploads/%04d", i), fmt.Sprintf("video/%04d", i%10))
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if _, err := store.S3.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("www"), Key: &key}); err != nil {
			t.Fatal(err)
		}
	}
	c := client{direct.Subject{Reads: &flow.Reads{Store: store}}}
	for _, wanted := range [][]string{present, {"a", "zé"}} {
		before := len(cloud.Calls())
		found, err := c.listRange(t.Context(), place{bucket: "www"}, wanted)
		if err != nil || slices.ContainsFunc(wanted, func(key string) bool { return found[key] == nil }) {
			t.Errorf("did not find all of %q: %v", wanted, err)
		}
		if pages := len(cloud.Calls()) - before; pages > len(wanted) {
			t.Errorf("%q took %d pages", wanted, pages)
		}
	}
}
