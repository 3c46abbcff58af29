package template_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"skiff/template"
)

func value(t *testing.T, text string) *template.Node {
	t.Helper()
	n, err := template.ParseValue("t.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func parse(t *testing.T, text string) *template.Template {
	t.Helper()
	parsed, err := template.Parse("t.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestMeaning(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{`[yes, Off, "on", y, ~, "null", !!str 3, !!int "3"]`, `[true,false,"on","y",null,"null","3",3]`},
		{`[012345670123, 012345678901, 0755, 08, 0x1F, 1_000]`, `["012345670123","012345678901",493,"08",31,1000]`},
		{`[1.10, 1e3, 1.5e+3, .5, 1:30, 2012-10-17, 1.2.3]`, `[1.10,"1e3",1.5e+3,0.5,90,"2012-10-17","1.2.3"]`},
		{`[!Ref 1, !GetAtt A.B.C]`, `[{"Ref":"1"},{"Fn::GetAtt":["A","B.C"]}]`},
		{`[!Condition C, !GetAZs ""]`, `[{"Condition":"C"},{"Fn::GetAZs":""}]`},
		{`!If [!Base64 {Ref: A}, {Fn::GetAtt: A.B}]`, `{"Fn::If":[{"Fn::Base64":{"Ref":"A"}},{"Fn::GetAtt":["A","B"]}]}`},
		{"a: &x {k: 1, l: 2}\nb: {<<: *x, k: 3}\nc: *x", `{"a":{"k":1,"l":2},"b":{"k":3,"l":2},"c":{"k":1,"l":2}}`},
		{"<<: [{k: 1}, {k: 2, l: 3}]", `{"k":1,"l":3}`},
		{"200: a\nTrue: b\n200: c\n---\n", `{"200":"c","true":"b"}`},
		{`{"a": 1e3, "b": "\ud83d\ude00\/", "a": -0.50}`, `{"a":-0.50,"b":"😀/"}`},
		{"{flow: style}", `{"flow":"style"}`},
	} {
		if got := value(t, c.source).String(); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.source, got, c.want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, clean := range []string{"a: |\n  é\n  two\nb: 1\n", "{\n\t\"a\": \"é\"\n}\n"} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		for _, saved := range []string{strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, "\n\n" + clean, wide} {
			if got := value(t, saved); !got.Equal(value(t, clean)) {
				t.Errorf("%q reads as %s", saved, got)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for _, n := range "123456789" {
		previous := "*a" + string(n-1) + ","
		bomb += "a" + string(n) + ": &a" + string(n) + " [" + strings.Repeat(previous, 10) + "]\n"
	}
	for _, c := range []struct{ source, want string }{
		{"Resources:\n  A:\n\tType: x", "t.yaml:3: invalid YAML"},
		{"{\n\"Resources\": {\n\"A\" 1}", "t.yaml:3: invalid JSON"},
		{"a: 1\nb:\n\tc: 2", "indent with spaces"},
		{"a:\u00a01\nb: 2", "no-break space"},
		{"a: 1\nb: caf\xe9", "t.yaml:2: not UTF-8"},
		{"a: 1\n---\nb: 2", "t.yaml:3: a second YAML document"},
		{"Resources:\n" + numbered(2501, "  R%d: {Type: T}\n"), "more than 2500 resources"},
		{numbered(5001, "k%d: 1\n"), "more than 5000 keys"},
		{"a: [" + strings.Repeat("1,", 500_001), "lines and commas"},
		{"a: &a [*a]", "nest more than 200 deep"},
		{bomb, "too large with its aliases expanded"},
		{strings.Repeat("#", template.MaxSize+1), "larger than the limit"},
		{`{"a":` + strings.Repeat("[", 1_000_000), "nest more than 200 deep"},
		{"", "not a template"},
		{"Resources:\n  A:\n    type: AWS::S3::Bucket", `t.yaml:3: resource A has no Type ("type" differs in letter case)`},
		{"a: &a {<<: *a}", "nest more than 200 deep"},
		{"[a]: b", "t.yaml:1: a key must be plain text"},
	} {
		_, err := template.Parse("t.yaml", []byte(c.source))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.source, err, c.want)
		}
	}
}

// FuzzRead checks that whatever is read is written back with the same meaning,
// and can be evaluated without a crash.
func FuzzRead(f *testing.F) {
	f.Add("Resources: {A: {Type: T, Properties: {P: !Sub '${A}${!B}', Q: [on, 'on', 010, 1.0]}}}")
	f.Add("Conditions: {C: !Not [!Condition C]}\nResources: {A: {Type: T, P: !If [C, !Select [-1, []], b]}}")
	f.Add("Resources:\n  A: &a\n    Type: |\n      x\n       y\n  B: *a")
	f.Add(`{"Resources": {"Fn::ForEach::L": ["V", ["a"], {"F${V}": {"Type": "AWS::Lambda::Function"}}]}, "n": 1E400}`)
	f.Fuzz(func(t *testing.T, source string) {
		read, err := template.Parse("t", []byte(source))
		if err != nil {
			return
		}
		written, err := read.YAML()
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{string(written), read.Root.String()} {
			if again := value(t, text); !again.Equal(read.Root) {
				t.Fatalf("%s was written as\n%s", read.Root, text)
			}
		}
		scope := template.Scope{Template: read, Lookup: lookup}
		_, _ = scope.Evaluate(read.Root)
		_, _ = scope.ExpandLoops()
		scope.References(read.WithAssets().Root)
		read.Artifacts()
	})
}

func numbered(count int, format string) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format, n)
	}
	return text.String()
}
