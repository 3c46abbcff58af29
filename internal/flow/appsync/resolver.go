package appsync

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/appsync"

	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

// Resolver returns the part for a resolver.
func Resolver(cfg aws.Config) Part {
	c := newClient(cfg)
	return Part{
		name:         "Resolver",
		resourceType: "AWS::AppSync::Resolver",
		texts:        codeTexts(),
		settings: map[string]string{
			"CachingConfig":  "",
			"DataSourceName": "",
			"Kind":           "UNIT",
			"MaxBatchSize":   "0",
			"MetricsConfig":  "DISABLED",
			"PipelineConfig": "",
			"Runtime":        "",
			"SyncConfig":     "",
		},
		isAddressable: func(t flow.Target) bool { return idOf(t, "resolvers") != nil },
		read:          c.readResolver,
		write:         c.writeResolver,
		holds:         holdsCode,
	}
}

// Function returns the part for a function of a pipeline.
func Function(cfg aws.Config) Part {
	c := newClient(cfg)
	return Part{
		name:         "GraphQLFunction",
		resourceType: "AWS::AppSync::FunctionConfiguration",
		texts:        codeTexts(),
		settings: map[string]string{
			"DataSourceName": "",
			"Description":    "",
			"MaxBatchSize":   "0",
			"Runtime":        "",
			"SyncConfig":     "",
		},
		isAddressable: func(t flow.Target) bool { return idOf(t, "functions") != nil },
		read:          c.readFunction,
		write:         c.writeFunction,
		holds:         holdsCode,
	}
}

func codeTexts() []string {
	return []string{"Code", "RequestMappingTemplate", "ResponseMappingTemplate"}
}

func holdsCode(_ flow.Target, live *template.Node, name, text string) (bool, state.Edit) {
	return live.Get(name).Scalar() == text, nil
}

// idOf returns the id that follows a word in an ARN such as ...:apis/a/types/T/resolvers/f, or nil.
func idOf(t flow.Target, word string) *string {
	parts := strings.Split(t.PhysicalID[strings.LastIndex(t.PhysicalID, ":")+1:], "/")
	for i := 0; i+1 < len(parts); i += 2 {
		if parts[i] == word {
			return &parts[i+1]
		}
	}
	return nil
}

// whole returns what is live with some changes, since an update clears what it leaves out.
func whole(live *template.Node, changes flow.Settings) flow.Settings {
	all := flow.Settings{}
	for _, field := range live.Entries() {
		all[field.Key] = field.Value
	}
	return all.With(changes)
}

func (c client) readResolver(ctx context.Context, t flow.Target) (*template.Node, error) {
	input := &appsync.GetResolverInput{ApiId: idOf(t, "apis"), TypeName: idOf(t, "types"), FieldName: idOf(t, "resolvers")}
	reply, err := c.api().GetResolver(ctx, input)
	if err != nil {
		return nil, err
	}
	live := flow.Encode(reply.Resolver).With(nil, "ResolverArn")
	if live.Get("CachingConfig", "Ttl").Scalar() == "0" { // which an update refuses
		live = live.With(nil, "CachingConfig")
	}
	return live, nil
}

func (c client) writeResolver(ctx context.Context, t flow.Target, changes flow.Settings) error {
	live, err := c.readResolver(ctx, t) // again, since the other flow may just have written
	if err != nil {
		return err
	}
	input := &appsync.UpdateResolverInput{ApiId: idOf(t, "apis")}
	if err := flow.Decode(whole(live, changes), input); err != nil {
		return err
	}
	_, err = c.api().UpdateResolver(ctx, input)
	return err
}

func (c client) readFunction(ctx context.Context, t flow.Target) (*template.Node, error) {
	input := &appsync.GetFunctionInput{ApiId: idOf(t, "apis"), FunctionId: idOf(t, "functions")}
	reply, err := c.api().GetFunction(ctx, input)
	if err != nil {
		return nil, err
	}
	return flow.Encode(reply.FunctionConfiguration).With(nil, "FunctionArn"), nil
}

func (c client) writeFunction(ctx context.Context, t flow.Target, changes flow.Settings) error {
	live, err := c.readFunction(ctx, t) // again, since the other flow may just have written
	if err != nil {
		return err
	}
	input := &appsync.UpdateFunctionInput{ApiId: idOf(t, "apis")}
	if err := flow.Decode(whole(live, changes), input); err != nil {
		return err
	}
	input.FunctionVersion = nil
	if input.Runtime == nil { // the one version that mapping templates have
		input.FunctionVersion = new("2018-05-29")
	}
	_, err = c.api().UpdateFunction(ctx, input)
	return err
}
