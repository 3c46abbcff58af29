package template

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
)

// A jsonReader decodes by tokens, to keep the order of keys and their lines.
type jsonReader struct {
	*reader
	decoder *json.Decoder
	text    string
	offset  int64
	line    int
}

func (r *reader) json(text string) (*Node, error) {
	j := jsonReader{reader: r, decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	j.decoder.UseNumber()
	root, err := j.value(0)
	if err != nil {
		return nil, err
	}
	if _, err := j.decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, r.errorf(j.line, "text follows the end of the JSON document; check the braces")
	}
	return root, nil
}

func (j *jsonReader) token() (json.Token, error) {
	token, err := j.decoder.Token()
	end := j.decoder.InputOffset()
	j.line += strings.Count(j.text[j.offset:end], "\n")
	j.offset = end
	if err != nil {
		return nil, j.errorf(j.line, "invalid JSON: %v; fix the syntax", err)
	}
	return token, nil
}

func (j *jsonReader) value(depth int) (*Node, error) {
	token, err := j.token()
	if err != nil {
		return nil, err
	}
	if err := j.count(j.line, depth, ""); err != nil {
		return nil, err
	}
	node := &Node{Line: j.line}
	switch token := token.(type) {
	case string:
		node.Kind = String
		node.Text = token
	case bool:
		node.Kind = Bool
		node.Text = strconv.FormatBool(token)
	case json.Number:
		node.Kind, node.Text = plainScalar(token.String())
		if node.Kind != Number {
			node.Kind, node.Text = decimal(token.String())
		}
	case json.Delim:
		if token == '{' {
			return j.object(depth)
		}
		return j.array(depth)
	}
	return node, nil
}

func (j *jsonReader) array(depth int) (*Node, error) {
	list := &Node{Kind: List, Line: j.line}
	for j.decoder.More() {
		item, err := j.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	_, err := j.token()
	return list, err
}

func (j *jsonReader) object(depth int) (*Node, error) {
	fields := j.newMap(j.line)
	for j.decoder.More() {
		key, err := j.value(depth)
		if err != nil {
			return nil, err
		}
		value, err := j.value(depth + 1)
		if err != nil {
			return nil, err
		}
		fields.add(key.Text, key.Line, value)
	}
	if _, err := j.token(); err != nil {
		return nil, err
	}
	return fields.done()
}
