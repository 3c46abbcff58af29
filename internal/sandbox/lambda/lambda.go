// Package lambda is the sandbox's Lambda. It keeps functions, versions, aliases
// and layers, and runs functions as local processes.
package lambda

import (
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda/schemas"

	"skiff/internal/blob"
	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service(runner *Runner) wire.Service {
	operations := wire.Operations{
		wire.On(schemas.GetFunction, getFunction),
		wire.On(schemas.UpdateFunctionCode, updateFunctionCode),
		wire.On(schemas.UpdateFunctionConfiguration, updateFunctionConfiguration),
		wire.On(schemas.DeleteFunction, deleteFunction),
		wire.On(schemas.PublishVersion, publishVersion),
		wire.On(schemas.ListFunctions, listFunctions),
		wire.On(schemas.ListVersionsByFunction, listVersions),
		wire.On(schemas.GetAlias, getAlias),
		wire.On(schemas.UpdateAlias, updateAlias),
		wire.On(schemas.PublishLayerVersion, publishLayerVersion),
		wire.On(schemas.GetLayerVersionByArn, getLayerVersionByARN),
		wire.On(schemas.GetFunctionUrlConfig, getFunctionURLConfig),
		wire.On(schemas.PutFunctionConcurrency, putConcurrency),
		wire.On(schemas.DeleteFunctionConcurrency, deleteConcurrency),
		wire.On(schemas.GetFunctionRecursionConfig, getRecursion),
		wire.On(schemas.PutFunctionRecursionConfig, putRecursion),
		wire.On(schemas.GetRuntimeManagementConfig, getRuntimeUpdates),
		wire.On(schemas.PutRuntimeManagementConfig, putRuntimeUpdates),
		wire.On(schemas.TagResource, tagResource),
		wire.On(schemas.UntagResource, untagResource),
		wire.On(schemas.GetEventSourceMapping, getMapping),
		wire.On(schemas.UpdateEventSourceMapping, updateMapping),
		wire.On(schemas.DeleteEventSourceMapping, deleteMapping),
		// These serve SAM CLI, as the peer of a benchmark.
		wire.On(schemas.GetFunctionConfiguration, getFunctionConfiguration),
		wire.On(schemas.GetLayerVersion, getLayerVersion),
		wire.On(schemas.ListLayerVersions, listLayerVersions),
	}
	return wire.Service{
		Name:     "lambda",
		Protocol: wire.RESTJSON,
		Router:   invokeRouter{runner: runner, others: operations},
		Providers: map[string]wire.Provider{
			"AWS::Lambda::Function":           {Apply: applyFunction, Delete: wire.DeleteFrom(functions)},
			"AWS::Lambda::Version":            {Apply: applyVersion},
			"AWS::Lambda::Alias":              {Apply: applyAlias, Delete: removeAlias},
			"AWS::Lambda::Url":                {Apply: applyURL},
			"AWS::Lambda::LayerVersion":       {Apply: applyLayer, Delete: removeLayer},
			"AWS::Lambda::EventSourceMapping": {Apply: applyMapping, Delete: wire.DeleteFrom(mappings)},
		},
		BlobsInUse: blobsInUse,
	}
}

func functions(r *wire.Region) wire.Table[*function] {
	return wire.RegionalTable[*function](r, "Functions")
}

// layers has the versions of each layer, oldest first.
func layers(r *wire.Region) wire.Table[[]*layerVersion] {
	return wire.RegionalTable[[]*layerVersion](r, "Layers")
}

func blobsInUse(a *wire.Account) (used []blob.Digest) {
	for _, r := range a.Regions() {
		for _, f := range functions(r) {
			for _, v := range f.allVersions() {
				used = append(used, v.Code.Zip)
			}
		}
		for _, versions := range layers(r) {
			for _, v := range versions {
				used = append(used, v.Code.Zip)
			}
		}
	}
	return used
}

func timestamp() *string { return new(time.Now().UTC().Format("2006-01-02T15:04:05.000-0700")) }

func invalidValue(format string, args ...any) error {
	return wire.BadRequest("InvalidParameterValueException", format, args...)
}

func functionNotFound(name string) error {
	return wire.NotFound("ResourceNotFoundException", "Function not found: %s", name)
}

func resourceNotFound() error {
	return wire.NotFound("ResourceNotFoundException", "The resource you requested does not exist.")
}

func conflict(why string) error {
	const format = "The operation cannot be performed at this time. %s"
	return wire.Errorf(http.StatusConflict, "ResourceConflictException", format, why)
}

func checkRevision(given, current *string) error {
	if given == nil || *given == *current {
		return nil
	}
	const message = "The Revision Id provided does not match the latest Revision Id."
	return wire.Errorf(http.StatusPreconditionFailed, "PreconditionFailedException", message)
}
