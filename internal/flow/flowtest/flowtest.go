// Package flowtest has what the table tests of flows share.
package flowtest

import (
	"strings"
	"testing"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/template"
)

// Value parses YAML.
func Value(t testing.TB, text string) *template.Node {
	t.Helper()
	value, err := template.ParseValue("the test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// A Pair is two spellings of a resource's properties, such as a template's and AWS's.
type Pair struct {
	Name, A, B string
	// Differ lists the settings in which they differ, and Unknown those of A that cannot be computed.
	Differ, Unknown string
}

// Flatten checks a swapper's Flatten.
func Flatten(t *testing.T, flatten func(*template.Node) flow.Settings, pairs []Pair) {
	for _, p := range pairs {
		t.Run(p.Name, func(t *testing.T) {
			a := flatten(Value(t, p.A))
			if differ := strings.Join(a.Differences(flatten(Value(t, p.B))), " "); differ != p.Differ {
				t.Errorf("they differ in %q, want %q", differ, p.Differ)
			}
			var unknown []string
			for _, name := range a.Names() {
				if !stack.Known(a[name]) {
					unknown = append(unknown, name)
				}
			}
			if got := strings.Join(unknown, " "); got != p.Unknown {
				t.Errorf("%q is unknown, want %q", got, p.Unknown)
			}
		})
	}
}

// Canonical returns a swapper's Flatten followed by its Canonical.
func Canonical(
	flatten func(*template.Node) flow.Settings, canonical func(flow.Settings) flow.Settings,
) func(*template.Node) flow.Settings {
	return func(properties *template.Node) flow.Settings { return canonical(flatten(properties)) }
}

// Target returns a resource of a tree, all of which is selected.
func Target(tree *stack.Tree, path string) flow.Target {
	survey := &flow.Survey{Tree: tree, Selects: func(*stack.Resource) bool { return true }}
	return survey.Target(tree.Resource(path))
}

// During returns the target as it is while a deploy runs, which writes it or not.
func During(t flow.Target, writes bool) flow.Target {
	t.DuringDeploy = &flow.Findings{}
	t.DeployWrites = func(string) bool { return writes }
	return t
}

// Summary returns a verdict as one line.
func Summary(v flow.Verdict) string {
	outcomes := map[flow.Outcome]string{
		flow.NeedsDeploy: "deploy",
		flow.IsInSync:    "in sync",
		flow.NeedsPush:   "push",
		flow.MustWait:    "wait",
		flow.IsStuck:     "stuck",
		flow.IsRefused:   "refuse",
	}
	parts := []string{outcomes[v.Outcome]}
	if v.Why != "" {
		parts = append(parts, v.Why)
	}
	for _, step := range v.Steps {
		parts = append(parts, step.What)
	}
	for _, step := range v.Prepare {
		parts = append(parts, "first "+step.Action)
	}
	if v.NeedsExpansion {
		parts = append(parts, "expand")
	}
	return strings.Join(append(parts, v.Drift...), "; ")
}
