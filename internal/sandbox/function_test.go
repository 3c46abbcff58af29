package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"skiff/internal/blob"
)

func functionTemplate(properties string) string {
	return fmt.Sprintf(`
Transform: AWS::Serverless-2016-10-31
Resources:
  Fn: {Type: AWS::Serverless::Function, Properties: {FunctionName: fn, %s}}`, properties)
}

func (f fixture) getFunction(qualifier string) (*lambda.GetFunctionOutput, error) {
	return f.lambda.GetFunction(f.Context(), &lambda.GetFunctionInput{FunctionName: new("fn"), Qualifier: &qualifier})
}

// live reads the function, which also lets an update finish.
func (f fixture) live(qualifier string) *types.FunctionConfiguration {
	return must(f.getFunction(qualifier)).Configuration
}

func (f fixture) updateCode(in lambda.UpdateFunctionCodeInput) (*lambda.UpdateFunctionCodeOutput, error) {
	in.FunctionName = new("fn")
	return f.lambda.UpdateFunctionCode(f.Context(), &in)
}

func (f fixture) push(content string, revision *string) (*lambda.UpdateFunctionCodeOutput, error) {
	return f.updateCode(lambda.UpdateFunctionCodeInput{ZipFile: zipped(content), RevisionId: revision})
}

func (f fixture) attach(layers ...string) (*lambda.UpdateFunctionConfigurationOutput, error) {
	in := &lambda.UpdateFunctionConfigurationInput{FunctionName: new("fn"), Layers: layers}
	return f.lambda.UpdateFunctionConfiguration(f.Context(), in)
}

func (f fixture) publish(in lambda.PublishVersionInput) (*lambda.PublishVersionOutput, error) {
	in.FunctionName = new("fn")
	return f.lambda.PublishVersion(f.Context(), &in)
}

func (f fixture) publishLayer(content string) (arn string) {
	return *must(f.lambda.PublishLayerVersion(f.Context(), &lambda.PublishLayerVersionInput{
		LayerName: new("lib"),
		Content:   &types.LayerVersionContentInput{ZipFile: zipped(content)},
	})).LayerVersionArn
}

func (f fixture) versions() (names []string) {
	in := &lambda.ListVersionsByFunctionInput{FunctionName: new("fn")}
	for _, v := range must(f.lambda.ListVersionsByFunction(f.Context(), in)).Versions {
		names = append(names, *v.Version)
	}
	return names
}

func TestPushedCodeStaysUntilItsPropertyChanges(t *testing.T) {
	f := open(t, "")
	f.put("a.zip", zipped("a"))
	f.put("c.zip", zipped("c"))
	f.create(functionTemplate("CodeUri: s3://b/a.zip"))
	pushed := must(f.push("b", f.live("").RevisionId))
	equal(f, pushed.LastUpdateStatus, "InProgress")
	equal(f, *pushed.CodeSha256, blob.Sum(zipped("b")).Base64())
	f.contains(refusal(f.push("x", nil)), "ResourceConflictException")
	equal(f, f.live("").LastUpdateStatus, "Successful")
	f.contains(refusal(f.push("x", pushed.RevisionId)), "PreconditionFailedException")

	f.update(functionTemplate("CodeUri: s3://b/a.zip, Timeout: 9"), "UPDATE_COMPLETE")
	equal(f, *f.live("").Timeout, 9)
	equal(f, f.code("Fn", ""), "b")
	f.update(functionTemplate("CodeUri: s3://b/c.zip, Timeout: 9"), "UPDATE_COMPLETE")
	equal(f, f.code("Fn", ""), "c")

	f.FailNextUpdate("fn")
	must(f.push("d", nil))
	equal(f, f.live("").LastUpdateStatus, "Failed")
	must(f.lambda.DeleteFunction(t.Context(), &lambda.DeleteFunctionInput{FunctionName: new("fn")}))
	f.contains(refusal(f.push("e", nil)), "ResourceNotFoundException")
}

