package build_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/build"
)

func TestMetadataTakesAnyScalar(t *testing.T) {
	t.Parallel()
	var got build.Metadata
	text := `{
		"SkipBuild": "true",
		"DockerBuildTarget": 1.5,
		"DockerBuildArgs": {"A": true, "B": null},
		"Other": [],
		"BuildProperties": {"A": 1, "B": ["x", 2], "C": {"k": "v"}}
	}`
	want := build.Metadata{
		SkipBuild:         true,
		DockerBuildTarget: "1.5",
		DockerBuildArgs:   map[string]build.Text{"A": "true", "B": ""},
		BuildProperties:   map[string]build.Value{"A": {"1"}, "B": {"x", "2"}, "C": {"k=v"}},
	}
	if err := json.Unmarshal([]byte(text), &got); err != nil || !cmp.Equal(want, got) {
		t.Errorf("error %v, difference %s", err, cmp.Diff(want, got))
	}
}
