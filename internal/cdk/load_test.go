package cdk

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"skiff/telemetry"
)

func TestAFileThatIsWrittenDuringASynthesis(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	const app = `
		echo run >> cdk.out/runs
		echo '{"version": "1", "artifacts": {"A": {"type": "aws:cloudformation:stack",
			"properties": {"templateFile": "a.json"}}}}' > cdk.out/manifest.json
		synthesize() { echo "Resources: {$(cat id): {Type: AWS::SNS::Topic}}" > cdk.out/a.json; }
		synthesize
	`
	for name, test := range map[string]struct {
		then string
		runs int
	}{
		"none":             {"", 1},
		"an edit and undo": {"if mkdir cdk.out/once; then echo Edited > id; synthesize; echo Topic > id; fi", 2},
		"by the app":       {"echo Topic > id; touch -t 2020010100$(printf %02d $(wc -l < cdk.out/runs)) id", 2},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			err := os.CopyFS(dir, fstest.MapFS{
				"cdk.json": {Data: []byte(`{"app": "sh app.sh"}`)},
				"app.sh":   {Data: []byte(app + test.then)},
				"id":       {Data: []byte("Topic\n")},
			})
			if err != nil {
				t.Fatal(err)
			}
			if err := os.Chtimes(filepath.Join(dir, "id"), time.Time{}, time.Unix(1e9, 0)); err != nil {
				t.Fatal(err)
			}
			loader := &Loader{Watching: true, Events: telemetry.NewStream()}
			var a *Assembly
			for range 4 {
				a, err = loader.Load(t.Context(), filepath.Join(dir, "cdk.json"), Environment{})
				if err != nil {
					t.Fatal(err)
				}
			}
			if a.Stacks[0].ResourcePath("Topic") == "" {
				t.Error("the assembly has the edit that was undone")
			}
			runs, _ := os.ReadFile(filepath.Join(dir, "cdk.out", "runs"))
			if got := strings.Count(string(runs), "run"); got != test.runs {
				t.Errorf("the app ran %d times, want %d", got, test.runs)
			}
		})
	}
}
