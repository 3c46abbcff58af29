package paths_test

import (
	"testing"

	"skiff/internal/build/paths"
)

func TestMatchStar(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		star          string
		ok            bool
	}{
		{"app.js", "app.js", "", true},
		{"app", "app.js", "", false},
		{"@lib/*", "@lib/a/b", "a/b", true},
		{"app.*.so", "app.abi3.so", "abi3", true},
		{"app.*.so", "app.so", "", false},
		{"[id].*", "[id].js", "js", true},
	} {
		star, ok := paths.MatchStar(test.pattern, test.name)
		if ok != test.ok || star != test.star {
			t.Errorf("%s on %s: got %q and %t", test.pattern, test.name, star, ok)
		}
	}
}
