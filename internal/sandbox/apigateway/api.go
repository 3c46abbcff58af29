// Package apigateway is the sandbox's API Gateway, for REST and HTTP APIs. It
// keeps bodies, deployments and stages, and serves no route.
package apigateway

import (
	"cmp"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// An api is a REST or an HTTP API. A stage serves the body that its deployment
// froze, not the newest.
type api struct {
	HTTP        bool
	Name        string
	Body        string
	BinaryTypes []string
	Deployments wire.Table[string] // the body, by id
	Stages      wire.Table[*stage]
}

type stage struct {
	Deployment string
	AutoDeploy bool
	Variables  map[string]string
}

func apis(r *wire.Region) wire.Table[*api] { return wire.RegionalTable[*api](r, "APIs") }

// Served returns the body that a stage serves, in any region, or "".
func Served(account *wire.Account, apiID, stageName string) string {
	for _, r := range account.Regions() {
		if a := apis(r)[apiID]; a != nil {
			return a.Deployments[wire.Value(a.Stages[stageName]).Deployment]
		}
	}
	return ""
}

func notFound(kind string) error {
	return wire.NotFound("NotFoundException", "Invalid %s identifier specified", kind)
}

func badRequest(message string) error { return wire.BadRequest("BadRequestException", "%s", message) }

func endpoint(r *wire.Region, id string) string {
	return "https://" + id + ".execute-api." + r.Name + ".amazonaws.com"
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
	a.Body = body
	a.Name = cmp.Or(document.Get("info", "title").Scalar(), a.Name)
	a.BinaryTypes = wire.Decode[[]string](document.Get("x-amazon-apigateway-binary-media-types"))
	for name, s := range a.Stages {
		if s.AutoDeploy {
			a.deploy(name)
		}
	}
	return nil
}

// deploy makes a deployment, and points the named stage at it, if any.
func (a *api) deploy(stageName string) (id string) {
	id = wire.RandomID(6)
	a.Deployments.Put(id, a.Body)
	if stageName != "" {
		a.ensureStage(stageName).Deployment = id
	}
	return id
}

func (a *api) hasDeployment(id string) bool {
	_, ok := a.Deployments[id]
	return ok
}

func (a *api) ensureStage(name string) *stage {
	if a.Stages[name] == nil {
		a.Stages.Put(name, &stage{})
	}
	return a.Stages[name]
}

func (a *api) moveStage(name, deployment string) error {
	if !a.hasDeployment(deployment) {
		return badRequest("Invalid deployment identifier specified")
	}
	if a.Stages[name] == nil {
		return notFound("stage")
	}
	a.Stages[name].Deployment = deployment
	return nil
}
