package workspace

import (
	"fmt"
	"strings"
	"testing"

	"skiff/nested"
	"skiff/template"
)

func TestEnableSourceMaps(t *testing.T) {
	const on = "NODE_OPTIONS: " + sourceMapsFlag
	for _, c := range []struct{ global, own, want string }{
		{`{}`, `{}`, `{Variables: {ON}}`},
		{`{Variables: {NODE_OPTIONS: -a, B: 1}}`, `{}`, `{Variables: {NODE_OPTIONS: -a --enable-source-maps, B: 1}}`},
		{`{}`, `!If [C, {Variables: {A: 1}}, !Ref AWS::NoValue]`, `!If [C, {Variables: {A: 1, ON}}, {Variables: {ON}}]`},
		{`{Variables: !If [C, {A: 1}, {}]}`, `{}`, `{Variables: !If [C, {A: 1, ON}, {ON}]}`},
		{
			`{}`,
			`{Variables: {NODE_OPTIONS: !Ref Options}}`,
			`{Variables: {NODE_OPTIONS: !Join [" ", [!Ref Options, --enable-source-maps]]}}`,
		},
		{`{Variables: {A: 1}}`, `!Ref AWS::NoValue`, `!Ref AWS::NoValue`},
	} {
		parsed, err := template.Parse("t.yaml", fmt.Appendf(nil, `
Globals: {Function: {Environment: %s}}
Resources: {Fn: {Type: AWS::Serverless::Function, Properties: {Environment: %s}}}
Want: %s
`, c.global, c.own, strings.ReplaceAll(c.want, "ON}", on+"}")))
		if err != nil {
			t.Fatal(err)
		}
		stack := &nested.Stack{Template: parsed}
		function := Artifact{Artifact: parsed.Artifacts()[0], Stack: stack}
		function.enableSourceMaps()
		edited, _ := stack.Template.Resource("Fn")
		if got := edited.Properties.Get("Environment"); !got.Equal(parsed.Root.Get("Want")) {
			t.Errorf("%s over %s: got %s, want %s", c.own, c.global, got, c.want)
		}
	}
}
