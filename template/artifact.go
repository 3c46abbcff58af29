package template

import (
	"slices"
	"strconv"
	"strings"
)

// A Content says what an artifact holds, and so how it is packaged.
type Content uint8

// The contents of artifacts. The first four are code, which a sync can push.
const (
	FunctionCode   Content = iota // built and zipped
	LayerCode                     // built and zipped
	Image                         // built and pushed to ECR
	Definition                    // of an API or state machine, uploaded as it is
	File                          // uploaded as it is; a folder is zipped
	NestedTemplate                // packaged in turn
)

// A Form is the shape that a property takes once its artifact is uploaded.
type Form uint8

// The forms of packaged properties.
const (
	URI         Form = iota // s3://bucket/key, or an image's URI
	BucketKey               // {Bucket, Key}
	S3BucketKey             // {S3Bucket, S3Key}
	URL                     // https://...
)

// An Artifact is a property that may name a local file or folder.
type Artifact struct {
	Resource Resource // zero if the property is outside every resource
	Path     []string // of the property, from the template's root
	Value    *Node    // as written, or from Globals, or "." where that is the default
	Content  Content
	Form     Form
}

type artifactRow struct {
	resourceType, property string
	content                Content
	form                   Form
	defaultsToDir          bool
}

// artifactRows is the one table of properties that hold artifacts. A * stands for any key.
var artifactRows = []artifactRow{
	{"AWS::Serverless::Function", "CodeUri", FunctionCode, URI, true},
	{"AWS::Serverless::Function", "ImageUri", Image, URI, false},
	{"AWS::Lambda::Function", "Code", FunctionCode, S3BucketKey, true},
	{"AWS::Lambda::Function", "Code.ImageUri", Image, URI, false},
	{"AWS::Serverless::LayerVersion", "ContentUri", LayerCode, URI, true},
	{"AWS::Lambda::LayerVersion", "Content", LayerCode, S3BucketKey, true},
	{"AWS::Serverless::Api", "DefinitionUri", Definition, URI, false},
	{"AWS::Serverless::HttpApi", "DefinitionUri", Definition, URI, false},
	{"AWS::Serverless::StateMachine", "DefinitionUri", Definition, BucketKey, false},
	{"AWS::StepFunctions::StateMachine", "DefinitionS3Location", Definition, BucketKey, false},
	{"AWS::ApiGateway::RestApi", "BodyS3Location", Definition, BucketKey, false},
	{"AWS::ApiGatewayV2::Api", "BodyS3Location", Definition, BucketKey, false},
	{"AWS::Serverless::GraphQLApi", "SchemaUri", File, URI, false},
	{"AWS::Serverless::GraphQLApi", "Functions.*.CodeUri", File, URI, false},
	{"AWS::Serverless::GraphQLApi", "Resolvers.*.*.CodeUri", File, URI, false},
	{"AWS::AppSync::GraphQLSchema", "DefinitionS3Location", File, URI, false},
	{"AWS::AppSync::Resolver", "RequestMappingTemplateS3Location", File, URI, false},
	{"AWS::AppSync::Resolver", "ResponseMappingTemplateS3Location", File, URI, false},
	{"AWS::AppSync::Resolver", "CodeS3Location", File, URI, false},
	{"AWS::AppSync::FunctionConfiguration", "RequestMappingTemplateS3Location", File, URI, false},
	{"AWS::AppSync::FunctionConfiguration", "ResponseMappingTemplateS3Location", File, URI, false},
	{"AWS::AppSync::FunctionConfiguration", "CodeS3Location", File, URI, false},
	{"AWS::Glue::Job", "Command.ScriptLocation", File, URI, true},
	{"AWS::ElasticBeanstalk::ApplicationVersion", "SourceBundle", File, S3BucketKey, true},
	{"AWS::CloudFormation::ModuleVersion", "ModulePackage", File, URI, true},
	{"AWS::CloudFormation::ResourceVersion", "SchemaHandlerPackage", File, URI, true},
	{"AWS::CloudFormation::StackSet", "TemplateURL", File, URL, false},
	{"AWS::CloudFormation::Stack", "TemplateURL", NestedTemplate, URL, false},
	{"AWS::Serverless::Application", "Location", NestedTemplate, URL, false},
}

