package flow

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"skiff/internal/stack"
	"skiff/internal/stack/stacktest"
	"skiff/internal/state"
	"skiff/template"
)

// thing has a Size that defaults to 1 and must not shrink below that, and tags of which only "ours" is surely skiff's.
func thing(applied *[]string) Swapper {
	return Swapper{
		Claims: Claims{Hot: []string{"Size", "Tags"}},
		Flatten: func(properties *template.Node) Settings {
			settings := Settings{"Size": Text(cmp.Or(properties.Get("Size"), template.NewString("1")))}
			settings.AddTags(properties.Get("Tags"))
			return settings
		},
		Apply: func(_ context.Context, _ Target, _, changes Settings) error {
			for _, name := range changes.Names() {
				*applied = append(*applied, name+"="+changes[name].Scalar())
			}
			return nil
		},
		Obstacle: func(_ string, _, to *template.Node) string { return map[string]string{"0": "too small"}[to.Scalar()] },
		IsOwn:    func(_ Target, name string) bool { return name == "Tags.ours" },
	}
}

func TestSwapDiff(t *testing.T) {
	const unknown = "Size: !GetAtt Other.Count"
	for _, c := range []struct {
		name, deployed, wanted, live string
		swap, lost                   bool
		marks                        []string
		want                         string // what is applied, before a deploy too, and the marks afterwards
	}{
		{name: "an edit", deployed: "Size: 2", wanted: "Size: 3", live: "Size: 2", swap: true, want: "[Size=3] [Size]"},
		{name: "an edit for the deploy", deployed: "Size: 2", wanted: "Size: 3", live: "Size: 2", want: "[] []"},
		{name: "a reset", deployed: "Size: 2", live: "Size: 2", swap: true, want: "[Size=1] [Size]"},
		{name: "a removal", deployed: "Tags: {a: b}", live: "Tags: {a: b}", swap: true, want: "[Tags.a=] [Tags.a]"},
		{name: "an undo", live: "Size: 3", marks: []string{"Size"}, want: "[Size=1] []"},
		{name: "caught up", deployed: "Size: 3", wanted: "Size: 3", live: "Size: 3", marks: []string{"Size"}, want: "[] []"},
		{name: "another flow's mark", marks: []string{"Timeout"}, want: "[] [Timeout]"},
		{name: "by hand", live: "Size: 3", want: "[] [] drift"},
		{name: "a lost record", live: "Size: 3, Tags: {ours: a}", lost: true, want: "[Size=1 Tags.ours=] []"},
		{name: "someone's extra", live: "Tags: {theirs: a}", lost: true, want: "[] [] drift"},
		{name: "an obstacle", wanted: "Size: 0", swap: true, want: "deploy: too small"},
		{name: "an unknown value", wanted: unknown, swap: true, want: "deploy: Size cannot be computed"},
		{name: "one that could not be undone", deployed: unknown, swap: true, want: "deploy: Size cannot be computed"},
		{
			name: "a swap that a deploy would hide", wanted: unknown, live: "Size: 3", marks: []string{"Size"},
			want: "[Size=1] [Size]",
		},
	} {
		text := func(properties string) string { return "Resources: {A: {Type: T, Properties: {" + properties + "}}}" }
		tree := stacktest.Case{Deployed: text(c.deployed), Local: text(c.wanted), Edit: func(s *stack.Snapshot) {
			s.Record.Incomplete = c.lost
		}}.Tree(t)
		var applied []string
		swapper := thing(&applied)
		live := swapper.Flatten(stacktest.Case{Local: text(c.live)}.Tree(t).Resource("A").Wanted)
		entry := state.Entry{Swapped: c.marks}
		v := Swap{Swapper: swapper, Live: live}.Diff(Target{
			Resource: tree.Resource("A"), Survey: &Survey{Tree: tree}, Entry: entry, Swap: c.swap,
		})
		for _, step := range append(v.Prepare, v.Steps...) {
			step.Intent(&entry)
			_, _ = step.Run(t.Context(), nil)
		}
		if v.Remember != nil {
			v.Remember(&entry)
		}
		got := fmt.Sprint(applied, entry.Swapped) + strings.Repeat(" drift", len(v.Drift))
		if v.Outcome == NeedsDeploy {
			got = "deploy: " + v.Why
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
