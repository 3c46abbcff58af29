package plan

import (
	"strings"
	"testing"

	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

func TestExplain(t *testing.T) {
	long := strings.Repeat("x", 200)
	for _, c := range []struct{ deployed, local, want string }{
		{"{A: {Type: T, Properties: {N: 3}}}", "{A: {Type: T, Properties: {N: '3'}}}", `Child/A: N 3 → "3"`},
		{"{A: {Type: T, Properties: {N: a}}}", "{A: {Type: T, Properties: {N: !Ref a}}}", `Child/A: N a → {"Ref":"a"}`},
		{"{A: {Type: T, Condition: C}}", "{A: {Type: T}}", "Child/A: Condition removed: C"},
		{"{A: {Type: T}}", "{A: {Type: T}, B: {Type: U}}", "Child/B: resource added: U"},
		{
			"{A: {Type: T, N: " + long + "1}}",
			"{A: {Type: T, N: " + long + "2}}",
			"Child/A: N " + long + "1 → " + long + "2",
		},
		{"{A: {Type: T, Password: a}}", "{A: {Type: T, Password: b}}", "Child/A: Password **** → ****"},
		{
			"{A: {Type: AWS::Serverless::Application, Properties: {Parameters: {Key: a}}}}",
			"{A: {Type: AWS::Serverless::Application, Properties: {Parameters: {Key: b}}}}",
			"Child/A: Parameters.Key changed",
		},
		{"{A: {Type: T}}", "{A: {Type: T}}\nParameters: {P: {NoEcho: true, Default: secret}}", "Child: Parameters changed"},
	} {
		read := func(resources string) *template.Template {
			parsed, err := template.Parse("t", []byte("Resources: "+resources))
			if err != nil {
				t.Fatal(err)
			}
			return parsed
		}
		deployed, stack := read(c.deployed), &nested.Stack{Path: "Child", Template: read(c.local)}
		difference := sanitize.Compare(deployed, stack.Template)[0]
		if got := explain(stack, &nested.Deployed{Template: deployed}, difference).String(); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
