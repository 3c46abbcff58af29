package build

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"skiff/internal/archive"
)

// A Kind says what sort of artifact a Spec asks for.
type Kind int

// The kinds of artifact.
const (
	Function Kind = iota
	Layer
	Image
	Plain // a folder zipped as it stands, or a zip passed through
)

// A Spec describes one artifact.
type Spec struct {
	Path    string // the resource path, such as Child/Fn; its last element is the logical id
	Kind    Kind
	Source  string // absolute folder or file; for an Image, an archive or empty
	BaseDir string // absolute; what paths in Metadata are relative to

	Runtime      string // for a layer, its first CompatibleRuntime
	Handler      string
	Architecture string // empty means x86_64
	NodeOptions  string // the function's NODE_OPTIONS
	Metadata     Metadata

	SplitDependencies bool   // dependencies may move to a layer
	Manifest          string // absolute; replaces the default manifest
	ContainerImage    string
	ContainerEnv      map[string]string
}

// Metadata is the part of a resource's Metadata that concerns its build.
type Metadata struct {
	BuildMethod       Text             `json:"BuildMethod"`
	BuildProperties   map[string]Value `json:"BuildProperties"`
	BuildArchitecture Text             `json:"BuildArchitecture"`
	SkipBuild         Flag             `json:"SkipBuild"`

	Dockerfile             Text            `json:"Dockerfile"`
	DockerContext          Text            `json:"DockerContext"`
	DockerBuildArgs        map[string]Text `json:"DockerBuildArgs"`
	DockerBuildTarget      Text            `json:"DockerBuildTarget"`
	DockerBuildExtraParams Value           `json:"DockerBuildExtraParams"`

	ProjectRootDirectory Text `json:"ProjectRootDirectory"`
	ContextPath          Text `json:"ContextPath"`
	WorkingDirectory     Text `json:"WorkingDirectory"`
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
		for _, key := range sortedKeys(pairs) {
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

func (v Value) text() string { return strings.Join(v, ",") }

func (v Value) on() bool { return strings.EqualFold(v.text(), "true") }

// An Artifact is a zip or an image.
type Artifact struct {
	// Digest is that of the zip's bytes, or of the image's manifest.
	Digest archive.Digest
	// File is the zip, or the image as a tarball. It is empty when the build
	// was skipped because the artifact is already live.
	File string
	Size int64
	// Key names the inputs, settings and toolchain on any machine. It is empty
	// unless the artifact needs an install or a compile from known inputs.
	Key string
}

// A Result is what a build made, and from what.
type Result struct {
	Code Artifact
	// Dependencies is a layer with what Code then lacks.
	Dependencies *Artifact
	// Handler, if set, replaces the template's.
	Handler string
	// SourceMaps says that NODE_OPTIONS needs --enable-source-maps.
	SourceMaps bool
	// Inputs are the absolute paths whose change calls for another build, also
	// after a failed one. A folder stands for its direct entries, and a path
	// may not exist yet.
	Inputs []string
}
