// Package appsync is the sandbox's AppSync. It keeps schemas, resolvers and functions, and serves no query.
package appsync

import (
	"cmp"
	"regexp"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/appsync"
	"github.com/aws/aws-sdk-go-v2/service/appsync/schemas"
	"github.com/aws/aws-sdk-go-v2/service/appsync/types"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "appsync",
		Protocol: wire.RESTJSON,
		Router: wire.Operations{
			wire.On(schemas.GetIntrospectionSchema, getSchema),
			wire.On(schemas.StartSchemaCreation, startSchemaCreation),
			wire.On(schemas.GetSchemaCreationStatus, getSchemaStatus),
			wire.On(schemas.GetResolver, getResolver),
			wire.On(schemas.UpdateResolver, updateResolver),
			wire.On(schemas.DeleteResolver, deleteResolver),
			wire.On(schemas.GetFunction, getFunction),
			wire.On(schemas.UpdateFunction, updateFunction),
		},
		Providers: map[string]wire.Provider{
			"AWS::AppSync::GraphQLApi":            {Apply: applyAPI, Delete: removeAPI, Adopts: true},
			"AWS::AppSync::GraphQLSchema":         {Apply: applySchema, Adopts: true},
			"AWS::AppSync::Resolver":              {Apply: applyResolver, Delete: wire.DeleteFrom(resolvers)},
			"AWS::AppSync::FunctionConfiguration": {Apply: applyFunction, Delete: wire.DeleteFrom(functions)},
		},
	}
}

type schema struct {
	Text     string
	Problem  string // why the last one was refused
	Creating bool   // until the status has been asked for once
}

// apis are by id, and resolvers and functions by ARN.
func apis(r *wire.Region) wire.Table[*schema] {
	return wire.RegionalTable[*schema](r, "GraphQLSchemas")
}

func resolvers(r *wire.Region) wire.Table[*types.Resolver] {
	return wire.RegionalTable[*types.Resolver](r, "Resolvers")
}

func functions(r *wire.Region) wire.Table[*types.FunctionConfiguration] {
	return wire.RegionalTable[*types.FunctionConfiguration](r, "GraphQLFunctions")
}

func find[T any](table wire.Table[*T], key string) (*T, error) {
	if found := table[key]; found != nil {
		return found, nil
	}
	return nil, wire.NotFound("NotFoundException", "%s not found.", key)
}

func resolverARN(r *wire.Region, api, typeName, field *string) string {
	return r.ARN("appsync", "apis/"+wire.Value(api)+"/types/"+wire.Value(typeName)+"/resolvers/"+wire.Value(field))
}

func functionARN(r *wire.Region, api, id *string) string {
	return r.ARN("appsync", "apis/"+wire.Value(api)+"/functions/"+wire.Value(id))
}

// getSchema drops comments and layout, since AppSync too prints a schema in its own way.
func getSchema(r *wire.Region, in *sdk.GetIntrospectionSchemaInput) (*sdk.GetIntrospectionSchemaOutput, error) {
	s, err := find(apis(r), wire.Value(in.ApiId))
	words := strings.Fields(regexp.MustCompile(`#.*`).ReplaceAllString(wire.Value(s).Text, ""))
	return &sdk.GetIntrospectionSchemaOutput{Schema: []byte(strings.Join(words, " "))}, err
}

func startSchemaCreation(r *wire.Region, in *sdk.StartSchemaCreationInput) (*sdk.StartSchemaCreationOutput, error) {
	s, err := find(apis(r), wire.Value(in.ApiId))
	if err != nil {
		return nil, err
	}
	text := string(in.Definition)
	if strings.Count(text, "{") == strings.Count(text, "}") {
		*s = schema{Text: text}
	} else {
		s.Problem = "Failed to parse schema document: a brace is not closed"
	}
	s.Creating = true
	return &sdk.StartSchemaCreationOutput{Status: types.SchemaStatusProcessing}, nil
}

