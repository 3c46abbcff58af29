package build

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/archive"
)

// withoutPasswords removes the user and password of each web address in text.
func withoutPasswords(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`(https?://)[^/\s"']*@`).ReplaceAllString(text, "$1")
}

// scrub takes the passwords of package indexes out of the manifests among files.
func scrub(files []archive.Entry) error {
	manifests := []string{"pyproject.toml", "uv.toml", "uv.lock", "pip.conf", "Pipfile", "Pipfile.lock", "Gemfile", "Gemfile.lock", packageJSON, "npm-shrinkwrap.json"}
	for i, entry := range files {
		listsPackages := endsIn(entry.Name, ".txt", ".in") && (strings.Contains(entry.Name, "requirements") || strings.Contains(entry.Name, "constraints"))
		if !listsPackages && !slices.Contains(manifests, path.Base(entry.Name)) || strings.Contains(entry.Name, "node_modules/") {
			continue
		}
		text, err := entry.Bytes()
		if err != nil {
			return err
		}
		if clean := withoutPasswords(string(text)); len(clean) != len(text) {
			files[i] = archive.Literal(entry.Name, []byte(clean))
		}
	}
	return nil
}
