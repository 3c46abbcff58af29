package sandbox

import (
	"cmp"
	"net/http"

	"skiff/template"
)

// An api is a REST or an HTTP API. A stage serves the body that its deployment
// froze, not the newest.
type api struct {
	HTTP        bool
	Name, Body  string
	BinaryTypes []string
	Deployments table[string] // the body, by id
	Stages      table[*stage]
}

type stage struct {
	Deployment string
	AutoDeploy bool
	Variables  map[string]string
}

func invalidIdentifier(kind string) error {
	return refuse(http.StatusNotFound, "NotFoundException", "Invalid %s identifier specified", kind)
}

func badRequest(message string) error {
	return refuse(http.StatusBadRequest, "BadRequestException", "%s", message)
}

func (r *region) api(id *string, isHTTP bool) (*api, error) {
	if a := r.APIs[*id]; a != nil && a.HTTP == isHTTP {
		return a, nil
	}
	return nil, invalidIdentifier("API")
}

func parseOpenAPI(body string) (*template.Node, error) {
	document, err := template.ParseValue("body", []byte(body))
	if err != nil || cmp.Or(document.Get("openapi"), document.Get("swagger")) == nil {
		return nil, badRequest("Invalid OpenAPI input.")
	}
	return document, nil
}

// overwrite imports a body, which also renames the API and replaces its binary
// media types.
func (a *api) overwrite(body string) error {
	document, err := parseOpenAPI(body)
	if err != nil {
		return err
	}
	a.Body, a.Name = body, cmp.Or(document.Get("info", "title").Scalar(), a.Name)
	a.BinaryTypes = *decode[[]string](document.Get("x-amazon-apigateway-binary-media-types"))
	for _, s := range a.Stages {
		if s.AutoDeploy {
			s.Deployment = a.deploy("")
		}
	}
	return nil
}

// deploy makes a deployment, and points the named stage at it, if any.
func (a *api) deploy(stageName string) (id string) {
	id = randomID(6)
	a.Deployments.put(id, a.Body)
	if stageName != "" {
		obtain(&a.Stages, stageName).Deployment = id
	}
	return id
}

func (a *api) moveStage(name, deployment string) error {
	if _, ok := a.Deployments[deployment]; !ok {
		return badRequest("Invalid deployment identifier specified")
	}
	if a.Stages[name] == nil {
		return invalidIdentifier("stage")
	}
	a.Stages[name].Deployment = deployment
	return nil
}

func provideAPI(c change) (string, table[string], error) {
	body, err := c.document("Body", "BodyS3Location")
	id := cmp.Or(c.old.Physical, randomID(10))
	a := cmp.Or(c.APIs[id], &api{HTTP: c.kind == "AWS::ApiGatewayV2::Api", Name: c.generatedName})
	if err == nil && body != "" {
		err = a.overwrite(body)
	}
	if err != nil {
		return "", nil, err
	}
	a.Name = cmp.Or(c.text("Name"), a.Name)
	a.BinaryTypes = append(a.BinaryTypes, *decode[[]string](c.properties.Get("BinaryMediaTypes"))...)
	c.APIs.put(id, a)
	return id, table[string]{"RestApiId": id, "ApiId": id, "ApiEndpoint": c.apiEndpoint(id)}, nil
}

func (r *region) apiEndpoint(id string) string {
	return "https://" + id + ".execute-api." + r.regionName + ".amazonaws.com"
}

// parentAPIID may be a placeholder, so that API is made when first named.
func (c change) parentAPIID() string { return cmp.Or(c.text("RestApiId"), c.text("ApiId")) }

func provideDeployment(c change) (string, table[string], error) {
	id := c.old.Physical
	if c.differs("RestApiId", "ApiId") {
		id = obtain(&c.APIs, c.parentAPIID()).deploy(c.text("StageName"))
	}
	return id, table[string]{"DeploymentId": id}, nil
}

func provideStage(c change) (string, table[string], error) {
	a, name := obtain(&c.APIs, c.parentAPIID()), c.name("StageName")
	s := obtain(&a.Stages, name)
	s.AutoDeploy = c.text("AutoDeploy") == "true"
	s.Variables = *decode[map[string]string](cmp.Or(c.properties.Get("Variables"), c.properties.Get("StageVariables")))
	attributes := table[string]{"ApiId": c.parentAPIID()}
	if id := c.text("DeploymentId"); id != "" {
		return name, attributes, a.moveStage(name, id)
	}
	if s.AutoDeploy {
		a.deploy(name)
	}
	return name, attributes, nil
}
