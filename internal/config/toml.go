package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML builds values from the syntax tree, because decoding would lose
// their lines and the spelling of numbers.
func parseTOML(src *source) (Value, error) {
	root := Value{origin: src.origin(1), kind: mapping}
	table := &root
	var parser unstable.Parser
	parser.Reset([]byte(src.text))
	for parser.NextExpression() {
		var err error
		node := parser.Expression()
		switch node.Kind {
		case unstable.KeyValue:
			err = src.tomlEntry(table, node)
		case unstable.Table:
			keys, end := tomlKey(node)
			table, err = src.descend(&root, keys, src.originAt(end))
		default:
			_, end := tomlKey(node)
			err = &Error{src.originAt(end), "settings have no [[arrays of tables]]; use single brackets"}
		}
		if err != nil {
			return Value{}, err
		}
	}
	// The decoder has the last word on what is valid.
	err := toml.Unmarshal([]byte(src.text), &struct{}{})
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := invalid.Position()
		err = src.invalid(line, "TOML", strings.TrimPrefix(invalid.Error(), "toml: "))
	}
	return root, err
}

// tomlKey returns the parts of a node's dotted key, and the offset of its end.
func tomlKey(node *unstable.Node) (keys []string, end int) {
	for parts := node.Key(); parts.Next(); {
		keys = append(keys, string(parts.Node().Data))
		end = tomlEnd(parts.Node())
	}
	return keys, end
}

func tomlEnd(node *unstable.Node) int {
	return int(node.Raw.Offset + node.Raw.Length)
}

// descend returns the table at keys, made if need be.
func (s *source) descend(table *Value, keys []string, origin string) (*Value, error) {
	for _, key := range keys {
		if next := table.child(key); next == nil || next.kind != mapping {
			made := Value{origin: origin, kind: mapping}
			if err := errors.Join(s.count(made), table.add(key, made)); err != nil {
				return nil, err
			}
		}
		table = table.child(key)
	}
	return table, nil
}

func (s *source) tomlEntry(table *Value, node *unstable.Node) error {
	keys, end := tomlKey(node)
	origin := s.originAt(end)
	last := len(keys) - 1
	table, err := s.descend(table, keys[:last], origin)
	if err != nil {
		return err
	}
	v, err := s.tomlValue(node.Value(), origin)
	if err != nil {
		return err
	}
	return table.add(keys[last], v)
}

func (s *source) tomlValue(node *unstable.Node, origin string) (Value, error) {
	v := Text(origin, string(node.Data))
	if err := s.count(v); err != nil {
		return Value{}, err
	}
	switch node.Kind {
	case unstable.String:
		v.origin = s.originAt(int(node.Raw.Offset))
	case unstable.Bool:
		v.kind = boolean
	case unstable.Integer, unstable.Float:
		v.text = strings.ReplaceAll(v.text, "_", "")
	case unstable.Array:
		v.kind = list
		for children := node.Children(); children.Next(); {
			item, err := s.tomlValue(children.Node(), origin)
			if err != nil {
				return Value{}, err
			}
			v.items = append(v.items, item)
		}
	case unstable.InlineTable:
		v.kind = mapping
		for children := node.Children(); children.Next(); {
			if err := s.tomlEntry(&v, children.Node()); err != nil {
				return Value{}, err
			}
		}
	}
	return v, nil
}

// setTOML edits the text in place, which keeps its comments and layout.
func setTOML(text string, path []string, v Value) (string, error) {
	table := path[:len(path)-1]
	key := path[len(path)-1]
	encoded, err := encodeTOML(v)
	if err != nil {
		return "", err
	}
	var (
		parser   unstable.Parser
		header   []string
		tableEnd = -1
	)
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		node := parser.Expression()
		keys, end := tomlKey(node)
		switch {
		case node.Kind != unstable.KeyValue:
			header = keys
		case slices.Equal(slices.Concat(header, keys), path):
			return text[:end] + " = " + encoded + text[tomlEnd(node):], nil
		default:
			end = tomlEnd(node)
		}
		if slices.Equal(header, table) {
			tableEnd = end + strings.Index(text[end:], "\n") + 1
		}
	}
	entry := key + " = " + encoded + "\n"
	if tableEnd >= 0 {
		return text[:tableEnd] + entry + text[tableEnd:], nil
	}
	names := slices.Clone(table)
	for i, name := range names {
		if strings.Trim(name, alphanumeric+"_-") != "" {
			names[i], err = encodeTOML(Text("", name))
			if err != nil {
				return "", err
			}
		}
	}
	return text + "\n[" + strings.Join(names, ".") + "]\n" + entry, nil
}

func encodeTOML(v Value) (string, error) {
	var out strings.Builder
	err := toml.NewEncoder(&out).SetTablesInline(true).Encode(map[string]any{"v": v.decoded()})
	return strings.TrimSpace(strings.TrimPrefix(out.String(), "v =")), err
}
