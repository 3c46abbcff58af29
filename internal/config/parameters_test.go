package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type pairs = map[string]string

func typed(words ...string) (v Value) {
	for _, word := range words {
		v = v.Append("--flag", word)
	}
	return v
}

// inFolder moves the test to a new folder that holds files.
func inFolder(t *testing.T, files pairs) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func wantEqual[T any](t *testing.T, want, got T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// wantError also checks that the error does not give away the password hunter2.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	got := filepath.ToSlash(fmt.Sprint(err))
	if err == nil || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("got error %v, want one with %q and no secret", err, want)
	}
}

func TestParametersInWords(t *testing.T) {
	for word, want := range map[string]pairs{
		``:                       {},
		`A=1 B=2 A=3`:            {"A": "3", "B": "2"},
		"\n  A=1\r\n\tB=2\n":     {"A": "1", "B": "2"},
		`A="a b" B='c "d"' C=""`: {"A": "a b", "B": `c "d"`, "C": ""},
		`A=a\ b B="say \"hi\""`:  {"A": "a b", "B": `say "hi"`},
		`A=x,y=z B=YQ==`:         {"A": "x,y=z", "B": "YQ=="},
		`A=C:\dir\\x`:            {"A": `C:\dir\\x`},
		`A={"k":"v"} B=it's`:     {"A": `{"k":"v"}`, "B": "it's"},
		`"A"="東京"`:               {"A": "東京"},
		`ParameterKey=A,ParameterValue="a b" B=2`: {"A": "a b", "B": "2"},
	} {
		got, _, err := typed(word).Parameters()
		wantEqual(t, want, got, err)
	}
}

func TestMistakesInWords(t *testing.T) {
	for word, want := range map[string]string{
		`hunter2`:                               "--flag: want Key=Value",
		`A=my hunter2`:                          "what follows the value of A",
		`A="hunter2`:                            "want Key=Value",
		`A="x"hunter2`:                          "want Key=Value",
		`A_B=hunter2`:                           "letters and digits",
		`A= B=hunter2`:                          `write A=""`,
		`ParameterKey=A ParameterValue=hunter2`: "ParameterKey=Key,ParameterValue=Value",
		`ParameterValue=hunter2,ParameterKey=A`: "ParameterKey=Key,ParameterValue=Value",
	} {
		_, _, err := typed(word).Parameters()
		wantError(t, err, want)
	}
}

func TestParametersInFiles(t *testing.T) {
	inFolder(t, pairs{
		"env/dev.yaml": `
- $include: [file://base.toml, ../cli.json]
- Account: 012345678901
  Version: 1.10
  Month: 08
  Switch: on
  Day: 2012-10-17
  Flag: true
  Quoted: "true"
  Nothing:
  Subnets: [a, b]
- [Word="a b" Stage=dev]
`,
		"env/base.toml": "Stage = 'base'\nRatio = 1.50\nBig = 1_000\nOff = false\nLast = 'file'\n",
		"cli.json":      "[\n\t{\"ParameterKey\": \"FromCLI\", \"ParameterValue\": \"x\"}\n]",
	})
	got, files, err := typed("file://env/dev.yaml", "Last=flag").Parameters()
	wantEqual(t, pairs{
		"Account": "012345678901", "Version": "1.10", "Month": "08", "Switch": "on", "Day": "2012-10-17",
		"Flag": "True", "Quoted": "true", "Nothing": "", "Subnets": "a,b", "Word": "a b", "Stage": "dev",
		"Ratio": "1.50", "Big": "1000", "Off": "False", "FromCLI": "x", "Last": "flag",
	}, got, err)
	wantFiles := []string{filepath.FromSlash("env/dev.yaml"), filepath.FromSlash("env/base.toml"), "cli.json"}
	wantEqual(t, wantFiles, files, nil)
}

func TestMistakesInFiles(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for _, level := range "12345678" {
		bomb += "a" + string(level) + ": &a" + string(level) + " [" + strings.Repeat("*a"+string(level-1)+",", 9) + "]\n"
	}
	const badToken = "not valid YAML: found character that cannot start any token"
	for _, c := range []struct{ name, text, want string }{
		{"p.yaml", "$include: p.yaml", "p.yaml:1: parameter files include each other: p.yaml → p.yaml"},
		{"p.yaml", "\n$include: gone.yaml", "p.yaml:2: read parameters: open gone.yaml"},
		{"p.yaml", "$include: [" + strings.Repeat("empty.yaml,", 101) + "]", "more than 100 parameter files"},
		{"p.yaml", "A: 1\nB: 2\nA: hunter2", `p.yaml:3: "A" is set already, at p.yaml:1`},
		{"p.yaml", "A: 1\nB: !hunter2", "p.yaml:2: settings have no YAML tags"},
		{"p.yaml", "A: *hunter2", "quote a value that starts with *"},
		{"p.yaml", "A: &hunter2", "quote a value that starts with &"},
		{"p.yaml", "A: {k: hunter2}", "p.yaml:1: A: a parameter's value cannot be a table"},
		{"p.yaml", "A: 1\n---\nB: 2", "p.yaml:3: a second YAML document"},
		{"p.yaml", "A: 1\n\tB: hunter2", "p.yaml:2: not valid YAML"},
		{"p.yaml", "A: 1\nB: caf\xe9", "p.yaml:2: this is not UTF-8"},
		{"p.yaml", "A: &a [*a]", "expands to more than"},
		{"p.yaml", bomb, "expands to more than"},
		{"p.yaml", "A: &a " + strings.Repeat("x", 500_000) + "\nB: [*a, *a]", "expands to more than"},
		{"p.yaml", strings.Repeat("#\n", maxBytes), "larger than 1 MiB"},
		{"p.toml", "A = 1\nB = hunter2", "p.toml:2: not valid TOML"},
		{"p.toml", "A = 1\n\nA = 'hunter2'", `p.toml:3: "A" is set already, at p.toml:1`},
		{"p.toml", "A = " + strings.Repeat("[", 100_000), "p.toml:1: not valid TOML"},
		{"p.toml", "[[A]]", "p.toml:1: settings have no [[arrays"},
		{"p.toml", "A = 1\rB =\u00a01", "no-break space"},
		{"p.toml", "A = “hunter2”", "curly quotes"},
		{"p.yaml", "A:\n\t- b", "p.yaml:2: " + badToken + "; indent with spaces"},
		{"p.yaml", "```yaml\nA: 1", "p.yaml:1: " + badToken + "; remove the Markdown fence"},
		{"p.yaml", "\n", "p.yaml: the file is empty"},
		{"p.txt", "A=hunter2", "must end in .toml"},
	} {
		inFolder(t, pairs{c.name: c.text, "empty.yaml": "# none"})
		_, files, err := typed("file://" + c.name).Parameters()
		wantError(t, err, c.want)
		wantEqual(t, c.name, files[0], nil)
	}
}

// Whatever a word sets is set again by its saved form.
func FuzzOverrides(f *testing.F) {
	f.Add(`A=1 B="a \"b\""`)
	f.Add(`ParameterKey=A,ParameterValue='\\'`)
	f.Add(`A=\`)
	f.Add(`'ParameterKey'=1`)
	f.Add("file://a b.yaml")
	f.Fuzz(func(t *testing.T, word string) {
		overrides, _ := typed(word).overrides()
		for _, o := range overrides {
			again, err := o.written().overrides()
			if err != nil || len(again) != 1 || again[0].key != o.key || again[0].value != o.value {
				t.Errorf("%q was saved as %v, and read back as %q with error %v", o, o.written().decoded(), again, err)
			}
		}
	})
}
