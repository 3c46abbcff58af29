package sandbox_test

import (
	"fmt"
	"testing"

	rest "github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"
	v2 "github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
)

const (
	oldBody = "{openapi: 3.0.1, paths: {/old: {}}}"
	newBody = "{openapi: 3.0.1, info: {title: renamed}, paths: {/new: {}}}"
)

func TestRESTAPI(t *testing.T) {
	f := open(t, "")
	f.put("api", []byte(oldBody))
	f.create(`
Transform: AWS::Serverless-2016-10-31
Resources:
  Api: {Type: AWS::Serverless::Api, Properties: {StageName: dev, OpenApiVersion: 3.0.1, DefinitionUri: s3://b/api}}`)
	ctx := t.Context()
	client := rest.NewFromConfig(f.config)
	id := new(f.Physical("app", "Api"))
	dev := new("dev")

	merged := must(client.PutRestApi(ctx, &rest.PutRestApiInput{RestApiId: id, Body: []byte(newBody)}))
	equal(f, *merged.Name, "renamed")
	must(client.CreateDeployment(ctx, &rest.CreateDeploymentInput{RestApiId: id, StageName: dev}))
	f.contains(f.Served(*id, "dev"), `{"/new":{},"/old":{}}`)

	must(client.PutRestApi(ctx, &rest.PutRestApiInput{RestApiId: id, Body: []byte(newBody), Mode: "overwrite"}))
	deployment := must(client.CreateDeployment(ctx, &rest.CreateDeploymentInput{RestApiId: id})).Id
	f.contains(f.Served(*id, "dev"), "/old")

	stage := must(client.GetStages(ctx, &rest.GetStagesInput{RestApiId: id})).Item[0]
	removeOld := &rest.DeleteDeploymentInput{RestApiId: id, DeploymentId: stage.DeploymentId}
	f.contains(refusal(client.DeleteDeployment(ctx, removeOld)), "Active stages")
	patch := []types.PatchOperation{{Op: "replace", Path: new("/deploymentId"), Value: deployment}}
	must(client.UpdateStage(ctx, &rest.UpdateStageInput{RestApiId: id, StageName: dev, PatchOperations: patch}))
	must(client.FlushStageAuthorizersCache(ctx, &rest.FlushStageAuthorizersCacheInput{RestApiId: id, StageName: dev}))
	must(client.DeleteDeployment(ctx, removeOld))
	equal(f, f.Served(*id, "dev"), newBody)
}

func TestHTTPAPI(t *testing.T) {
	f := open(t, "")
	f.put("api", []byte(oldBody))
	f.create(`
Transform: AWS::Serverless-2016-10-31
Resources:
  Api: {Type: AWS::Serverless::HttpApi, Properties: {DefinitionUri: s3://b/api}}
  Manual: {Type: AWS::ApiGatewayV2::Stage, Properties: {ApiId: !Ref Api, StageName: manual}}`)
	ctx := t.Context()
	client := v2.NewFromConfig(f.config)
	id := new(f.Physical("app", "Api"))

	f.contains(refusal(client.ReimportApi(ctx, &v2.ReimportApiInput{ApiId: id, Body: new("{}")})), "BadRequestException")
	must(client.ReimportApi(ctx, &v2.ReimportApiInput{ApiId: id, Body: new(newBody)}))
	equal(f, f.Served(*id, "$default"), newBody)
	equal(f, f.Served(*id, "manual"), "")
	equal(f, *must(client.GetStages(ctx, &v2.GetStagesInput{ApiId: id})).Items[0].AutoDeploy, true)

	deployment := must(client.CreateDeployment(ctx, &v2.CreateDeploymentInput{ApiId: id})).DeploymentId
	must(client.UpdateStage(ctx, &v2.UpdateStageInput{ApiId: id, StageName: new("manual"), DeploymentId: deployment}))
	equal(f, f.Served(*id, "manual"), newBody)
}

func TestInlineBodyDoesNotReachAHandWrittenDeployment(t *testing.T) {
	const format = `
Resources:
  Api: {Type: AWS::ApiGateway::RestApi, Properties: {Body: %s}}
  Deployment: {Type: AWS::ApiGateway::Deployment, Properties: {RestApiId: !Ref Api, StageName: dev}}`
	f := open(t, "")
	f.create(fmt.Sprintf(format, oldBody))
	f.update(fmt.Sprintf(format, newBody), "UPDATE_COMPLETE")
	id := f.Physical("app", "Api")
	f.contains(f.Served(id, "dev"), "/old")
	in := &rest.CreateDeploymentInput{RestApiId: &id, StageName: new("dev")}
	must(rest.NewFromConfig(f.config).CreateDeployment(t.Context(), in))
	f.contains(f.Served(id, "dev"), "/new")
}
