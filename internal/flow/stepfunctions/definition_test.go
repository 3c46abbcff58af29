package stepfunctions

import (
	"cmp"
	"testing"

	"skiff/internal/flow/flowtest"
	"skiff/internal/stack/stacktest"
	"skiff/template"
)

func project(word, more string) string {
	return `Transform: AWS::Serverless-2016-10-31
Resources:
  Table: {Type: AWS::DynamoDB::Table}
  Machine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Definition: {Comment: "${Word}", States: {}}
      DefinitionSubstitutions: {Word: ` + word + `}
      ` + more
}

func TestDiff(t *testing.T) {
	const pushes = "push; definition changed"
	const doubt = "deploy; definition may have changed, and "
	const unknown = "!GetAtt Table.StreamArn"
	const aliased = "AutoPublishAlias: live"
	definition := func(word string) *template.Node { return flowtest.Value(t, "{States: {}, Comment: "+word+"}") }
	onOne := &alias{definition: definition("one")}
	for _, c := range []struct {
		name, local, more string // the deployed word is one
		swap, deploying   bool
		live              string
		alias             *alias
		want              string
	}{
		{name: "same", live: "one", want: "in sync"},
		{name: "an edit awaits a deploy", local: "two", live: "one", want: "in sync"},
		{name: "a swap", local: "two", swap: true, live: "one", want: pushes},
		{name: "undone", live: "two", want: pushes},
		{name: "unknown", local: unknown, swap: true, live: "one", want: doubt + "${Word} cannot be computed"},
		{name: "undone before unknown", local: unknown, live: "two", want: "in sync; first update definition"},
		{name: "an alias follows", local: "two", more: aliased, swap: true, live: "one", alias: onOne, want: pushes},
		{name: "an alias lags", local: "two", more: aliased, swap: true, live: "two", alias: onOne, want: pushes},
		{name: "an alias in sync", more: aliased, live: "one", alias: onOne, want: "in sync"},
		{
			name: "no alias", local: "two", more: aliased, swap: true, live: "one",
			want: doubt + "only a deploy moves its alias",
		},
		{
			name: "split traffic", local: "two", more: aliased, swap: true, live: "one", alias: &alias{isSplit: true},
			want: doubt + "its alias is shifting traffic",
		},
		{
			name: "in a deploy", more: aliased, deploying: true, live: "two", alias: onOne,
			want: "wait; the running deploy may publish a version of it",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			tree := stacktest.Case{Deployed: project("one", c.more), Local: project(cmp.Or(c.local, "one"), c.more)}.Tree(t)
			target := flowtest.Target(tree, "Machine")
			target.Swap = c.swap
			if c.deploying {
				target = flowtest.During(target, true)
			}
			live := machine{definition: definition(c.live), alias: c.alias}
			if got := flowtest.Summary(live.Diff(target)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
