package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"skiff/nested"
	"skiff/template"
)

// missingPathAdvice returns the next step for a path that does not exist.
func missingPathAdvice(path string) string {
	similar := inOtherCase(filepath.FromSlash(strings.ReplaceAll(path, `\`, "/")))
	if similar != "" {
		return fmt.Sprintf("%s exists, and differs in letter case or slashes", similar)
	}
	return "create it, or correct the path"
}

func inOtherCase(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if parent := filepath.Dir(path); parent != path {
		parent = inOtherCase(parent)
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), filepath.Base(path)) {
				return filepath.Join(parent, entry.Name())
			}
		}
	}
	return ""
}

// isOff reports whether a condition is known to keep a resource, or its stack, from being made.
func isOff(s *nested.Stack, r template.Resource, lookup nested.Lookup) bool {
	holds, err := s.Scope(lookup).Holds(r.Condition)
	if err == nil && !holds {
		return true
	}
	if s.Parent == nil {
		return false
	}
	holder, _ := s.Parent.Template.Resource(s.ID())
	return isOff(s.Parent, holder, lookup)
}

// putPlaceholder stands in for the missing file of a resource that is switched
// off, since the SAM transform wants a location in S3 even for that.
func (p *Project) putPlaceholder(s *nested.Stack, a template.Artifact) {
	const (
		bucket = "amzn-s3-demo-bucket" // S3 reserves the name, so nobody can put code there
		key    = "missing-when-packaged"
	)
	var location *template.Node
	switch a.Form {
	case template.URI:
		location = template.NewString("s3://" + bucket + "/" + key)
	case template.URL:
		location = template.NewString("https://" + bucket + ".s3.amazonaws.com/" + key)
	case template.BucketKey:
		location = location.With(template.NewString(bucket), "Bucket").With(template.NewString(key), "Key")
	case template.S3BucketKey:
		location = location.With(template.NewString(bucket), "S3Bucket").With(template.NewString(key), "S3Key")
	}
	s.Template = s.Template.With(location, a.Path...)
	p.Placeholders = append(p.Placeholders, nested.Join(s.Path, a.Resource.ID))
}
