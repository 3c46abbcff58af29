package sam

import (
	"cmp"
	"fmt"
	"strings"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// functionProperties pass to AWS::Lambda::Function as they are.
const functionProperties = `FunctionName Description Handler Runtime MemorySize Timeout Environment Layers
	Architectures PackageType ImageConfig EphemeralStorage LoggingConfig SnapStart VpcConfig KmsKeyArn
	FileSystemConfigs ReservedConcurrentExecutions PublishToLatestPublished RecursiveLoop RuntimeManagementConfig`

func (t *transform) function(res template.Resource) error {
	code, err := t.code(res)
	if err != nil {
		return err
	}
	properties := pick(res, functionProperties)
	properties["Code"] = code
	if key := res.Properties.Get("SourceKMSKeyArn"); key != nil && code.Get("ImageUri") == nil {
		properties["Code"] = code.With(key, "SourceKMSKeyArn")
	}
	properties["Role"] = t.role(res)
	if tracing := res.Properties.Get("Tracing"); tracing != nil && t.setting(res, "Tracing") != "Disabled" {
		properties["TracingConfig"] = object{"Mode": tracing}.node()
	}
	if queue := res.Properties.Get("DeadLetterQueue"); queue != nil {
		properties["DeadLetterConfig"] = object{"TargetArn": queue.Get("TargetArn")}.node()
	}
	properties["Tags"] = functionTags(res)
	if capacity := res.Properties.Get("CapacityProviderConfig"); capacity != nil {
		managed := capacity.With(capacity.Get("Arn"), "CapacityProviderArn").With(nil, "Arn")
		properties["CapacityProviderConfig"] = object{"LambdaManagedInstancesCapacityProviderConfig": managed}.node()
	}
	alias := t.setting(res, "AutoPublishAlias")
	if sha := t.setting(res, "AutoPublishCodeSha256"); alias != "" && sha != "" {
		properties["Description"] = withSuffix(properties["Description"], sha) // so that the function changes too
	}
	t.add(res, res.ID, "AWS::Lambda::Function", properties.node())
	if res.Properties.Get("FunctionUrlConfig") != nil {
		t.add(res, res.ID+"Url", "AWS::Lambda::Url", nil)
	}
	if alias != "" {
		t.publish(res, alias, properties)
	}
	t.events(res, alias)
	return nil
}

func functionTags(res template.Resource) *template.Node {
	tags := template.NewList(object{"Key": text("lambda:createdBy"), "Value": text("SAM")}.node())
	for _, tag := range res.Properties.Get("Tags").Entries() {
		if !strings.HasPrefix(tag.Key, "Fn::") {
			tags.Items = append(tags.Items, object{"Key": text(tag.Key), "Value": tag.Value}.node())
		}
	}
	return tags
}

func withSuffix(description *template.Node, suffix string) *template.Node {
	if description == nil {
		return text(suffix)
	}
	return object{"Fn::Join": template.NewList(text(" "), template.NewList(description, text(suffix)))}.node()
}

func (t *transform) code(res template.Resource) (*template.Node, error) {
	if inline := res.Properties.Get("InlineCode"); inline != nil {
		return object{"ZipFile": inline}.node(), nil
	}
	if res.Properties.Get("PackageType").Scalar() == "Image" {
		return object{"ImageUri": res.Properties.Get("ImageUri")}.node(), nil
	}
	return t.location(res, "CodeUri", "S3")
}

// publish adds a function's version, and the alias that points to it.
func (t *transform) publish(res template.Resource, alias string, function object) {
	version := t.name(res, "Version", res.ID+"Version"+t.versionHash(res, function))
	t.add(retained(res), version, "AWS::Lambda::Version", object{"FunctionName": ref(res.ID)}.node())
	properties := object{"Name": text(alias), "FunctionName": ref(res.ID), "FunctionVersion": getAtt(version, "Version")}
	t.add(res, t.nameAlias(res, alias), "AWS::Lambda::Alias", properties.node())
}

// versionHash ends a version's logical id, so it decides which edits publish one.
func (t *transform) versionHash(res template.Resource, function object) string {
	if sha := t.setting(res, "AutoPublishCodeSha256"); sha != "" {
		return fmt.Sprintf("%.10s", sha) // nothing else counts, not even the code's location
	}
	hashed := []*template.Node{
		t.resolve(function["Code"]),
		function["Environment"],
		function["MemorySize"],
		function["SnapStart"],
		nil, // stored stacks have ids that were hashed with this
	}
	if res.Properties.Get("AutoPublishAliasAllProperties").Scalar() == "true" {
		hashed = append(hashed, t.resolve(function.node().With(nil, "Tags")))
	}
	return wire.Fingerprint(hashed...)
}

func (t *transform) layer(res template.Resource) error {
	content, err := t.location(res, "ContentUri", "S3")
	if err != nil {
		return err
	}
	properties := pick(res, "Description CompatibleRuntimes CompatibleArchitectures LicenseInfo")
	properties["LayerName"] = cmp.Or(res.Properties.Get("LayerName"), text(res.ID))
	properties["Content"] = content
	if !strings.EqualFold(t.setting(res, "RetentionPolicy"), "Delete") {
		res = retained(res)
	}
	t.add(res, t.renamed[res.ID], "AWS::Lambda::LayerVersion", properties.node())
	return nil
}
