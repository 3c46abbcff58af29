package direct

import (
	"slices"
	"strings"
	"testing"

	"skiff/template"
)

func TestChanges(t *testing.T) {
	tests := []struct {
		live, wanted string
		want         []string
	}{
		{`{A: x, B: z}`, `{B: z, A: x}`, nil},
		{`{B: x, A: x}`, `{B: z, C: z}`, []string{"A", "B", "C"}},
		{`{A: x}`, `{A: x, Tags: {team: a}}`, []string{"Tags.team"}},
		{`{Tags: {Ref: a}}`, `{Tags: {Ref: a, team: b}}`, []string{"Tags.team"}},
		{`{A: [a, b]}`, `{A: [c, d]}`, []string{"A"}},
		{`{A: {B: x}}`, `{A: {B: x, C: {}}}`, []string{"A.C"}},
		{`{A: x}`, `{A: null}`, []string{"A"}},
		{`{A: {B: x}}`, `{A.B: x}`, []string{"A.B"}},
		{`{A: {B: x}, A.B: z}`, `{A: {B: x}, A.B: z}`, nil},
	}
	for _, test := range tests {
		got := Changes(parseValue(t, test.live), parseValue(t, test.wanted))
		if !slices.Equal(got, test.want) {
			t.Errorf("from %s to %s: got %q, want %q", test.live, test.wanted, got, test.want)
		}
	}
}

func parseValue(t *testing.T, text string) *template.Node {
	t.Helper()
	value, err := template.ParseValue("value.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestGeneratedNamesFitAndDiffer(t *testing.T) {
	long := strings.Repeat("s", 128)
	a := Owner{Stack: long, Resource: "A"}.Name()
	b := Owner{Stack: long, Resource: "B"}.Name()
	if a == b || len(a) > 64 {
		t.Errorf("got %s and %s", a, b)
	}
}
