package policy

import (
	"testing"

	"skiff/template"
)

func parse(t *testing.T, text string) *template.Node {
	t.Helper()
	n, err := template.ParseValue("the test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Canonical(n)
}

func TestCanonical(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{Statement: [{Action: [a]}]}`, `'{"Statement": {"Action": "a"}}'`, true},
		{`{Condition: {Bool: {k: true}}}`, `{Condition: {Bool: {k: "true"}}}`, true},
		{`{Version: "2008-10-17", Id: x}`, `{Id: x}`, true},
		{`{Version: "2012-10-17", Id: x}`, `{Id: x}`, false},
		{`{Principal: {AWS: ["2", "1"]}}`, `{Principal: {AWS: ["arn:aws:iam::1:root", "2"]}}`, true},
		{`{Resource: "1"}`, `{Resource: "arn:aws:iam::1:root"}`, false},
		{`{Action: [a, b]}`, `{Action: a}`, false},
	} {
		if got := parse(t, c.a).Equal(parse(t, c.b)); got != c.same {
			t.Errorf("%s and %s: same is %v", c.a, c.b, got)
		}
	}
}

func TestNarrows(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{`{Effect: Allow, Action: [a, b]}`, `{Effect: Allow, Action: a, Sid: x}`, true},
		{`{Effect: Allow, Action: "s3:*"}`, `{Effect: Allow, Action: "s3:Get*"}`, true},
		{`{Effect: Allow, Action: a}`, `[{Effect: Allow, Action: a}, {Effect: Deny, Action: b}]`, true},
		{`{Effect: Allow, Action: [a, b]}`, `{Effect: Allow, Action: [a, c]}`, false},
		{`{Effect: Allow, Action: a, Resource: x}`, `{Effect: Allow, Action: a, Resource: "*"}`, false},
		{`{Effect: Allow, Action: a, Condition: c}`, `{Effect: Allow, Action: a}`, false},
		{`{Effect: Deny, Action: [a, b]}`, `{Effect: Deny, Action: a}`, false},
	} {
		if got := Narrows(parse(t, "Statement: "+c.from), parse(t, "Statement: "+c.to)); got != c.want {
			t.Errorf("from %s to %s: %v", c.from, c.to, got)
		}
	}
}