func TestVersionsAndLayers(t *testing.T) {
	const settings = ", AutoPublishAlias: live, SnapStart: {ApplyOn: PublishedVersions}"
	f := open(t, "")
	ctx := t.Context()
	f.put("a.zip", zipped("a"))
	f.put("b.zip", zipped("b"))
	f.create(functionTemplate("CodeUri: s3://b/a.zip" + settings))
	equal(f, *must(f.publish(lambda.PublishVersionInput{})).Version, "1")

	older := f.publishLayer("old")
	newer := f.publishLayer("new")
	layer := must(f.lambda.GetLayerVersionByArn(ctx, &lambda.GetLayerVersionByArnInput{Arn: &older}))
	equal(f, *layer.Content.CodeSha256, blob.Sum(zipped("old")).Base64())
	f.contains(refusal(f.attach(older, newer)), "Two different versions")
	must(f.attach(newer))
	must(f.push("b", f.live("").RevisionId))
	published := must(f.publish(lambda.PublishVersionInput{CodeSha256: f.live("").CodeSha256}))
	equal(f, published.State, "Pending")

	move := &lambda.UpdateAliasInput{FunctionName: new("fn"), Name: new("live"), FunctionVersion: published.Version}
	f.contains(refusal(f.lambda.UpdateAlias(ctx, move)), "Pending")
	equal(f, f.code("Fn", "live"), "a")
	equal(f, f.live("2").State, "Active")
	must(f.lambda.UpdateAlias(ctx, move))
	code, layers := f.FunctionFiles("fn", "live")
	equal(f, code, map[string]string{"app.py": "b"})
	equal(f, layers, []map[string]string{{"app.py": "new"}})
	equal(f, f.versions(), []string{"$LATEST", "1", "2"})

	f.update(functionTemplate("CodeUri: s3://b/b.zip"+settings), "UPDATE_ROLLBACK_COMPLETE")
	f.contains(f.failures("app")[0], "A version for this Lambda function exists")
}

func TestImages(t *testing.T) {
	f := open(t, "")
	f.create(functionTemplate("PackageType: Image, ImageUri: example/repo:tag"))
	token := must(ecr.NewFromConfig(f.config).GetAuthorizationToken(t.Context(), nil))
	registry := strings.TrimPrefix(*token.AuthorizationData[0].ProxyEndpoint, "http://")
	image := must(random.Image(64, 1))
	digest := must(image.Digest())
	reference := must(name.NewDigest(registry + "/repo@" + digest.String()))
	check(remote.Write(reference, image))
	equal(f, must(remote.Head(reference)).Digest, digest)
	f.contains(refusal(f.push("zip", nil)), "packageType Image")
	must(f.updateCode(lambda.UpdateFunctionCodeInput{ImageUri: new("example/repo@" + digest.String())}))
	equal(f, *f.live("").CodeSha256, digest.Hex)
}

func TestSourceKeyBelongsToEachPush(t *testing.T) {
	f := openWithReleases(t)
	key := func() *string { return must(f.getFunction("")).Code.SourceKMSKeyArn }
	f.create(functionTemplate("CodeUri: s3://b/1, SourceKMSKeyArn: deployed"))
	equal(f, key(), new("deployed"))
	must(f.push("b", nil))
	equal(f, key(), nil)
	must(f.updateCode(lambda.UpdateFunctionCodeInput{ZipFile: zipped("c"), SourceKMSKeyArn: new("pushed")}))
	equal(f, key(), new("pushed"))
}

const onManagedInstances = "CapacityProviderConfig: {Arn: provider}, "

