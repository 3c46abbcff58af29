package suggest_test

import (
	"strings"
	"testing"

	"skiff/internal/suggest"
)

func TestNearestAndHint(t *testing.T) {
	for _, test := range []struct{ name, choices, nearest, hint string }{
		{"Api", "", "", ""},
		{"Api", "api Apis Orders/Api", "Orders/Api", "Orders/Api"},
		{"ORDERS", "Borders orders", "orders", "orders"},
		{"snyc", "plan sync", "sync", "sync"},
		{"deploy", "delete logs", "delete", ""},
		{"-x", "-t --help", "-t", ""},
		{"--stack", "--trace --stack-name", "--trace", "--stack-name"},
	} {
		choices := strings.Fields(test.choices)
		if got := suggest.Nearest(test.name, choices); got != test.nearest {
			t.Errorf("Nearest(%q, %q) = %q, want %q", test.name, choices, got, test.nearest)
		}
		want := ""
		if test.hint != "" {
			want = " (did you mean " + test.hint + "?)"
		}
		if got := suggest.Hint(test.name, choices); got != want {
			t.Errorf("Hint(%q, %q) = %q, want %q", test.name, choices, got, want)
		}
	}
}
