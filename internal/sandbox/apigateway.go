package sandbox

import (
	"slices"

	rest "github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/schemas"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"
)

func restAPIService() service {
	return newService(restJSON,
		on(schemas.GetRestApi, (*region).getRestAPI),
		on(schemas.PutRestApi, (*region).putRestAPI),
		on(schemas.CreateDeployment, (*region).createRestDeployment),
		on(schemas.DeleteDeployment, (*region).deleteRestDeployment),
		on(schemas.GetStages, (*region).getRestStages),
		on(schemas.UpdateStage, (*region).updateRestStage),
		on(schemas.FlushStageCache, (*region).flushStage),
		on(schemas.FlushStageAuthorizersCache, (*region).flushStage),
	)
}

func (r *region) getRestAPI(in *rest.GetRestApiInput) (*rest.GetRestApiOutput, error) {
	a, err := r.api(in.RestApiId, false)
	if err != nil {
		return nil, err
	}
	return &rest.GetRestApiOutput{Id: in.RestApiId, Name: &a.Name, BinaryMediaTypes: a.BinaryTypes}, nil
}

func (r *region) putRestAPI(in *rest.PutRestApiInput) (*rest.GetRestApiOutput, error) {
	a, err := r.api(in.RestApiId, false)
	if err != nil {
		return nil, err
	}
	body := string(in.Body)
	if merged, err := parseOpenAPI(body); err == nil && in.Mode != types.PutModeOverwrite {
		old, _ := parseOpenAPI(a.Body) // there may be none
		for _, path := range old.Get("paths").Entries() {
			if merged.Get("paths", path.Key) == nil {
				merged = merged.With(path.Value, "paths", path.Key)
			}
		}
		body = merged.String()
	}
	if err := a.overwrite(body); err != nil {
		return nil, err
	}
	return r.getRestAPI(&rest.GetRestApiInput{RestApiId: in.RestApiId})
}

func (r *region) createRestDeployment(in *rest.CreateDeploymentInput) (*rest.CreateDeploymentOutput, error) {
	a, err := r.api(in.RestApiId, false)
	if err != nil {
		return nil, err
	}
	return &rest.CreateDeploymentOutput{Id: new(a.deploy(value(in.StageName))), Description: in.Description}, nil
}

func (r *region) deleteRestDeployment(in *rest.DeleteDeploymentInput) (*nothing, error) {
	a, err := r.api(in.RestApiId, false)
	if err != nil {
		return nil, err
	}
	if _, ok := a.Deployments[*in.DeploymentId]; !ok {
		return nil, invalidIdentifier("deployment")
	}
	if slices.ContainsFunc(a.Stages.keys(), func(name string) bool { return a.Stages[name].Deployment == *in.DeploymentId }) {
		return nil, badRequest("Active stages pointing to this deployment must be moved or deleted")
	}
	delete(a.Deployments, *in.DeploymentId)
	return nil, nil
}

func (r *region) getRestStages(in *rest.GetStagesInput) (*rest.GetStagesOutput, error) {
	a, err := r.api(in.RestApiId, false)
	out := &rest.GetStagesOutput{}
	for _, name := range value(a).Stages.keys() {
		s := a.Stages[name]
		out.Item = append(out.Item, types.Stage{StageName: &name, DeploymentId: &s.Deployment, Variables: s.Variables})
	}
	return out, err
}

func (r *region) updateRestStage(in *rest.UpdateStageInput) (*rest.UpdateStageOutput, error) {
	a, err := r.api(in.RestApiId, false)
	if err != nil {
		return nil, err
	}
	if len(in.PatchOperations) != 1 || value(in.PatchOperations[0].Path) != "/deploymentId" {
		return nil, unsupported("patching anything but a stage's /deploymentId")
	}
	deployment := in.PatchOperations[0].Value
	return &rest.UpdateStageOutput{StageName: in.StageName, DeploymentId: deployment}, a.moveStage(*in.StageName, value(deployment))
}

func (r *region) flushStage(in *rest.FlushStageCacheInput) (*nothing, error) {
	a, err := r.api(in.RestApiId, false)
	if err == nil && a.Stages[*in.StageName] == nil {
		err = invalidIdentifier("stage")
	}
	return nil, err
}
