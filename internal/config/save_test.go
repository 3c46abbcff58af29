package config

import (
	"strings"
	"testing"
)

func toSave() Table {
	return Table{
		stackKey:     Text("", "012"),
		regionKey:    Text("", "eu-west-1"),
		"s3_prefix":  Text("", "shared"),
		"watch":      Bool("", false),
		overridesKey: typed(`A="a \"b\"" Secret=hunter2`, `Dir=C:\x`),
	}
}

func TestEdited(t *testing.T) {
	for _, c := range []struct{ name, env, before, after string }{
		{"samconfig.toml", "my.env", "", `version = 0.1

['my.env'.sync.parameters]
parameter_overrides = ['A="a \"b\""', {Dir = 'C:\x'}]
s3_prefix = 'shared'
stack_name = '012'
watch = false

['my.env'.global.parameters]
region = 'eu-west-1'
`},
		{"samconfig.toml", DefaultEnv, `# Ours.
[default.sync.parameters]
watch = true # for now
parameter_overrides = [
  "A=old B=kept", "file://more.yaml",
]

# Shared.
[default.global.parameters]
s3_prefix = "shared"`, `# Ours.
[default.sync.parameters]
watch = false # for now
parameter_overrides = ['B="kept"', 'file://more.yaml', 'A="a \"b\""', {Dir = 'C:\x'}]
stack_name = '012'

# Shared.
[default.global.parameters]
s3_prefix = "shared"
region = 'eu-west-1'
`},
		{"samconfig.yaml", DefaultEnv, `# Ours.
default:
  sync:
    parameters:
      watch: true # for now
      region: us-east-1
  deploy:
    parameters: {s3_prefix: 1.10}
`, `# Ours.
default:
  sync:
    parameters:
      watch: false # for now
      region: eu-west-1
      parameter_overrides:
        - A="a \"b\""
        - Dir: C:\x
      s3_prefix: shared
      stack_name: "012"
  deploy:
    parameters: {s3_prefix: 1.10}
`},
	} {
		got, err := open(t, c.name, c.before, c.env).Edited("sync", toSave(), []string{"Secret"})
		wantEqual(t, c.after, got, err)
		crlf := strings.ReplaceAll(c.after, "\n", "\r\n")
		got, err = open(t, c.name, crlf, c.env).Edited("sync", toSave(), []string{"Secret"})
		wantEqual(t, crlf, got, err)
	}
}

func TestEditedRefusesToLoseSettings(t *testing.T) {
	for name, text := range (pairs{
		"samconfig.toml": "default = {sync = {parameters = {code = true}}}",
		"samconfig.yaml": "base: &base {sync: {parameters: {code: true}}}\ndefault: {<<: *base}",
		"samconfig.yml":  "default: &base {sync: {parameters: {code: true}}}\nprod: *base",
	}) {
		_, err := open(t, name, text, DefaultEnv).Edited("sync", toSave(), nil)
		wantError(t, err, "set it by hand")
	}
}

// Any file is refused or read, and one that takes an edit then holds it.
func FuzzSamconfig(f *testing.F) {
	seeds := []string{samconfigTOML, samconfigYAML, "default.sync.parameters.tags = 1", "default: [a]", "~", "{}", "0"}
	for _, seed := range seeds {
		f.Add(seed, "a 'b'\n")
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		for _, path := range []string{"samconfig.toml", "samconfig.yaml"} {
			root, err := parse(path, text)
			if err != nil {
				continue
			}
			file := &File{Path: path, env: DefaultEnv, text: text, root: root}
			edited, err := file.Edited("sync", Table{"tags": Text("", value)}, nil)
			if err != nil {
				continue
			}
			file.root, err = parse(path, edited)
			table, _ := file.Resolve(nil, nil, "sync")
			wantEqual(t, value, table["tags"].text, err)
		}
	})
}
