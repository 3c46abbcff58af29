package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// String returns n as compact JSON.
func (n *Node) String() string {
	var text strings.Builder
	n.writeJSON(&text)
	return text.String()
}

// MarshalJSON keeps the order of keys and the digits of numbers.
func (n *Node) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

func (n *Node) writeJSON(out *strings.Builder) {
	switch {
	case n == nil || n.Kind == Null:
		out.WriteString("null")
	case n.Kind == String:
		out.WriteString(quoteJSON(n.Text))
	case n.Kind == List:
		out.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				out.WriteByte(',')
			}
			item.writeJSON(out)
		}
		out.WriteByte(']')
	case n.Kind == Map:
		out.WriteByte('{')
		for i, field := range n.Fields {
			if i > 0 {
				out.WriteByte(',')
			}
			out.WriteString(quoteJSON(field.Key) + ":")
			field.Value.writeJSON(out)
		}
		out.WriteByte('}')
	default:
		out.WriteString(n.Text)
	}
}

func quoteJSON(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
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
	kind, _ := plainScalar(text)
	if kind == String && simpleWord.MatchString(text) {
		return 0
	}
	if simpleText.MatchString(text) {
		return yaml.LiteralStyle
	}
	return yaml.DoubleQuotedStyle
}
