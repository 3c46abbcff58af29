package build

import (
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
)

// A Kind says what sort of artifact a Spec asks for.
type Kind int

// The kinds of artifact.
const (
	Function Kind = iota
	Layer
	Image
	Plain  // a folder zipped as it stands, or a zip passed through
	Folder // a folder's files, each by itself
)

// A Spec describes one artifact.
type Spec struct {
	Path   string // the resource path, such as Child/Fn; its last element is the logical id
	Kind   Kind
	Source string // absolute folder or file; for an Image, an archive or empty
	// Copy, if set, is the CDK's copy of Source. Just the files that it has are shipped, as they are.
	Copy    string `json:",omitempty"`
	BaseDir string // absolute; what paths in Metadata are relative to

	Runtime      string // for a layer, its first CompatibleRuntime
	Handler      string
	Architecture string // empty means x86_64; for a layer, its CompatibleArchitectures if that is one
	NodeOptions  string // the function's NODE_OPTIONS
	Metadata     Metadata

	// JavaLayers has the Source of each layer of the project that is built for Java, if this is.
	JavaLayers []string `json:",omitempty"`

	SplitDependencies bool   // dependencies may move to a layer
	Manifest          string // absolute; replaces the default manifest
	ContainerImage    string
	ContainerEnv      map[string]string

	// Command, if set, makes a Folder's Source. It runs in BaseDir, and may read all that is there.
	Command []string `json:",omitempty"`
	// Outputs has the Source of every Folder with a Command. These are no inputs.
	Outputs []string `json:",omitempty"`
}

// StartsScript reports whether the handler is a shell script, which a wrapper such as the Lambda Web Adapter starts.
func (s Spec) StartsScript() bool { return strings.HasSuffix(s.Handler, ".sh") }

// A Result is what a build made, and from what.
type Result struct {
	Code blob.Blob
	// Files are those of a Folder. Code then has only their digest.
	Files []archive.Entry
	// Dependencies is a layer with what Code then lacks.
	Dependencies *blob.Blob
	// Handler, if set, replaces the template's.
	Handler string
	// SourceMaps says that NODE_OPTIONS needs --enable-source-maps.
	SourceMaps bool
	// Inputs are the absolute paths whose change calls for another build, also
	// after a failed one. A folder stands for its direct entries, and a path
	// may not exist yet.
	Inputs []string
}
