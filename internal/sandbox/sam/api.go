package sam

import (
	"cmp"
	"strings"
	"unicode"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// withImplicitAPIs adds the APIs for the events that name none.
func withImplicitAPIs(t *template.Template) *template.Template {
	t = withImplicitAPI(t, "Api", "RestApiId", "ServerlessRestApi", object{"StageName": text("Prod")})
	return withImplicitAPI(t, "HttpApi", "ApiId", "ServerlessHttpApi", object{})
}

func withImplicitAPI(t *template.Template, kind, idProperty, id string, properties object) *template.Template {
	var body *template.Node
	for _, res := range t.Resources() {
		for _, f := range res.Properties.Get("Events").Entries() {
			event := f.Value.Get("Properties")
			if f.Value.Get("Type").Scalar() != kind || event.Get(idProperty) != nil {
				continue
			}
			path := cmp.Or(event.Get("Path").Scalar(), "$default")
			method := cmp.Or(event.Get("Method").Scalar(), "any")
			body = body.With(text(res.ID), "paths", path, strings.ToLower(method), "operationId")
		}
	}
	if _, declared := t.Resource(id); body == nil || declared {
		return t
	}
	properties["DefinitionBody"] = body.With(text("3.0.1"), "openapi")
	return t.With(object{"Type": text(typePrefix + kind), "Properties": properties.node()}.node(), "Resources", id)
}

// api adds the API itself, and returns its properties.
func (t *transform) api(res template.Resource, resourceType string) (*template.Node, error) {
	location, err := t.location(res, "DefinitionUri", "")
	if err != nil {
		return nil, err
	}
	properties := pick(res, "Name BinaryMediaTypes")
	properties["Body"] = res.Properties.Get("DefinitionBody")
	properties["BodyS3Location"] = location
	node := properties.node()
	t.add(res, res.ID, resourceType, node)
	return node, nil
}

func (t *transform) restAPI(res template.Resource) error {
	api, err := t.api(res, "AWS::ApiGateway::RestApi")
	if err != nil {
		return err
	}
	deployment := object{"RestApiId": ref(res.ID)}
	if res.Properties.Get("OpenApiVersion") == nil {
		deployment["StageName"] = text("Stage")
	}
	deploymentID := t.name(res, "Deployment", res.ID+"Deployment"+wire.Fingerprint(t.resolve(api)))
	t.add(res, deploymentID, "AWS::ApiGateway::Deployment", deployment.node())
	stage := pick(res, "StageName Variables")
	stage["RestApiId"] = ref(res.ID)
	stage["DeploymentId"] = ref(deploymentID)
	t.add(res, t.nameStage(res, stage["StageName"]), "AWS::ApiGateway::Stage", stage.node())
	return nil
}

func (t *transform) httpAPI(res template.Resource) error {
	if _, err := t.api(res, "AWS::ApiGatewayV2::Api"); err != nil {
		return err
	}
	stage := pick(res, "StageVariables")
	stage["ApiId"] = ref(res.ID)
	stage["StageName"] = cmp.Or(res.Properties.Get("StageName"), text("$default"))
	stage["AutoDeploy"] = text("true")
	t.add(res, t.nameStage(res, stage["StageName"]), "AWS::ApiGatewayV2::Stage", stage.node())
	return nil
}

func (t *transform) nameStage(res template.Resource, name *template.Node) string {
	isSymbol := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	id := res.ID + name.Scalar() + "Stage"
	switch {
	case name.Scalar() == "$default":
		id = res.ID + "ApiGatewayDefaultStage"
	case strings.ContainsFunc(name.Scalar(), isSymbol):
		id = res.ID + "Stage" + wire.Fingerprint(name)
	}
	return t.name(res, "Stage", id)
}
