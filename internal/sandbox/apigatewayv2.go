package sandbox

import (
	v2 "github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/schemas"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"
)

func httpAPIService() service {
	return newService(restJSON,
		on(schemas.GetApi, (*region).getHTTPAPI),
		on(schemas.ReimportApi, (*region).reimportHTTPAPI),
		on(schemas.CreateDeployment, (*region).createHTTPDeployment),
		on(schemas.GetDeployment, (*region).getHTTPDeployment),
		on(schemas.GetStages, (*region).getHTTPStages),
		on(schemas.UpdateStage, (*region).updateHTTPStage),
	)
}

func (r *region) getHTTPAPI(in *v2.GetApiInput) (*v2.GetApiOutput, error) {
	a, err := r.api(in.ApiId, true)
	if err != nil {
		return nil, err
	}
	return &v2.GetApiOutput{ApiId: in.ApiId, Name: &a.Name, ApiEndpoint: new(r.apiEndpoint(*in.ApiId)), ProtocolType: types.ProtocolTypeHttp}, nil
}

func (r *region) reimportHTTPAPI(in *v2.ReimportApiInput) (*v2.GetApiOutput, error) {
	a, err := r.api(in.ApiId, true)
	if err == nil {
		err = a.overwrite(value(in.Body))
	}
	if err != nil {
		return nil, err
	}
	return r.getHTTPAPI(&v2.GetApiInput{ApiId: in.ApiId})
}

func (r *region) createHTTPDeployment(in *v2.CreateDeploymentInput) (*v2.GetDeploymentOutput, error) {
	a, err := r.api(in.ApiId, true)
	if err != nil {
		return nil, err
	}
	if in.StageName != nil && a.Stages[*in.StageName] == nil {
		return nil, invalidIdentifier("stage")
	}
	return r.getHTTPDeployment(&v2.GetDeploymentInput{ApiId: in.ApiId, DeploymentId: new(a.deploy(value(in.StageName)))})
}

func (r *region) getHTTPDeployment(in *v2.GetDeploymentInput) (*v2.GetDeploymentOutput, error) {
	a, err := r.api(in.ApiId, true)
	if _, ok := value(a).Deployments[*in.DeploymentId]; err == nil && !ok {
		err = invalidIdentifier("deployment")
	}
	return &v2.GetDeploymentOutput{DeploymentId: in.DeploymentId, DeploymentStatus: types.DeploymentStatusDeployed}, err
}

func (r *region) getHTTPStages(in *v2.GetStagesInput) (*v2.GetStagesOutput, error) {
	a, err := r.api(in.ApiId, true)
	out := &v2.GetStagesOutput{}
	for _, name := range value(a).Stages.keys() {
		s := a.Stages[name]
		out.Items = append(out.Items, types.Stage{StageName: &name, DeploymentId: optional(s.Deployment), AutoDeploy: &s.AutoDeploy, StageVariables: s.Variables})
	}
	return out, err
}

func (r *region) updateHTTPStage(in *v2.UpdateStageInput) (*v2.UpdateStageOutput, error) {
	a, err := r.api(in.ApiId, true)
	if err != nil {
		return nil, err
	}
	if value(a.Stages[*in.StageName]).AutoDeploy {
		return nil, badRequest("DeploymentId cannot be set on a stage that has AutoDeploy enabled")
	}
	return &v2.UpdateStageOutput{StageName: in.StageName, DeploymentId: in.DeploymentId}, a.moveStage(*in.StageName, value(in.DeploymentId))
}
