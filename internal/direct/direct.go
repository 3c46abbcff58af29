// Package direct manages the resources that a template declares in its
// Skiff::Resources block, through their own APIs: how the block is written, what
// a provider of a type must offer, and when an instance is made or deleted.
package direct

import (
	"context"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/archive"
	"skiff/internal/artifact"
	"skiff/internal/flow"
	"skiff/telemetry"
	"skiff/template"
)

// Types are the types that a block may use, by name.
type Types map[string]Type

// A Type describes a kind of resource.
type Type struct {
	// Schema is a JSON Schema of the properties.
	Schema json.RawMessage
	// Attributes are what Fn::GetAtt may ask for.
	Attributes []string
	// Immutable has the dotted paths that only a replacement can change; "" is all.
	Immutable []string
	// NameIsID says that no two instances can have the same name.
	NameIsID bool
	// DataSource says that the type allows Read. Its client is then a Peeker.
	DataSource bool

	// NewClient is for a type whose properties include Name and Tags, which prove who owns an instance.
	NewClient func(aws.Config, *telemetry.Stream) Client

	// Open is for any other type. Its client serves one resource for one round,
	// and gives that resource as the Owner of all that it returns.
	Open func(Subject) Client
	// Name, beside Open, returns what Find knows an instance by, or "" if that is not known yet.
	Name func(properties *template.Node) string

	// Custom says that a user wrote the type. Its properties stay as written, it
	// may have any attribute, and an Update may return another instance. It has
	// no names, so Find takes the token of a Create.
	Custom bool
	// Refusal, if set, is why no call may be made.
	Refusal error
}

// A Subject is the resource that a client is opened for.
type Subject struct {
	Owner  Owner
	Config aws.Config
	Events *telemetry.Stream
	Reads  *flow.Reads
	// StateFolder is where the stack's record is.
	StateFolder artifact.Folder
	// Files are those of its Source, if it has one.
	Files []archive.Entry
}

// A Client is a type's API. Its changes return once they can be seen, and no
// error of it holds a secret. A Custom type gets the same token whenever a change is repeated.
type Client interface {
	// Read returns nil if there is no such instance.
	Read(ctx context.Context, id string) (*Instance, error)
	// Find returns every instance with a name, whoever owns it.
	Find(ctx context.Context, name string) ([]*Instance, error)
	// Create makes no second instance if it is repeated with the same token.
	// If it fails after it made one, it returns that too.
	Create(ctx context.Context, properties *template.Node, token string) (*Instance, error)
	// Delete succeeds if the instance is gone already.
	Delete(ctx context.Context, instance *Instance, token string) error
}

// An Updater is the client of a type that is not wholly immutable.
type Updater interface {
	Update(ctx context.Context, instance *Instance, properties *template.Node, token string) (*Instance, error)
}

// A Comparer is the client of a type whose instances hold more than their properties show.
type Comparer interface {
	// Changes stands in for the function of that name.
	Changes(ctx context.Context, instance *Instance, properties *template.Node) ([]string, error)
}

// A Peeker is the client of a type that can be a data source.
type Peeker interface {
	// Peek is Read for only the id and the attributes, with fewer permissions.
	Peek(ctx context.Context, id string) (*Instance, error)
}
