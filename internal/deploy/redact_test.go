package deploy

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRedact(t *testing.T) {
	for _, test := range []struct{ secret, text, want string }{
		{"", "no secret", "no secret"},
		{"one, two,three", "bad [one, two,three]", "bad [****]"},
		{"one, two,three", "bad [two] after three", "bad [****] after ****"},
		{"e,1", "the value e is not 1 or 10", "the value **** is not **** or 10"},
		{"Hunter2", "no bucket app-hunter2", "no bucket app-****"},
		{"pé&1", `p?&1 pé\u00261 p\u00e9&1 p%C3%A9%261 cMOpJjE=`, "**** **** **** **** ****"},
		{`a"b\c`, `{"key": "a\"b\\c"}`, `{"key": "****"}`},
		{"admin:hunter2", "bad password hunter2", "bad password ****"},
		{"first-line\nsecond-line\n", "at second-line", "at ****"},
		{`{"key":"hunter2"}`, "bad key hunter2", "bad key ****"},
		{"ab\xffcd", "bad ab\xffcd", "bad ****"},
	} {
		if got := newRedactor([]string{test.secret}).redact(test.text); got != test.want {
			t.Errorf("with secret %q: got %q, want %q", test.secret, got, test.want)
		}
	}
}

func TestAnyItemIsRedacted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.StringMatching(`[!-)+\--~é日]{1,12}`), 1, 4).Draw(t, "items")
		r := newRedactor([]string{strings.Join(items, ", ")})
		for _, item := range items {
			if got := r.redact(item); got != mask {
				t.Fatalf("%q became %q", item, got)
			}
		}
	})
}
