package nested

import (
	"regexp"
	"strings"

	"skiff/template"
)

// assetParameter matches the parameters through which version 1 of the CDK
// tells a stack where it has published an asset.
var assetParameter = regexp.MustCompile(`AssetParameters[0-9a-f]{64}(S3Bucket|S3VersionKey|ArtifactHash)`)

// dropAssetParameters removes those that nothing uses, now that the assets are
// local paths. They have no value, and their names change with the code.
func (s *Stack) dropAssetParameters() {
	var names []string
	for _, field := range s.Template.Root.Get("Parameters").Entries() {
		if assetParameter.MatchString(field.Key) {
			names = append(names, field.Key)
		}
	}
	if len(names) == 0 {
		return
	}
	uses := s.Template.Root.With(nil, "Parameters").String()
	for _, name := range names {
		if strings.Contains(uses, name) {
			continue
		}
		s.Template = without(s.Template, []string{"Parameters"}, name)
		if s.Parent != nil {
			passed := []string{"Resources", s.ID(), "Properties", "Parameters"}
			s.Parent.Template = without(s.Parent.Template, passed, name)
		}
	}
}

// without removes a key from the map at path, and the map too if that leaves it empty.
func without(t *template.Template, path []string, key string) *template.Template {
	rest := t.Root.Get(path...).With(nil, key)
	if len(rest.Entries()) == 0 {
		return t.With(nil, path...)
	}
	return t.With(rest, path...)
}