// Artifacts lists the properties that may name a local file or folder,
// whatever they name now.
func (t *Template) Artifacts() []Artifact {
	var all []Artifact
	for _, resource := range t.Resources() {
		for _, row := range artifactRows {
			if row.resourceType == resource.Type {
				all = append(all, row.find(resource)...)
			}
		}
	}
	for _, name := range []string{"LicenseUrl", "ReadmeUrl"} {
		path := []string{"Metadata", "AWS::ServerlessRepo::Application", name}
		if value := t.Root.Get(path...); value != nil {
			all = append(all, Artifact{Path: path, Value: value, Content: File})
		}
	}
	return t.appendIncludes(all, t.Root, nil)
}

func (row artifactRow) find(r Resource) []Artifact {
	if !row.appliesTo(r) {
		return nil
	}
	var found []Artifact
	for _, path := range matchingPaths(r.Properties, nil, strings.Split(row.property, ".")) {
		value := r.Properties.Get(path...)
		if value.Is(Null) {
			value = nil
		}
		hasDefault := row.defaultsToDir || row.content == Image
		mayBeIncluded := r.Properties.Get("Fn::Transform", "Name").Scalar() == "AWS::Include"
		if value == nil && hasDefault && !mayBeIncluded {
			value = &Node{Kind: String, Text: ".", Line: r.Node.Line}
		}
		if value == nil {
			continue
		}
		found = append(found, Artifact{
			Resource: r,
			Path:     slices.Concat([]string{"Resources", r.ID, "Properties"}, path),
			Value:    value,
			Content:  row.content,
			Form:     row.form,
		})
	}
	return found
}

// appliesTo tells a function's kinds of code apart: an image, a zip or inline text.
func (row artifactRow) appliesTo(r Resource) bool {
	isImage := r.Properties.Get("PackageType").Scalar() == "Image" || r.Properties.Get("Code", "ImageUri") != nil
	switch row.content {
	case Image:
		return isImage
	case FunctionCode:
		return !isImage && r.Properties.Get("InlineCode") == nil
	}
	return true
}

func matchingPaths(n *Node, prefix, pattern []string) [][]string {
	if len(pattern) == 0 {
		return [][]string{prefix}
	}
	if pattern[0] != "*" {
		return matchingPaths(n.Get(pattern[0]), append(slices.Clip(prefix), pattern[0]), pattern[1:])
	}
	var paths [][]string
	for _, field := range n.Entries() {
		paths = append(paths, matchingPaths(field.Value, append(slices.Clip(prefix), field.Key), pattern[1:])...)
	}
	return paths
}

func (t *Template) appendIncludes(all []Artifact, n *Node, path []string) []Artifact {
	if location := n.Get("Parameters", "Location"); location != nil && n.Get("Name").Scalar() == "AWS::Include" {
		include := Artifact{Path: slices.Concat(path, []string{"Parameters", "Location"}), Value: location, Content: File}
		if len(path) > 1 && path[0] == "Resources" && !strings.HasPrefix(path[1], "Fn::") {
			include.Resource, _ = t.Resource(path[1])
		}
		return append(all, include)
	}
	for i, item := range n.Items {
		all = t.appendIncludes(all, item, append(path, strconv.Itoa(i)))
	}
	for _, field := range n.Fields {
		all = t.appendIncludes(all, field.Value, append(path, field.Key))
	}
	return all
}

// IsCode reports whether a sync can push the artifact without a deploy.
func (a Artifact) IsCode() bool { return a.Content <= Definition }

// IsLocal reports whether the artifact's value is a path on this machine. An
// image is local if it has a Dockerfile, or is a path that starts with a dot.
func (a Artifact) IsLocal() bool {
	if a.Content == Image {
		return a.Resource.Node.Get("Metadata", "Dockerfile") != nil || strings.HasPrefix(a.Value.Text, ".")
	}
	return a.Value.Is(String) && !strings.Contains(a.Value.Text, "://")
}
