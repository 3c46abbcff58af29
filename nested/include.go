package nested

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/limit"
	"skiff/internal/nodes"
	"skiff/internal/textfile"
	"skiff/template"
)

const transformKey = "Fn::Transform"

// An includer puts the snippets of AWS::Include in place in one template, as
// CloudFormation would, so that builds and comparisons see what they hold.
type includer struct {
	*Loader
	stack    *Stack
	open     []string // the snippets that are being expanded, outermost first
	warnings []string
}

// expandIncludes leaves in s.Err why a snippet in S3 could not be read.
func (l *Loader) expandIncludes(ctx context.Context, s *Stack) error {
	in := includer{Loader: l, stack: s}
	s.Err = nil
	root, err := in.expand(ctx, s.Template.Root, nil)
	if err != nil {
		return err
	}
	s.Template = s.Template.With(root)
	s.Template.Warnings = slices.Concat(s.Template.Warnings, in.warnings)
	return nil
}

// expand returns the value at a path of the template with its snippets in place.
func (in *includer) expand(ctx context.Context, n *template.Node, path []string) (*template.Node, error) {
	result := n
	expandChild := func(key string, child *template.Node) error {
		if !nodes.IsCollection(child) {
			return nil
		}
		expanded, err := in.expand(ctx, child, append(path, key))
		if err == nil && expanded != child {
			result = result.With(expanded, key)
		}
		return err
	}
	for i, item := range n.Items {
		if err := expandChild(strconv.Itoa(i), item); err != nil {
			return nil, err
		}
	}
	for _, field := range n.Fields {
		if err := expandChild(field.Key, field.Value); err != nil {
			return nil, err
		}
	}
	if len(path) == 0 {
		var err error
		result, err = in.apply(ctx, result, path, "Transform")
		if err != nil {
			return nil, err
		}
	}
	return in.apply(ctx, result, path, transformKey)
}

// apply adds to the map n the snippets that one of its keys names, alone or in a list.
func (in *includer) apply(ctx context.Context, n *template.Node, path []string, key string) (*template.Node, error) {
	written := n.Get(key)
	if written == nil {
		return n, nil
	}
	var left, snippets []*template.Node
	for _, macro := range nodes.OneOrMore(written) {
		snippet, err := in.snippet(ctx, macro, path)
		switch {
		case err != nil:
			return nil, err
		case snippet == nil:
			left = append(left, macro)
		default:
			snippets = append(snippets, snippet)
		}
	}
	if len(snippets) == 0 {
		return n, nil
	}
	n = n.With(nil, key)
	if len(left) > 0 {
		n = n.With(template.NewList(left...), key)
	}
	for _, snippet := range snippets {
		switch {
		case snippet.Is(template.Map) && n.Is(template.Map):
			n = in.merge(n, snippet, len(path) == 0)
		case n.Is(template.Map) && len(n.Fields) == 0:
			n = snippet
		default:
			position := in.stack.Template.Position(written)
			return nil, fmt.Errorf("%s: a snippet that stands beside other keys must be a map; correct it", position)
		}
	}
	return n, nil
}

// merge adds a snippet's keys to a map. At the root, it adds to the sections.
func (in *includer) merge(n, snippet *template.Node, isRoot bool) *template.Node {
	merged := &template.Node{Kind: template.Map, Line: n.Line, Fields: slices.Clone(n.Fields)}
	for _, field := range snippet.Fields {
		i := slices.IndexFunc(n.Fields, func(own template.Field) bool { return own.Key == field.Key })
		switch {
		case i < 0:
			merged.Fields = append(merged.Fields, field)
		case isRoot && n.Fields[i].Value.Is(template.Map) && field.Value.Is(template.Map):
			merged.Fields[i].Value = in.merge(n.Fields[i].Value, field.Value, false)
		default:
			merged.Fields[i] = field
			position := in.stack.Template.Position(n.Fields[i].Value)
			in.warnings = append(in.warnings, fmt.Sprintf("%s: a snippet also has the key %q, and wins", position, field.Key))
		}
	}
	return merged
}

