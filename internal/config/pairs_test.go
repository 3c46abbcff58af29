package config

import (
	"strings"
	"testing"
)

func TestTags(t *testing.T) {
	for word, want := range map[string]pairs{
		``:                       {},
		`cost centre=north west`: {"cost centre": "north west"},
		`a="b c"`:                {"a": "b c"},
		`a=1 aws:b/c=2 d=`:       {"a": "1", "aws:b/c": "2", "d": ""},
		`"a b"="c d" e=f=g`:      {"a b": "c d", "e": "f=g"},
	} {
		got, err := typed(word).Tags()
		wantEqual(t, want, got, err)
	}
	for _, word := range []string{"a", "=b", "a=1 stray b=2", `a="b`} {
		_, err := typed(word).Tags()
		wantError(t, err, "--flag: want Key=Value")
	}
}

func TestMetadata(t *testing.T) {
	for _, text := range []string{`a=1.10, b-c="x,y"`, `{"a": 1.10, "b-c": "x,y"}`} {
		got, err := Text("--flag", text).Metadata()
		wantEqual(t, pairs{"a": "1.10", "b-c": "x,y"}, got, err)
	}
	for _, text := range []string{`a=1,b`, `{"a": {"b": 1}}`, `{"a": `} {
		_, err := Text("--flag", text).Metadata()
		wantError(t, err, "--flag: ")
	}
}

func TestByResource(t *testing.T) {
	root, err := parse("c.toml", "words = ['Fn=a=b', 'plain']\nmap = {Fn = ['a=b'], '' = 'plain'}")
	wantEqual(t, 2, len(root.items), err)
	for _, v := range root.items {
		got, err := v.ByResource()
		wantEqual(t, map[string][]string{"Fn": {"a=b"}, "": {"plain"}}, got, err)
	}
}

func TestReadVariables(t *testing.T) {
	inFolder(t, pairs{"env.json": `{"Parameters": {"A": 1}, "Fn": {"B": "b"}}`, "flat.json": `{"A": "hunter2"}`})
	got, err := ReadVariables("env.json")
	wantEqual(t, map[string]pairs{"": {"A": "1"}, "Fn": {"B": "b"}}, got, err)
	_, err = ReadVariables("flat.json")
	wantError(t, err, "flat.json:1: A: want an object")
}

// Any text survives quoting, and none makes a reader panic.
func FuzzPairs(f *testing.F) {
	f.Add("a", `b "c", d=e`)
	f.Add(`{"`, `'\`)
	f.Fuzz(func(t *testing.T, key, value string) {
		quote := func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `\"`) + `"` }
		for _, read := range []func(Value) (pairs, error){Value.Tags, Value.Metadata} {
			if got, err := read(Text("", key+value)); (got == nil) == (err == nil) {
				t.Errorf("got %v and error %v, want one of the two", got, err)
			}
			if key != "" && !strings.Contains(key+value, `\`) {
				got, err := read(Text("", quote(key)+"="+quote(value)))
				wantEqual(t, pairs{key: value}, got, err)
			}
		}
	})
}
