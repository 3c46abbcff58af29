package template

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"skiff/internal/textfile"

	"go.yaml.in/yaml/v3"
)

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func (r *reader) yaml(text string) (*Node, error) {
	root := &Node{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			parts := yamlError.FindStringSubmatch(err.Error())
			line, _ := strconv.Atoi(parts[1])
			advice := cmp.Or(textfile.YAMLAdvice(text, line), "check the indentation and the quoting from this line on")
			return nil, r.errorf(line, "invalid YAML: %s; %s", parts[2], advice)
		}
		node, err := r.fromYAML(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case root.Kind == Null:
			root = node
		case node.Kind != Null:
			return nil, r.errorf(node.Line, "a second YAML document starts here; remove the --- before it")
		}
	}
}

func (r *reader) fromYAML(source *yaml.Node, depth int) (node *Node, err error) {
	if err := r.admit(source.Line, depth, source.Value); err != nil {
		return nil, err
	}
	short := strings.HasPrefix(source.Tag, "!") && !strings.HasPrefix(source.Tag, "!!") && source.Tag != "!"
	switch source.Kind {
	case yaml.AliasNode:
		return r.fromYAML(source.Alias, depth)
	case yaml.MappingNode:
		if node, err = r.mapFromYAML(source, depth); err != nil {
			return nil, err
		}
	case yaml.SequenceNode:
		node = &Node{Kind: List, Line: source.Line, Items: make([]*Node, len(source.Content))}
		for i, item := range source.Content {
			if node.Items[i], err = r.fromYAML(item, depth+1); err != nil {
				return nil, err
			}
		}
	default:
		node = &Node{Kind: String, Text: source.Value, Line: source.Line}
		typed := source.Style&yaml.TaggedStyle != 0 && !short && source.Tag != "!!str"
		if source.Style == 0 || typed {
			node.Kind, node.Text = plainScalar(source.Value)
		}
	}
	if short {
		name := source.Tag[1:]
		if name != "Ref" && name != "Condition" {
			name = "Fn::" + name
		}
		node = &Node{Kind: Map, Line: source.Line, Fields: []Field{{name, node}}}
	}
	return longForm(node), nil
}

func (r *reader) mapFromYAML(source *yaml.Node, depth int) (*Node, error) {
	fields := newMapBuilder(source.Line)
	var merged []*Node
	for i := 0; i < len(source.Content); i += 2 {
		key, err := r.fromYAML(source.Content[i], depth+1)
		if err != nil {
			return nil, err
		}
		value, err := r.fromYAML(source.Content[i+1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case source.Content[i].Tag == "!!merge" && value.Kind == List:
			merged = append(merged, value.Items...)
		case source.Content[i].Tag == "!!merge":
			merged = append(merged, value)
		case key.Kind == Null:
			fields.add(r, "null", key.Line, value)
		case key.Kind == List || key.Kind == Map:
			return nil, r.errorf(key.Line, "a key must be plain text; quote it")
		default:
			fields.add(r, key.Text, key.Line, value)
		}
	}
	for _, other := range merged {
		if other.Kind != Map {
			return nil, r.errorf(source.Line, "<< merges only maps; point it at one")
		}
		for _, field := range other.Fields {
			if _, own := fields.seen[field.Key]; !own {
				fields.add(r, field.Key, other.Line, field.Value)
			}
		}
	}
	return fields.done(r)
}

// longForm gives Fn::GetAtt its one spelling, the list.
func longForm(n *Node) *Node {
	if name, argument := n.Intrinsic(); name == "Fn::GetAtt" && argument.Kind == String {
		if resource, attribute, ok := strings.Cut(argument.Text, "."); ok {
			return n.With(NewList(NewString(resource), NewString(attribute)), name)
		}
	}
	return n
}

// YAML returns the template as YAML that CloudFormation reads with the same meaning.
func (t *Template) YAML() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(toYAML(t.Root)), encoder.Close())
	return out.Bytes(), err
}

func toYAML(n *Node) *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case Null:
		out.Value = "null"
	case String:
		out.Style = stringStyle(n.Text)
	case List:
		out.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			out.Content = append(out.Content, toYAML(item))
		}
	case Map:
		out.Kind = yaml.MappingNode
		for _, field := range n.Fields {
			out.Content = append(out.Content, toYAML(NewString(field.Key)), toYAML(field.Value))
		}
	}
	return out
}

var (
	simpleWord = regexp.MustCompile(`^[A-Za-z/][\w:/.-]*\w$`)
	simpleText = regexp.MustCompile(`^[!-~][ -~]*\n[ -~\n]*$`)
)

// stringStyle quotes all but the simplest text, so that no version of YAML
// reads it as anything else, even after GetTemplate has put ? in it.
func stringStyle(text string) yaml.Style {
	if kind, _ := plainScalar(text); kind == String && simpleWord.MatchString(text) {
		return 0
	}
	if simpleText.MatchString(text) {
		return yaml.LiteralStyle
	}
	return yaml.DoubleQuotedStyle
}