func getSchemaStatus(r *wire.Region, in *sdk.GetSchemaCreationStatusInput) (*sdk.GetSchemaCreationStatusOutput, error) {
	s, err := find(apis(r), wire.Value(in.ApiId))
	switch {
	case err != nil:
		return nil, err
	case s.Creating:
		s.Creating = false
		r.Account.Changed = true
		return &sdk.GetSchemaCreationStatusOutput{Status: types.SchemaStatusProcessing}, nil
	case s.Problem != "":
		return &sdk.GetSchemaCreationStatusOutput{Status: types.SchemaStatusFailed, Details: &s.Problem}, nil
	}
	return &sdk.GetSchemaCreationStatusOutput{Status: types.SchemaStatusSuccess}, nil
}

func getResolver(r *wire.Region, in *sdk.GetResolverInput) (*sdk.GetResolverOutput, error) {
	found, err := find(resolvers(r), resolverARN(r, in.ApiId, in.TypeName, in.FieldName))
	return &sdk.GetResolverOutput{Resolver: found}, err
}

func updateResolver(r *wire.Region, in *sdk.UpdateResolverInput) (*sdk.UpdateResolverOutput, error) {
	arn := resolverARN(r, in.ApiId, in.TypeName, in.FieldName)
	if _, err := find(resolvers(r), arn); err != nil {
		return nil, err
	}
	return &sdk.UpdateResolverOutput{Resolver: putResolver(r, arn, in)}, nil
}

func putResolver(r *wire.Region, arn string, in *sdk.UpdateResolverInput) *types.Resolver {
	resolvers(r)[arn] = &types.Resolver{
		ResolverArn:             &arn,
		TypeName:                in.TypeName,
		FieldName:               in.FieldName,
		DataSourceName:          in.DataSourceName,
		Kind:                    cmp.Or(in.Kind, types.ResolverKindUnit),
		Code:                    in.Code,
		Runtime:                 in.Runtime,
		RequestMappingTemplate:  in.RequestMappingTemplate,
		ResponseMappingTemplate: in.ResponseMappingTemplate,
		PipelineConfig:          in.PipelineConfig,
		CachingConfig:           in.CachingConfig,
		SyncConfig:              in.SyncConfig,
		MaxBatchSize:            in.MaxBatchSize,
		MetricsConfig:           in.MetricsConfig,
	}
	return resolvers(r)[arn]
}

func deleteResolver(r *wire.Region, in *sdk.DeleteResolverInput) (*wire.Empty, error) {
	arn := resolverARN(r, in.ApiId, in.TypeName, in.FieldName)
	_, err := find(resolvers(r), arn)
	delete(resolvers(r), arn)
	return nil, err
}

func getFunction(r *wire.Region, in *sdk.GetFunctionInput) (*sdk.GetFunctionOutput, error) {
	found, err := find(functions(r), functionARN(r, in.ApiId, in.FunctionId))
	return &sdk.GetFunctionOutput{FunctionConfiguration: found}, err
}

func updateFunction(r *wire.Region, in *sdk.UpdateFunctionInput) (*sdk.UpdateFunctionOutput, error) {
	arn := functionARN(r, in.ApiId, in.FunctionId)
	if _, err := find(functions(r), arn); err != nil {
		return nil, err
	}
	return &sdk.UpdateFunctionOutput{FunctionConfiguration: putFunction(r, arn, in)}, nil
}

func putFunction(r *wire.Region, arn string, in *sdk.UpdateFunctionInput) *types.FunctionConfiguration {
	functions(r)[arn] = &types.FunctionConfiguration{
		FunctionArn:             &arn,
		FunctionId:              in.FunctionId,
		Name:                    in.Name,
		Description:             in.Description,
		DataSourceName:          in.DataSourceName,
		Code:                    in.Code,
		Runtime:                 in.Runtime,
		FunctionVersion:         in.FunctionVersion,
		RequestMappingTemplate:  in.RequestMappingTemplate,
		ResponseMappingTemplate: in.ResponseMappingTemplate,
		SyncConfig:              in.SyncConfig,
		MaxBatchSize:            in.MaxBatchSize,
	}
	return functions(r)[arn]
}