// snippet returns what a macro at a path includes, or nil if it is left to CloudFormation.
func (in *includer) snippet(ctx context.Context, macro *template.Node, path []string) (*template.Node, error) {
	written := macro.Get("Parameters", "Location")
	if macro.Get("Name").Scalar() != "AWS::Include" || written == nil {
		return nil, nil
	}
	s := in.stack
	position := s.Template.Position(written)
	location, err := s.Scope(in.Lookup).Text(written)
	if isInLoop(path) && strings.Contains(location, "{") {
		return nil, nil
	}
	isRemote := err != nil || s.Remote || isURL(location)
	if !isRemote {
		location = textfile.Resolve(s.Template.Name, location)
	}
	var snippet *template.Node
	switch {
	case err != nil:
	case isRemote && !isURL(location):
		err = fmt.Errorf("%s is not an S3 URL", location)
	default:
		snippet, err = in.readSnippet(ctx, location)
	}
	switch {
	case err != nil && isRemote && !limit.Exceeded(err): // CloudFormation may be able to read it
		s.Err = cmp.Or(s.Err, fmt.Errorf("%s: AWS::Include: %w", position, err))
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%s: AWS::Include: %w", position, err)
	case !isRemote && len(in.open) == 0 && s.canUpload(path, snippet):
		return nil, nil
	case slices.Contains(in.open, location):
		chain := strings.Join(append(in.open, location), " → ")
		return nil, fmt.Errorf("%s: snippets include each other: %s; remove one link", position, chain)
	case len(in.open) == maxDepth:
		return nil, fmt.Errorf("%s: snippets nest more than %d deep; flatten them", position, maxDepth)
	}
	in.includes++
	if in.includes > maxIncludes {
		return nil, fmt.Errorf("%s: snippets are included more than %d times; use fewer", position, maxIncludes)
	}
	if err := in.count(s, snippet); err != nil {
		return nil, err
	}
	in.open = append(in.open, location)
	snippet, err = in.expand(ctx, atLine(snippet, written.Line), path)
	in.open = in.open[:len(in.open)-1]
	return snippet, err
}

func (l *Loader) readSnippet(ctx context.Context, location string) (*template.Node, error) {
	snippet, ok := l.snippets[location]
	if ok {
		return snippet.value, snippet.err
	}
	var data []byte
	data, snippet.err = l.read(ctx, location)
	if snippet.err == nil {
		snippet.value, snippet.err = template.ParseValue(location, data)
	}
	if snippet.value.Is(template.Null) { // an empty file adds nothing
		snippet.value = template.NewMap()
	}
	l.snippets[location] = snippet
	return snippet.value, snippet.err
}

func isInLoop(path []string) bool {
	return slices.ContainsFunc(path, func(key string) bool { return strings.HasPrefix(key, "Fn::ForEach::") })
}

// canUpload reports whether a local snippet can be uploaded as it is, and
// compared by its hash, because it hides nothing from a build or a plan.
func (s *Stack) canUpload(path []string, snippet *template.Node) bool {
	if len(path) < 3 || path[0] != "Resources" || path[2] != "Properties" {
		return false
	}
	if len(path) > 3 && slices.Contains([]string{"DefinitionBody", "Body"}, path[3]) {
		return !s.usesMovingValue(snippet)
	}
	resourceType := s.Template.Root.Get("Resources", path[1], "Type").Scalar()
	service, _, _ := strings.Cut(strings.TrimPrefix(resourceType, "AWS::"), "::")
	return !slices.Contains(packagedServices, service) && !hasCall(snippet)
}

// usesMovingValue reports whether an API's body may need a deploy although its
// text is the same: it uses a function's version, or a value from elsewhere.
func (s *Stack) usesMovingValue(body *template.Node) bool {
	text := body.String()
	if strings.Contains(text, "{{resolve:") || strings.Contains(text, "Fn::GetStackOutput") {
		return true
	}
	unknown := func(*Stack, string, string) (*template.Node, error) { return nil, errors.ErrUnsupported }
	return slices.ContainsFunc(s.Sources(unknown, body), func(source string) bool {
		// The nested stacks are not loaded yet, so any of their outputs may be a version.
		return strings.Contains(source, ".Version") || strings.Contains(source, ".Outputs.")
	})
}

// packagedServices are those with resources that hold artifacts, or that say how one is served.
var packagedServices = []string{
	"ApiGateway", "ApiGatewayV2", "AppSync", "CloudFormation", "ElasticBeanstalk",
	"Glue", "Lambda", "Serverless", "StepFunctions",
}

// hasCall reports whether n holds an intrinsic function or a dynamic reference.
func hasCall(n *template.Node) bool {
	for _, field := range n.Fields {
		if nodes.IsFunctionKey(field) || hasCall(field.Value) {
			return true
		}
	}
	return strings.Contains(n.Text, "{{resolve:") || slices.ContainsFunc(n.Items, hasCall)
}

// atLine copies a snippet with every value at one line, so that messages point at its include.
func atLine(n *template.Node, line int) *template.Node {
	moved := nodes.Convert(n, func(part *template.Node) *template.Node { return atLine(part, line) })
	moved.Line = line
	return moved
}
