package sandbox

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"skiff/template"
)

// A samTransform turns serverless resources into plain ones, with the logical
// ids that SAM gives them. It makes only those that hold or serve code.
type samTransform struct {
	*processed
	resources []template.Field
}

func (p *processed) transformSAM() error {
	t := &samTransform{processed: p}
	t.addImplicitAPI("Api", "RestApiId", "ServerlessRestApi", object{"StageName": text("Prod")})
	t.addImplicitAPI("HttpApi", "ApiId", "ServerlessHttpApi", object{})
	p.prefixes = append(p.prefixes, "Serverless")
	var wanted []template.Resource
	for _, res := range p.template.Resources() {
		kind, serverless := strings.CutPrefix(res.Type, "AWS::Serverless::")
		if !serverless {
			t.resources = append(t.resources, template.Field{Key: res.ID, Value: res.Node})
		} else if holds, err := p.earlyScope().Holds(res.Condition); err != nil {
			return err
		} else if holds {
			wanted, p.prefixes = append(wanted, res), append(p.prefixes, res.ID)
			if kind == "LayerVersion" { // first, since a function's version may depend on it
				p.renamed.put(res.ID, res.ID+fingerprint(p.early(res.Properties)))
			}
		}
	}
	for _, res := range wanted {
		if err := t.expand(res); err != nil {
			return fmt.Errorf("resource with id [%s] is invalid: %w", res.ID, err)
		}
	}
	p.template = p.template.With(template.NewMap(t.resources...), "Resources").With(nil, "Globals").With(nil, "Transform")
	return nil
}

// addImplicitAPI adds the API for the events that name none.
func (t *samTransform) addImplicitAPI(kind, idProperty, id string, properties object) {
	var body *template.Node
	for _, res := range t.template.Resources() {
		for _, f := range res.Properties.Get("Events").Entries() {
			if event := f.Value.Get("Properties"); f.Value.Get("Type").Scalar() == kind && event.Get(idProperty) == nil {
				path, method := cmp.Or(event.Get("Path").Scalar(), "$default"), cmp.Or(event.Get("Method").Scalar(), "any")
				body = body.With(text(res.ID), "paths", path, strings.ToLower(method), "operationId")
			}
		}
	}
	if _, declared := t.template.Resource(id); body != nil && !declared {
		properties["DefinitionBody"] = body.With(text("3.0.1"), "openapi")
		t.template = t.template.With(object{"Type": text("AWS::Serverless::" + kind), "Properties": properties.node()}.node(), "Resources", id)
	}
}

// add makes a resource for source, whose DependsOn and policies it has.
func (t *samTransform) add(source template.Resource, id, kind string, properties *template.Node) {
	node := source.Node.With(text(kind), "Type").With(properties, "Properties")
	if kind == "AWS::Lambda::Version" || kind == "AWS::Lambda::LayerVersion" && !strings.EqualFold(t.early(source.Properties.Get("RetentionPolicy")).Scalar(), "Delete") {
		node = node.With(text("Retain"), "DeletionPolicy")
	}
	t.resources = append(t.resources, template.Field{Key: id, Value: node})
}

// pick returns the named properties of a resource.
func pick(res template.Resource, names string) object {
	picked := object{}
	for name := range strings.FieldsSeq(names) {
		picked[name] = res.Properties.Get(name)
	}
	return picked
}

func getAtt(id, attribute string) *template.Node {
	return object{"Fn::GetAtt": textList(id, attribute)}.node()
}

// location turns a property such as CodeUri into a bucket and key, whose names
// begin with prefix.
func (t *samTransform) location(res template.Resource, property, prefix string) (*template.Node, error) {
	n := res.Properties.Get(property)
	if n == nil {
		return nil, nil
	}
	if n.Get("Bucket") != nil {
		return object{prefix + "Bucket": n.Get("Bucket"), prefix + "Key": n.Get("Key")}.node(), nil
	}
	uri := t.early(n).Scalar()
	if !strings.HasPrefix(uri, "s3://") {
		return nil, fmt.Errorf("'%s' is not a valid S3 Uri of the form 's3://bucket/key'", property)
	}
	bucket, key := splitS3URL(uri)
	return object{prefix + "Bucket": text(bucket), prefix + "Key": text(key)}.node(), nil
}

func (t *samTransform) expand(res template.Resource) (err error) {
	switch strings.TrimPrefix(res.Type, "AWS::Serverless::") {
	case "Function":
		return t.function(res)
	case "Api":
		return t.restAPI(res)
	case "HttpApi":
		return t.httpAPI(res)
	case "StateMachine":
		return t.stateMachine(res)
	case "LayerVersion":
		layer := pick(res, "Description CompatibleRuntimes CompatibleArchitectures LicenseInfo")
		layer["LayerName"] = cmp.Or(res.Properties.Get("LayerName"), text(res.ID))
		layer["Content"], err = t.location(res, "ContentUri", "S3")
		t.add(res, t.renamed[res.ID], "AWS::Lambda::LayerVersion", layer.node())
	case "Application":
		nested, location := pick(res, "Parameters"), res.Properties.Get("Location")
		if nested["Application"] = location.Get("ApplicationId"); nested["Application"] == nil {
			nested["TemplateURL"] = location
		}
		t.add(res, res.ID, stackType, nested.node())
	case "SimpleTable":
		t.add(res, res.ID, "AWS::DynamoDB::Table", pick(res, "TableName").node())
	case "GraphQLApi":
		t.add(res, res.ID, "AWS::AppSync::GraphQLApi", pick(res, "Name").node())
	}
	return err
}

