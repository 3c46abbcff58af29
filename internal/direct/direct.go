// Package direct knows the resources that a template declares in its
// Skiff::Resources block, which skiff manages through their own APIs: how the
// block is written, and how each type is read and changed. When to change one
// is for package flow to decide.
//
// Adding a type takes a file, and a row in Types.
package direct

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/archive"
	"skiff/template"
)

// Types returns the types that the block may use, by name.
func Types() map[string]Type {
	return map[string]Type{
		"AWS::EMRContainers::JobTemplate": jobTemplateType(),
		"AWS::SSM::Parameter":             parameterType(),
	}
}

// A Type says what a kind of resource looks like, and makes its client.
type Type struct {
	Client func(aws.Config) Client
	// NameIsID says that no two instances can have the same name.
	NameIsID bool

	// properties is a struct of strings, lists, maps and structs. It has Name and Tags.
	properties reflect.Type
	rules      map[string]rule // by "Struct.Field", or "Struct"
	attributes []string
	// immutable has the paths that only a replacement can change; "" is all.
	immutable []string
}

// A Client is a type's API. Its changes return once they can be seen, and no
// error of it holds a secret.
type Client interface {
	// Read returns nil if there is no such instance.
	Read(ctx context.Context, id string) (*Instance, error)
	// Find returns every instance with a name, whoever owns it.
	Find(ctx context.Context, name string) ([]*Instance, error)
	// Create makes no second instance if it is repeated with the same token.
	// If it fails after it made one, it returns that too.
	Create(ctx context.Context, properties *template.Node, token string) (*Instance, error)
	// Delete succeeds if the instance is gone already.
	Delete(ctx context.Context, instance *Instance) error
}

// An Updater is the client of a type that is not wholly immutable.
type Updater interface {
	Update(ctx context.Context, instance *Instance, properties *template.Node) (*Instance, error)
}

// A Source is the client of a type that can be a data source.
type Source interface {
	// Peek is Read for only the id and the attributes, with fewer permissions.
	Peek(ctx context.Context, id string) (*Instance, error)
}

// An Instance is one resource as AWS holds it.
type Instance struct {
	ID         string
	Properties *template.Node // in canonical form, without the owner's tags
	Owner      Owner
	Attributes map[string]string
}

// Name returns the name that Find knows the instance by.
func (i *Instance) Name() string { return i.Properties.Get("Name").Scalar() }

// An Owner is what skiff's tags on an instance say.
type Owner struct {
	Stack, Resource string
	Retain          bool // when it was made
}

const (
	tagPrefix   = "skiff:"
	stackTag    = tagPrefix + "stack"
	resourceTag = tagPrefix + "resource"
	retainTag   = tagPrefix + "retain"
)

// Tag returns the properties with the owner's tags among their own.
func (o Owner) Tag(properties *template.Node) *template.Node {
	if o.Retain {
		properties = properties.With(template.NewString("true"), "Tags", retainTag)
	}
	return properties.With(template.NewString(o.Stack), "Tags", stackTag).With(template.NewString(o.Resource), "Tags", resourceTag)
}

// Name returns the name of a resource that is given none. The digest keeps
// names apart that were cut short, and the prefix clear of those AWS reserves.
func (o Owner) Name() string {
	const longest = 55 // leaves 64 in all
	name := "skiff-" + o.Stack + "-" + o.Resource
	return name[:min(len(name), longest)] + "-" + archive.Sum([]byte(o.Stack + "/" + o.Resource)).String()[:8]
}

// newInstance returns an instance whose properties are in a type's struct.
func newInstance[P any](t Type, id string, properties P, attributes map[string]string) (*Instance, error) {
	text, _ := json.Marshal(properties) // it holds only text
	written, err := template.ParseValue(id, text)
	tags := written.Get("Tags")
	owner := Owner{tags.Get(stackTag).Scalar(), tags.Get(resourceTag).Scalar(), tags.Get(retainTag) != nil}
	for _, tag := range []string{stackTag, resourceTag, retainTag} {
		written = written.With(nil, "Tags", tag)
	}
	return &Instance{id, (&shaper{Type: t}).shape(written, t.properties, ""), owner, attributes}, err
}

// decode returns canonical properties in a type's struct.
func decode[P any](properties *template.Node) (decoded P, err error) {
	err = json.Unmarshal([]byte(properties.String()), &decoded)
	return decoded, err
}

// Changes returns the paths at which two sets of canonical properties differ.
func Changes(live, wanted *template.Node) []string { return changes(live, wanted, "") }

func changes(live, wanted *template.Node, path string) (paths []string) {
	if live.Equal(wanted) {
		return nil
	}
	if live != nil && !live.Is(template.Map) || wanted != nil && !wanted.Is(template.Map) {
		return []string{path}
	}
	keys := map[string]bool{}
	for _, field := range slices.Concat(live.Entries(), wanted.Entries()) {
		keys[field.Key] = true
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		paths = append(paths, changes(live.Get(key), wanted.Get(key), below(path, key))...)
	}
	if paths == nil { // an empty entry came or went
		return []string{path}
	}
	return paths
}

func below(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// within reports whether a path is another, or lies below it.
func within(path, other string) bool { return other == "" || strings.HasPrefix(path+".", other+".") }
