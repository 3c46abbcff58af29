package appsync

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/appsync"
	"github.com/aws/aws-sdk-go-v2/service/appsync/types"

	"skiff/internal/awsclient"
	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

const definition = "Definition"

// Schema returns the part for a schema. That cannot be read back as it was
// written, so a receipt says which text AppSync's own rendering came from.
func Schema(cfg aws.Config) Part {
	c := newClient(cfg)
	return Part{
		name:          "Schema",
		resourceType:  "AWS::AppSync::GraphQLSchema",
		stage:         flow.Grant, // resolvers may need its fields, and cannot be updated meanwhile
		texts:         []string{definition},
		isAddressable: func(t flow.Target) bool { return apiOf(t) != "" },
		read:          c.readSchema,
		write:         c.writeSchema,
		holds:         holdsSchema,
	}
}

// apiOf returns the id of a schema's API, or "". Its own physical id is opaque.
func apiOf(t flow.Target) string {
	if id := t.Deployed.Get("ApiId"); stack.Known(id) && !t.Edited("ApiId") {
		return id.Scalar()
	}
	return ""
}

// readSchema has the digest of AppSync's rendering in place of the text.
func (c client) readSchema(ctx context.Context, t flow.Target) (*template.Node, error) {
	input := &appsync.GetIntrospectionSchemaInput{
		ApiId:             new(apiOf(t)),
		Format:            types.OutputTypeSdl,
		IncludeDirectives: new(true),
	}
	reply, err := c.api().GetIntrospectionSchema(ctx, input)
	if err != nil {
		return nil, err
	}
	return template.NewMap().With(template.NewString(blob.Sum(reply.Schema).String()), definition), nil
}

func receipt(text string, live *template.Node) state.Receipt {
	return state.Receipt{Source: blob.Sum([]byte(text)), Revision: live.Get(definition).Scalar()}
}

func holdsSchema(t flow.Target, live *template.Node, _, text string) (bool, state.Edit) {
	wanted := receipt(text, live)
	if wanted == t.Entry.Receipt {
		return true, nil
	}
	wasDeployed := isDeployed(t, definition, wanted.Source) || t.Deployed.Get(definition).Equal(template.NewString(text))
	neverPushed := t.Entry.Receipt == state.Receipt{} && len(t.Entry.Swapped) == 0 && !t.Tree.Record.Incomplete
	deployVouches := neverPushed || t.JustWrote(definition, definition+inFile)
	if wasDeployed && deployVouches {
		return true, wanted.Save
	}
	return false, nil
}

func (c client) writeSchema(ctx context.Context, t flow.Target, changes flow.Settings) error {
	id := apiOf(t)
	text := changes[definition].Scalar()
	input := &appsync.StartSchemaCreationInput{ApiId: &id, Definition: []byte(text)}
	if _, err := c.api().StartSchemaCreation(ctx, input); err != nil {
		return err
	}
	err := awsclient.Poll(ctx, "AppSync to take the schema", 5*time.Minute, func() (bool, error) {
		reply, err := c.api().GetSchemaCreationStatus(ctx, &appsync.GetSchemaCreationStatusInput{ApiId: &id})
		if err != nil {
			return false, err
		}
		if reply.Status == types.SchemaStatusFailed {
			return false, errors.New("AppSync refused the schema: " + aws.ToString(reply.Details) + "; correct it")
		}
		return reply.Status == types.SchemaStatusSuccess || reply.Status == types.SchemaStatusActive, nil
	})
	if err != nil {
		return err
	}
	live, err := c.readSchema(ctx, t)
	if err != nil {
		return err
	}
	return t.Save(receipt(text, live).Save)
}
