package build

import (
	"path"
	"regexp"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/paths"
)

// WithoutPasswords removes the user and password of each web address in text.
func WithoutPasswords(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`(https?://)[^/\s"']*@`).ReplaceAllString(text, "$1")
}

// removePasswords takes the passwords of package indexes out of the manifests among files.
func removePasswords(files []archive.Entry) error {
	for i, entry := range files {
		if !namesIndexes(entry.Name) {
			continue
		}
		text, err := entry.Bytes()
		if err != nil {
			return err
		}
		if clean := WithoutPasswords(string(text)); len(clean) != len(text) {
			files[i] = archive.Literal(entry.Name, []byte(clean))
		}
	}
	return nil
}

// namesIndexes reports whether a file is one of the project's manifests. Any folder may hold one of any language.
func namesIndexes(name string) bool {
	if strings.Contains(name, "node_modules/") {
		return false
	}
	switch path.Base(name) {
	case "pyproject.toml", "uv.toml", "uv.lock", "pip.conf", "Pipfile", "Pipfile.lock":
		return true
	case "Gemfile", "Gemfile.lock", "package.json", "npm-shrinkwrap.json":
		return true
	}
	forPip := strings.Contains(name, "requirements") || strings.Contains(name, "constraints")
	return forPip && paths.HasSuffix(name, ".txt", ".in")
}
