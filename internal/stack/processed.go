package stack

import (
	"cmp"
	"slices"
	"strings"

	"skiff/internal/deploy"
	"skiff/internal/nodes"
	"skiff/internal/sam"
	"skiff/template"
)

// An Expansion has templates as CloudFormation's transforms made them, by their
// stacks' paths. It shows what skiff cannot work out in process, such as SAM's
// policy templates.
type Expansion struct {
	Deployed, Wanted map[string]*template.Template
}

func (e *Expansion) deployed(path string) *template.Template {
	if e == nil {
		return nil
	}
	return e.Deployed[path]
}

func (e *Expansion) wanted(path string) *template.Template {
	if e.deployed(path) == nil {
		return nil
	}
	return e.Wanted[path]
}

// asWritten has the properties that flows read as SAM's user wrote them.
var asWritten = []string{
	"Code", "Content", "BodyS3Location", "DefinitionS3Location", "TemplateURL", "Parameters",
	"Definition", "DefinitionString", "DefinitionSubstitutions",
	"AutoPublishAlias", "AutoPublishAliasAllProperties", "AutoPublishCodeSha256", "DeploymentPreference",
	"Domain", "StageName",
}

// overlay returns a template that was expanded in process, with what SAM makes
// taken from the processed one, which may be nil.
func overlay(written, expanded, processed *template.Template) *template.Template {
	if processed == nil {
		return expanded
	}
	own := byID(expanded)
	original := byID(written)
	texts := template.NewList(written.Root, expanded.Root) // the second has the snippets
	made := withStableIDs(withLetters(processed.Root, texts), own)
	var resources []template.Field
	for _, entry := range made.Get("Resources").Entries() {
		mine, isOwn := own[entry.Key]
		writtenType := original[entry.Key].Type
		switch {
		case sam.IsType(writtenType) && isOwn && mine.Type == writtenType:
			continue // SAM makes another type under this id, or keeps it out of this stack
		case sam.IsType(writtenType) && isOwn:
			entry.Value = graft(entry.Value, mine.Properties)
		case writtenType != "":
			entry.Value = mine.Node
		}
		resources = append(resources, entry)
	}
	for _, mine := range expanded.Resources() { // such as a GraphQL API, whose parts flows know by its files
		isKept := slices.ContainsFunc(resources, func(f template.Field) bool { return f.Key == mine.ID })
		if !isKept && original[mine.ID].Type != "" && mine.Type != "AWS::Serverless::Connector" {
			resources = append(resources, template.Field{Key: mine.ID, Value: mine.Node})
		}
	}
	result := expanded.With(template.NewMap(resources...), "Resources")
	for _, condition := range made.Get("Conditions").Entries() {
		if result.Root.Get("Conditions", condition.Key) == nil {
			result = result.With(condition.Value, "Conditions", condition.Key)
		}
	}
	return result
}

// graft returns a processed resource with the properties that flows read as written.
func graft(entry, own *template.Node) *template.Node {
	for _, name := range asWritten {
		entry = entry.With(own.Get(name), "Properties", name)
	}
	for _, field := range own.Entries() {
		if strings.HasPrefix(field.Key, "SAM.") {
			entry = entry.With(field.Value, "Properties", field.Key)
		}
	}
	return entry.With(own.Get("Body"), "Properties", "SAM.Body")
}

// withStableIDs takes the hash off the ids of SAM's versions, layers and
// deployments, so that an edit to one counts as a change in place.
func withStableIDs(root *template.Node, own map[string]template.Resource) *template.Node {
	const hashLength = 10
	hashed := []string{"AWS::Lambda::Version", "AWS::Lambda::LayerVersion", "AWS::ApiGateway::Deployment"}
	var pairs []string
	var resources []template.Field
	for _, entry := range root.Get("Resources").Entries() {
		_, isOwn := own[entry.Key]
		resourceType := entry.Value.Get("Type").Scalar()
		if !isOwn && len(entry.Key) > hashLength && slices.Contains(hashed, resourceType) {
			stable := entry.Key[:len(entry.Key)-hashLength]
			pairs = append(pairs, entry.Key, stable)
			entry.Key = stable
			if resourceType == "AWS::ApiGateway::Deployment" {
				entry.Value = entry.Value.With(nil, "Properties", "Description") // which has the hash too
			}
		}
		resources = append(resources, entry)
	}
	rename := strings.NewReplacer(pairs...)
	return mapStrings(root.With(template.NewMap(resources...), "Resources"), func(n *template.Node) *template.Node {
		return template.NewString(rename.Replace(n.Text))
	})
}

// withLetters puts back the letters beyond ASCII that a processed template shows
// as ?. A text that may have had some, and that was not written so, is unknown.
func withLetters(processed, written *template.Node) *template.Node {
	if text := written.String(); deploy.AsRead(text) == text {
		return processed
	}
	originals := map[string]*template.Node{}
	mapStrings(written, func(n *template.Node) *template.Node {
		asRead := deploy.AsRead(n.Text)
		if other, seen := originals[asRead]; seen && !other.Equal(n) {
			n = call("Fn::Unreadable", other, n)
		}
		originals[asRead] = n
		return n
	})
	return mapStrings(processed, func(n *template.Node) *template.Node {
		if !strings.Contains(n.Text, "?") {
			return n
		}
		return cmp.Or(originals[n.Text], call("Fn::Unreadable", n))
	})
}

func mapStrings(n *template.Node, replace func(*template.Node) *template.Node) *template.Node {
	if n.Is(template.String) {
		return replace(n)
	}
	return nodes.Convert(n, func(part *template.Node) *template.Node { return mapStrings(part, replace) })
}
