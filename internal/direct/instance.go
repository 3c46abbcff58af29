package direct

import (
	"encoding/json"

	"skiff/internal/blob"
	"skiff/template"
)

// An Instance is one resource as AWS holds it.
type Instance struct {
	ID         string
	Properties *template.Node // normalized, without the owner's tags
	Owner      Owner
	Attributes map[string]string
}

// NewInstance returns an instance of a type, from properties that encode as
// the JSON that its schema describes.
func NewInstance[P any](t Type, id string, properties P, attributes map[string]string) (*Instance, error) {
	schema, err := t.parseSchema()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(properties)
	if err != nil {
		return nil, err
	}
	live, err := template.ParseValue(id, text)
	tags := live.Get("Tags")
	owner := Owner{
		Stack:    tags.Get(stackTag).Scalar(),
		Resource: tags.Get(resourceTag).Scalar(),
		Retain:   tags.Get(retainTag) != nil,
	}
	for _, tag := range []string{stackTag, resourceTag, retainTag} {
		live = live.With(nil, "Tags", tag)
	}
	live = new(normalizer).normalize(live, schema, location{})
	// Even with an error, the caller needs the id of what it has just created.
	return &Instance{ID: id, Properties: live, Owner: owner, Attributes: attributes}, err
}

// Decode returns normalized properties in a provider's struct.
func Decode[P any](properties *template.Node) (P, error) {
	var decoded P
	err := json.Unmarshal([]byte(properties.String()), &decoded)
	return decoded, err
}

// AtMostOne makes the result of a Find from that of a Read.
func AtMostOne(live *Instance, err error) ([]*Instance, error) {
	if live == nil {
		return nil, err
	}
	return []*Instance{live}, nil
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
	properties = properties.With(template.NewString(o.Stack), "Tags", stackTag)
	return properties.With(template.NewString(o.Resource), "Tags", resourceTag)
}

// Name returns the name of a resource that is given none. The digest keeps
// names apart that were cut short, and the prefix clear of those AWS reserves.
func (o Owner) Name() string {
	const longest = 55 // leaves 64 in all
	name := "skiff-" + o.Stack + "-" + o.Resource
	digest := blob.Sum([]byte(o.Stack + "/" + o.Resource))
	return name[:min(len(name), longest)] + "-" + digest.String()[:8]
}
