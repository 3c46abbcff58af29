package build

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Metadata is the part of a resource's Metadata that concerns its build.
type Metadata struct {
	BuildMethod       Text       `json:"BuildMethod"`
	BuildProperties   Properties `json:"BuildProperties"`
	BuildArchitecture Text       `json:"BuildArchitecture"`
	SkipBuild         Flag       `json:"SkipBuild"`

	Dockerfile             Text            `json:"Dockerfile"`
	DockerContext          Text            `json:"DockerContext"`
	DockerBuildArgs        map[string]Text `json:"DockerBuildArgs"`
	DockerBuildTarget      Text            `json:"DockerBuildTarget"`
	DockerBuildExtraParams Value           `json:"DockerBuildExtraParams"`

	ProjectRootDirectory Text `json:"ProjectRootDirectory"`
	ContextPath          Text `json:"ContextPath"`
	WorkingDirectory     Text `json:"WorkingDirectory"`
}

// ReadsMetadata reports whether a key of a resource's Metadata is a field of [Metadata], in any letter case.
func ReadsMetadata(key string) bool {
	_, ok := reflect.TypeFor[Metadata]().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, key) })
	return ok
}

// Text is a string that may have been written as a number or a boolean.
type Text string

// UnmarshalJSON accepts any scalar.
func (t *Text) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"', 'n':
		return json.Unmarshal(data, (*string)(t))
	case '{', '[':
		return fmt.Errorf("want text, a number or a boolean, not %s", data)
	}
	*t = Text(data)
	return nil
}

// A Flag is a boolean that may have been written as text.
type Flag bool

// UnmarshalJSON accepts true and false, quoted or not.
func (f *Flag) UnmarshalJSON(data []byte) error {
	text := strings.ToLower(string(bytes.Trim(data, `"`)))
	if text == "null" || text == "" {
		return nil
	}
	on, err := strconv.ParseBool(text)
	if err != nil {
		return fmt.Errorf("want true or false, not %s", data)
	}
	*f = Flag(on)
	return nil
}

// Properties are settings by name. As in SAM, entryPoints and entry_points both mean EntryPoints.
type Properties map[string]Value

// UnmarshalJSON gives each name its usual spelling.
func (p *Properties) UnmarshalJSON(data []byte) error {
	var written map[string]Value
	err := json.Unmarshal(data, &written)
	*p = Properties{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		usual := ""
		for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' }) {
			usual += strings.ToUpper(word[:1]) + word[1:]
		}
		(*p)[usual] = written[name]
	}
	return err
}

// A Value is a setting as a list of words: one for a scalar, one for each item
// of a list, and "key=value" for each pair of a map.
type Value []string

// UnmarshalJSON accepts a scalar, or a list or map of scalars.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = nil
	var items []Text
	switch data[0] {
	case 'n':
		return nil
	case '{':
		var pairs map[string]Text
		if err := json.Unmarshal(data, &pairs); err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			items = append(items, Text(key)+"="+pairs[key])
		}
	default:
		if data[0] != '[' {
			data = fmt.Appendf(nil, "[%s]", data)
		}
		if err := json.Unmarshal(data, &items); err != nil {
			return err
		}
	}
	for _, item := range items {
		*v = append(*v, string(item))
	}
	return nil
}

// String returns the words with commas between them.
func (v Value) String() string { return strings.Join(v, ",") }

// IsTrue reports whether the setting is the word true.
func (v Value) IsTrue() bool { return strings.EqualFold(v.String(), "true") }
