package apigateway

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/schemas"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"skiff/internal/sandbox/wire"
)

// RESTService returns the routes and providers of REST APIs.
func RESTService() wire.Service {
	return wire.Service{
		Name:     "apigateway",
		Protocol: wire.RESTJSON,
		Router: wire.Operations{
			wire.On(schemas.GetRestApi, getRESTAPI),
			wire.On(schemas.PutRestApi, putRESTAPI),
			wire.On(schemas.CreateDeployment, createRESTDeployment),
			wire.On(schemas.DeleteDeployment, deleteRESTDeployment),
			wire.On(schemas.GetStages, getRESTStages),
			wire.On(schemas.UpdateStage, updateRESTStage),
			wire.On(schemas.FlushStageCache, flushStage),
			wire.On(schemas.FlushStageAuthorizersCache, flushStage),
		},
		Providers: map[string]wire.Provider{
			"AWS::ApiGateway::RestApi":    {Apply: applyAPI, Delete: wire.DeleteFrom(apis)},
			"AWS::ApiGateway::Deployment": {Apply: applyDeployment},
			"AWS::ApiGateway::Stage":      {Apply: applyStage, Delete: removeStage},
		},
	}
}

func findREST(r *wire.Region, id *string) (*api, error) {
	if a := apis(r)[*id]; a != nil && !a.HTTP {
		return a, nil
	}
	return nil, notFound("API")
}

func getRESTAPI(r *wire.Region, in *sdk.GetRestApiInput) (*sdk.GetRestApiOutput, error) {
	a, err := findREST(r, in.RestApiId)
	if err != nil {
		return nil, err
	}
	return &sdk.GetRestApiOutput{Id: in.RestApiId, Name: &a.Name, BinaryMediaTypes: a.BinaryTypes}, nil
}

func putRESTAPI(r *wire.Region, in *sdk.PutRestApiInput) (*sdk.GetRestApiOutput, error) {
	a, err := findREST(r, in.RestApiId)
	if err != nil {
		return nil, err
	}
	body := string(in.Body)
	if in.Mode != types.PutModeOverwrite {
		body, err = mergePaths(a.Body, body)
		if err != nil {
			return nil, err
		}
	}
	if err := a.overwrite(body); err != nil {
		return nil, err
	}
	return getRESTAPI(r, &sdk.GetRestApiInput{RestApiId: in.RestApiId})
}

// mergePaths returns the new body, with the paths that only the old one has.
func mergePaths(oldBody, newBody string) (string, error) {
	merged, err := parseOpenAPI(newBody)
	if err != nil {
		return "", err
	}
	old, _ := parseOpenAPI(oldBody) // there may be none
	for _, path := range old.Get("paths").Entries() {
		if merged.Get("paths", path.Key) == nil {
			merged = merged.With(path.Value, "paths", path.Key)
		}
	}
	return merged.String(), nil
}

func createRESTDeployment(r *wire.Region, in *sdk.CreateDeploymentInput) (*sdk.CreateDeploymentOutput, error) {
	a, err := findREST(r, in.RestApiId)
	if err != nil {
		return nil, err
	}
	id := a.deploy(wire.Value(in.StageName))
	return &sdk.CreateDeploymentOutput{Id: &id, Description: in.Description}, nil
}

func deleteRESTDeployment(r *wire.Region, in *sdk.DeleteDeploymentInput) (*wire.Empty, error) {
	a, err := findREST(r, in.RestApiId)
	if err != nil {
		return nil, err
	}
	if !a.hasDeployment(*in.DeploymentId) {
		return nil, notFound("deployment")
	}
	for _, s := range a.Stages {
		if s.Deployment == *in.DeploymentId {
			return nil, badRequest("Active stages pointing to this deployment must be moved or deleted")
		}
	}
	delete(a.Deployments, *in.DeploymentId)
	return nil, nil
}

func getRESTStages(r *wire.Region, in *sdk.GetStagesInput) (*sdk.GetStagesOutput, error) {
	a, err := findREST(r, in.RestApiId)
	if err != nil {
		return nil, err
	}
	out := &sdk.GetStagesOutput{}
	for _, name := range a.Stages.Keys() {
		s := a.Stages[name]
		out.Item = append(out.Item, types.Stage{StageName: &name, DeploymentId: &s.Deployment, Variables: s.Variables})
	}
	return out, nil
}

func updateRESTStage(r *wire.Region, in *sdk.UpdateStageInput) (*sdk.UpdateStageOutput, error) {
	a, err := findREST(r, in.RestApiId)
	if err != nil {
		return nil, err
	}
	if len(in.PatchOperations) != 1 || wire.Value(in.PatchOperations[0].Path) != "/deploymentId" {
		return nil, wire.Unsupported("patching anything but a stage's /deploymentId")
	}
	deployment := in.PatchOperations[0].Value
	if err := a.moveStage(*in.StageName, wire.Value(deployment)); err != nil {
		return nil, err
	}
	return &sdk.UpdateStageOutput{StageName: in.StageName, DeploymentId: deployment}, nil
}

func flushStage(r *wire.Region, in *sdk.FlushStageCacheInput) (*wire.Empty, error) {
	a, err := findREST(r, in.RestApiId)
	if err != nil {
		return nil, err
	}
	if a.Stages[*in.StageName] == nil {
		return nil, notFound("stage")
	}
	return nil, nil
}
