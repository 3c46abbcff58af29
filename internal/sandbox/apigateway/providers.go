package apigateway

import (
	"cmp"

	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
)

const httpAPIType = "AWS::ApiGatewayV2::Api"

func applyAPI(c wire.Change) (wire.Resource, error) {
	body, err := s3.Document(c, "Body", "BodyS3Location")
	if err != nil {
		return wire.Resource{}, err
	}
	id := cmp.Or(c.PhysicalID, wire.RandomID(10))
	a := cmp.Or(apis(c.Region)[id], &api{HTTP: c.Type == httpAPIType, Name: c.GeneratedName})
	if body != "" {
		if err := a.overwrite(body); err != nil {
			return wire.Resource{}, err
		}
	}
	a.Name = cmp.Or(c.Text("Name"), a.Name)
	a.BinaryTypes = append(a.BinaryTypes, wire.Decode[[]string](c.Properties.Get("BinaryMediaTypes"))...)
	apis(c.Region)[id] = a
	attributes := wire.Table[string]{"RestApiId": id, "ApiId": id, "ApiEndpoint": endpoint(c.Region, id)}
	return wire.Resource{PhysicalID: id, Attributes: attributes}, nil
}

// parentAPI returns the API of a deployment or a stage. Its id may be a
// placeholder, so it is made when first named.
func parentAPI(c wire.Change) (id string, a *api) {
	id = cmp.Or(c.Text("RestApiId"), c.Text("ApiId"))
	all := apis(c.Region)
	if all[id] == nil {
		all[id] = &api{}
	}
	return id, all[id]
}

// applyDeployment freezes the body once. A later change of the body does not reach it.
func applyDeployment(c wire.Change) (wire.Resource, error) {
	id := c.PhysicalID
	if c.Changes("RestApiId", "ApiId") {
		_, a := parentAPI(c)
		id = a.deploy(c.Text("StageName"))
	}
	return wire.Resource{PhysicalID: id, Attributes: wire.Table[string]{"DeploymentId": id}}, nil
}

func applyStage(c wire.Change) (wire.Resource, error) {
	apiID, a := parentAPI(c)
	name := c.Name("StageName")
	s := a.ensureStage(name)
	s.AutoDeploy = c.Text("AutoDeploy") == "true"
	s.Variables = wire.Decode[map[string]string](cmp.Or(c.Properties.Get("Variables"), c.Properties.Get("StageVariables")))
	res := wire.Resource{PhysicalID: name, Attributes: wire.Table[string]{"ApiId": apiID}}
	if deployment := c.Text("DeploymentId"); deployment != "" {
		return res, a.moveStage(name, deployment)
	}
	if s.AutoDeploy {
		a.deploy(name)
	}
	return res, nil
}

func removeStage(r *wire.Region, res wire.Resource) {
	if a := apis(r)[res.Attributes["ApiId"]]; a != nil {
		delete(a.Stages, res.PhysicalID)
	}
}