func TestManagedInstancesServeWhatWasPublished(t *testing.T) {
	const published = "$LATEST.PUBLISHED"
	f := openWithReleases(t)
	f.create(functionTemplate(onManagedInstances + "CodeUri: s3://b/1"))
	capacity := f.live("").CapacityProviderConfig.LambdaManagedInstancesCapacityProviderConfig
	equal(f, *capacity.CapacityProviderArn, "provider")

	must(f.push("b", nil))
	equal(f, *f.live("").CodeSha256, blob.Sum(zipped("b")).Base64())
	equal(f, *f.live(published).CodeSha256, blob.Sum(zipped("one")).Base64())
	equal(f, f.code("Fn", ""), "one")
	equal(f, f.code("Fn", "$LATEST"), "b")
	equal(f, *must(f.publish(lambda.PublishVersionInput{PublishTo: "LATEST_PUBLISHED"})).Version, published)
	equal(f, f.code("Fn", ""), "b")
	must(f.updateCode(lambda.UpdateFunctionCodeInput{ZipFile: zipped("c"), PublishTo: "LATEST_PUBLISHED"}))
	equal(f, f.code("Fn", published), "c")
	equal(f, f.versions(), []string{"$LATEST", published})

	f.update(functionTemplate(onManagedInstances+"CodeUri: s3://b/2"), "UPDATE_COMPLETE")
	check(f.Forget())
	equal(f, f.code("Fn", ""), "c")
	f.update(functionTemplate(onManagedInstances+"CodeUri: s3://b/2, PublishToLatestPublished: true"), "UPDATE_COMPLETE")
	equal(f, f.code("Fn", ""), "two")
}

func TestOnlyManagedInstancesPublishToLatest(t *testing.T) {
	f := openWithReleases(t)
	f.create(functionTemplate("CodeUri: s3://b/1"))
	f.contains(refusal(f.getFunction("$LATEST.PUBLISHED")), "ResourceNotFoundException")
	f.contains(refusal(f.publish(lambda.PublishVersionInput{PublishTo: "LATEST_PUBLISHED"})), "CapacityProviderConfig")
}

func TestAliasWeights(t *testing.T) {
	type weights = map[string]float64
	f := openWithReleases(t)
	f.create(functionTemplate("AutoPublishAlias: live, CodeUri: s3://b/1"))
	must(f.updateCode(lambda.UpdateFunctionCodeInput{ZipFile: zipped("b"), Publish: true}))
	update := func(in lambda.UpdateAliasInput) (*lambda.UpdateAliasOutput, error) {
		in.FunctionName = new("fn")
		in.Name = new("live")
		return f.lambda.UpdateAlias(t.Context(), &in)
	}
	route := func(w weights) (*lambda.UpdateAliasOutput, error) {
		return update(lambda.UpdateAliasInput{RoutingConfig: &types.AliasRoutingConfiguration{AdditionalVersionWeights: w}})
	}
	for want, w := range map[string]weights{
		"must differ":              {"1": 0.1},
		"one additional version":   {"2": 0.1, "3": 0.1},
		"$LATEST is not supported": {"$LATEST": 0.1},
		"from 0.0 to 1.0":          {"2": 10},
		"Function not found":       {"3": 0.1},
	} {
		f.contains(refusal(route(w)), want)
	}

	must(route(weights{"2": 0.1}))
	kept := must(update(lambda.UpdateAliasInput{Description: new("canary")}))
	equal(f, kept.RoutingConfig.AdditionalVersionWeights, weights{"2": 0.1})
	f.contains(refusal(update(lambda.UpdateAliasInput{FunctionVersion: new("2")})), "must differ")
	equal(f, must(route(weights{})).RoutingConfig, nil)

	must(route(weights{"2": 0.1}))
	f.update(functionTemplate("AutoPublishAlias: live, CodeUri: s3://b/2"), "UPDATE_COMPLETE")
	alias := must(f.lambda.GetAlias(t.Context(), &lambda.GetAliasInput{FunctionName: new("fn"), Name: new("live")}))
	equal(f, alias.RoutingConfig, nil)
}