// role returns the ARN of a resource's role, which it makes if none is given.
func (t *samTransform) role(res template.Resource) *template.Node {
	if given := res.Properties.Get("Role"); given != nil {
		return given
	}
	t.add(res, res.ID+"Role", "AWS::IAM::Role", nil)
	return getAtt(res.ID+"Role", "Arn")
}

func (t *samTransform) function(res template.Resource) (err error) {
	get := res.Properties.Get
	f := pick(res, `FunctionName Description Handler Runtime MemorySize Timeout Environment Layers Architectures PackageType
		ImageConfig EphemeralStorage LoggingConfig SnapStart VpcConfig KmsKeyArn Tags`)
	switch {
	case get("InlineCode") != nil:
		f["Code"] = object{"ZipFile": get("InlineCode")}.node()
	case get("PackageType").Scalar() == "Image":
		f["Code"] = object{"ImageUri": get("ImageUri")}.node()
	default:
		f["Code"], err = t.location(res, "CodeUri", "S3")
	}
	if tracing := get("Tracing"); tracing != nil {
		f["TracingConfig"] = object{"Mode": tracing}.node()
	}
	f["Role"] = t.role(res)
	t.add(res, res.ID, "AWS::Lambda::Function", f.node())
	if get("FunctionUrlConfig") != nil {
		t.add(res, res.ID+"Url", "AWS::Lambda::Url", nil)
	}
	alias := t.early(get("AutoPublishAlias")).Scalar()
	if alias == "" {
		return err
	}
	hashed := []*template.Node{t.early(f["Code"]), f["Environment"], f["MemorySize"], f["SnapStart"], t.early(get("AutoPublishCodeSha256"))}
	if get("AutoPublishAliasAllProperties").Scalar() == "true" {
		hashed = append(hashed, t.early(f.node().With(nil, "Tags")))
	}
	version := t.renamed.put(res.ID+".Version", res.ID+"Version"+fingerprint(hashed...))
	t.add(res, version, "AWS::Lambda::Version", object{"FunctionName": ref(res.ID)}.node())
	t.add(res, t.aliasID(res, alias), "AWS::Lambda::Alias",
		object{"Name": text(alias), "FunctionName": ref(res.ID), "FunctionVersion": getAtt(version, "Version")}.node())
	return err
}

func (t *samTransform) aliasID(res template.Resource, alias string) string {
	return t.renamed.put(res.ID+".Alias", res.ID+"Alias"+strings.NewReplacer("-", "D", "_", "U").Replace(alias))
}

func (t *samTransform) stateMachine(res template.Resource) (err error) {
	m := pick(res, "Definition DefinitionSubstitutions Logging Tracing Tags")
	m["StateMachineName"], m["StateMachineType"], m["RoleArn"] = res.Properties.Get("Name"), res.Properties.Get("Type"), t.role(res)
	m["DefinitionS3Location"], err = t.location(res, "DefinitionUri", "")
	t.add(res, res.ID, "AWS::StepFunctions::StateMachine", m.node())
	if alias := t.early(res.Properties.Get("AutoPublishAlias")).Scalar(); alias != "" {
		t.add(res, t.renamed.put(res.ID+".Version", res.ID+"Version"), "AWS::StepFunctions::StateMachineVersion", nil)
		t.add(res, t.aliasID(res, alias), "AWS::StepFunctions::StateMachineAlias", nil)
	}
	return err
}

// api adds the API itself, and returns its properties.
func (t *samTransform) api(res template.Resource, kind string) (_ *template.Node, err error) {
	a := pick(res, "Name BinaryMediaTypes")
	a["Body"] = res.Properties.Get("DefinitionBody")
	a["BodyS3Location"], err = t.location(res, "DefinitionUri", "")
	t.add(res, res.ID, kind, a.node())
	return a.node(), err
}

func (t *samTransform) stageID(res template.Resource, name *template.Node) string {
	id := res.ID + name.Scalar() + "Stage"
	if name.Scalar() == "$default" {
		id = res.ID + "ApiGatewayDefaultStage"
	} else if strings.ContainsFunc(name.Scalar(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		id = res.ID + "Stage" + fingerprint(name)
	}
	return t.renamed.put(res.ID+".Stage", id)
}

func (t *samTransform) restAPI(res template.Resource) error {
	properties, err := t.api(res, "AWS::ApiGateway::RestApi")
	deployment := object{"RestApiId": ref(res.ID)}
	if res.Properties.Get("OpenApiVersion") == nil {
		deployment["StageName"] = text("Stage")
	}
	id := t.renamed.put(res.ID+".Deployment", res.ID+"Deployment"+fingerprint(t.early(properties)))
	t.add(res, id, "AWS::ApiGateway::Deployment", deployment.node())
	s := pick(res, "StageName Variables")
	s["RestApiId"], s["DeploymentId"] = ref(res.ID), ref(id)
	t.add(res, t.stageID(res, s["StageName"]), "AWS::ApiGateway::Stage", s.node())
	return err
}

func (t *samTransform) httpAPI(res template.Resource) error {
	_, err := t.api(res, "AWS::ApiGatewayV2::Api")
	s := pick(res, "StageVariables")
	s["ApiId"], s["StageName"], s["AutoDeploy"] = ref(res.ID), cmp.Or(res.Properties.Get("StageName"), text("$default")), text("true")
	t.add(res, t.stageID(res, s["StageName"]), "AWS::ApiGatewayV2::Stage", s.node())
	return err
}
