package exec

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"skiff/internal/direct"
	"skiff/internal/nodes"
	"skiff/template"
)

const protocolVersion = 1

// A request is what a provider reads. Every key is always there.
type request struct {
	Version       int
	Type          string         `json:"RequestType"`
	ID            string         `json:"RequestId"`
	ResourceType  string         `json:"ResourceType"`
	LogicalID     string         `json:"LogicalResourceId"`
	PhysicalID    string         `json:"PhysicalResourceId"`
	Properties    *template.Node `json:"ResourceProperties"`
	OldProperties *template.Node `json:"OldResourceProperties"`
}

// A client asks a provider about one resource.
type client struct {
	provider
	subject    direct.Subject
	definition direct.Type
}

func (c client) Read(ctx context.Context, id string) (*direct.Instance, error) {
	return c.call(ctx, request{Type: "Read", ID: rand.Text(), PhysicalID: id})
}

func (c client) Peek(ctx context.Context, id string) (*direct.Instance, error) {
	return c.Read(ctx, id)
}

// Find asks for what the Create with a token made.
func (c client) Find(ctx context.Context, token string) ([]*direct.Instance, error) {
	return direct.AtMostOne(c.call(ctx, request{Type: "Read", ID: token}))
}

func (c client) Create(ctx context.Context, properties *template.Node, token string) (*direct.Instance, error) {
	return c.call(ctx, request{Type: "Create", ID: token, Properties: properties})
}

func (c client) Update(
	ctx context.Context, old *direct.Instance, properties *template.Node, token string,
) (*direct.Instance, error) {
	q := request{Type: "Update", ID: token, PhysicalID: old.ID, Properties: properties, OldProperties: old.Properties}
	return c.call(ctx, q)
}

func (c client) Delete(ctx context.Context, live *direct.Instance, token string) error {
	_, err := c.call(ctx, request{Type: "Delete", ID: token, PhysicalID: live.ID, Properties: live.Properties})
	return err
}

// call returns the instance in the reply to a request, or nil if there is none.
func (c client) call(ctx context.Context, q request) (*direct.Instance, error) {
	q.Version = protocolVersion
	q.ResourceType = c.typeName
	q.LogicalID = c.subject.Owner.Resource
	q.Properties = cmp.Or(q.Properties, template.NewMap())
	q.OldProperties = cmp.Or(q.OldProperties, template.NewMap())
	stdout, stderr, err := c.run(ctx, q)
	if err != nil {
		return nil, err
	}
	live, err := c.decode(q, stdout)
	if err != nil {
		return nil, &Error{Kind: BadReply, Type: c.typeName, Request: q.Type, Stderr: stderr, Err: err}
	}
	return live, nil
}

// decode reads a reply. Its errors quote nothing of that.
func (c client) decode(q request, stdout []byte) (*direct.Instance, error) {
	reply, err := template.ParseValue("the reply", stdout)
	if err != nil || !json.Valid(bytes.TrimPrefix(stdout, []byte("\ufeff"))) || !reply.Is(template.Map) {
		return nil, errors.New("stdout must hold one JSON object, and nothing else; log to stderr")
	}
	id := reply.Get("PhysicalResourceId")
	isWrite := q.Type == "Create" || q.Type == "Update"
	properties := cmp.Or(reply.Get("Properties"), q.Properties)
	data := reply.Get("Data")
	switch {
	case len(reply.Fields) == 0 && !isWrite:
		return nil, nil
	case !id.Is(template.String) || id.Text == "":
		return nil, errors.New("it must have a PhysicalResourceId that is text")
	case reply.Get("Status").Scalar() == "FAILED": // as the handler of a custom resource would
		return nil, errors.New("its Status is FAILED; to fail, write the reason to stderr and exit 1")
	case len(id.Text) > 1024 || strings.ContainsFunc(id.Text, unicode.IsControl):
		return nil, errors.New("its PhysicalResourceId must be one line of at most 1024 bytes")
	case q.Type == "Delete":
		return nil, nil
	case q.Type == "Read" && q.PhysicalID != "" && id.Text != q.PhysicalID:
		return nil, errors.New("it must have the PhysicalResourceId that was asked for")
	case !properties.Is(template.Map):
		return nil, errors.New("its Properties must be an object")
	case data != nil && !data.Is(template.Map) && !data.Is(template.Null):
		return nil, errors.New("its Data must be an object")
	}
	attributes := map[string]string{}
	for _, field := range data.Entries() {
		attributes[field.Key] = field.Value.Text
		if nodes.IsCollection(field.Value) {
			attributes[field.Key] = field.Value.String()
		}
	}
	live, err := direct.NewInstance(c.definition, id.Text, properties, attributes)
	if err != nil {
		return nil, err
	}
	live.Owner = c.subject.Owner
	return live, nil
}
