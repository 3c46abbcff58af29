// Package sanitize compares a template with its deployed twin by meaning,
// after setting aside the code that a sync can push without a deploy.
package sanitize

import (
	"regexp"
	"strings"

	"skiff/internal/diff"
	"skiff/template"
)

// A Difference is one value that is not as deployed. Old is nil if the value
// was added, and New if it was removed.
type Difference struct {
	Path     []string // from the template's root
	Old, New *template.Node
}

// Compare lists what differs between a deployed template and a local one whose
// code fields still name local paths. It does not enter nested stacks.
func Compare(deployed, local *template.Template) []Difference {
	var code [][]string
	for _, a := range local.Artifacts() {
		if a.IsCode() && a.IsLocal() && Packaged(deployed.Root.Get(a.Path...)) {
			code = append(code, a.Path)
		}
	}
	var differences []Difference
	for _, change := range diff.Templates(deployed, local, code) {
		differences = append(differences, Difference(change))
	}
	return differences
}

var (
	packagedKey   = regexp.MustCompile(`^[0-9a-f]{32}([0-9a-f]{32}(\.again)?)?$`)
	packagedImage = regexp.MustCompile(`(:[\w.-]+-[0-9a-f]{12}-[\w.-]+|@sha256:[0-9a-f]{64})$`)
)

// Packaged reports whether a code field's value is one that a packager wrote:
// a key that is a content hash, as skiff, SAM and the AWS CLI make them.
func Packaged(location *template.Node) bool {
	key := location.Scalar() + location.Get("Key").Scalar() + location.Get("S3Key").Scalar()
	name := key[strings.LastIndex(key, "/")+1:]
	return packagedKey.MatchString(name) || packagedImage.MatchString(location.Scalar())
}
