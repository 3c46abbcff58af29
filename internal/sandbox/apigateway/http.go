package apigateway

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/schemas"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"

	"skiff/internal/sandbox/wire"
)

// HTTPService returns the routes and providers of HTTP APIs.
func HTTPService() wire.Service {
	return wire.Service{
		Name:     "apigatewayv2",
		Protocol: wire.RESTJSON,
		Router: wire.Operations{
			wire.On(schemas.GetApi, getHTTPAPI),
			wire.On(schemas.ReimportApi, reimportHTTPAPI),
			wire.On(schemas.CreateDeployment, createHTTPDeployment),
			wire.On(schemas.GetDeployment, getHTTPDeployment),
			wire.On(schemas.GetStages, getHTTPStages),
			wire.On(schemas.UpdateStage, updateHTTPStage),
		},
		Providers: map[string]wire.Provider{
			httpAPIType:                     {Apply: applyAPI, Delete: wire.DeleteFrom(apis)},
			"AWS::ApiGatewayV2::Deployment": {Apply: applyDeployment},
			"AWS::ApiGatewayV2::Stage":      {Apply: applyStage, Delete: removeStage},
		},
	}
}

func findHTTP(r *wire.Region, id *string) (*api, error) {
	if a := apis(r)[*id]; a != nil && a.HTTP {
		return a, nil
	}
	return nil, notFound("API")
}

func getHTTPAPI(r *wire.Region, in *sdk.GetApiInput) (*sdk.GetApiOutput, error) {
	a, err := findHTTP(r, in.ApiId)
	if err != nil {
		return nil, err
	}
	return &sdk.GetApiOutput{
		ApiId:        in.ApiId,
		Name:         &a.Name,
		ApiEndpoint:  new(endpoint(r, *in.ApiId)),
		ProtocolType: types.ProtocolTypeHttp,
	}, nil
}

func reimportHTTPAPI(r *wire.Region, in *sdk.ReimportApiInput) (*sdk.GetApiOutput, error) {
	a, err := findHTTP(r, in.ApiId)
	if err != nil {
		return nil, err
	}
	if err := a.overwrite(wire.Value(in.Body)); err != nil {
		return nil, err
	}
	return getHTTPAPI(r, &sdk.GetApiInput{ApiId: in.ApiId})
}

func createHTTPDeployment(r *wire.Region, in *sdk.CreateDeploymentInput) (*sdk.GetDeploymentOutput, error) {
	a, err := findHTTP(r, in.ApiId)
	if err != nil {
		return nil, err
	}
	if in.StageName != nil && a.Stages[*in.StageName] == nil {
		return nil, notFound("stage")
	}
	id := a.deploy(wire.Value(in.StageName))
	return getHTTPDeployment(r, &sdk.GetDeploymentInput{ApiId: in.ApiId, DeploymentId: &id})
}

func getHTTPDeployment(r *wire.Region, in *sdk.GetDeploymentInput) (*sdk.GetDeploymentOutput, error) {
	a, err := findHTTP(r, in.ApiId)
	if err != nil {
		return nil, err
	}
	if !a.hasDeployment(*in.DeploymentId) {
		return nil, notFound("deployment")
	}
	return &sdk.GetDeploymentOutput{DeploymentId: in.DeploymentId, DeploymentStatus: types.DeploymentStatusDeployed}, nil
}

func getHTTPStages(r *wire.Region, in *sdk.GetStagesInput) (*sdk.GetStagesOutput, error) {
	a, err := findHTTP(r, in.ApiId)
	if err != nil {
		return nil, err
	}
	out := &sdk.GetStagesOutput{}
	for _, name := range a.Stages.Keys() {
		s := a.Stages[name]
		out.Items = append(out.Items, types.Stage{
			StageName:      &name,
			DeploymentId:   wire.Optional(s.Deployment),
			AutoDeploy:     &s.AutoDeploy,
			StageVariables: s.Variables,
		})
	}
	return out, nil
}

func updateHTTPStage(r *wire.Region, in *sdk.UpdateStageInput) (*sdk.UpdateStageOutput, error) {
	a, err := findHTTP(r, in.ApiId)
	if err != nil {
		return nil, err
	}
	if wire.Value(a.Stages[*in.StageName]).AutoDeploy {
		return nil, badRequest("DeploymentId cannot be set on a stage that has AutoDeploy enabled")
	}
	if err := a.moveStage(*in.StageName, wire.Value(in.DeploymentId)); err != nil {
		return nil, err
	}
	return &sdk.UpdateStageOutput{StageName: in.StageName, DeploymentId: in.DeploymentId}, nil
}
