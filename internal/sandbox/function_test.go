package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"skiff/internal/archive"
)

func functionTemplate(properties string) *string {
	return new(fmt.Sprintf(`
Transform: AWS::Serverless-2016-10-31
Resources: {Fn: {Type: AWS::Serverless::Function, Properties: {FunctionName: fn, %s}}}`, properties))
}

func (w world) live(qualifier string) *types.FunctionConfiguration {
	return must(w.lambda.GetFunction(w.Context(), &lambda.GetFunctionInput{FunctionName: new("fn"), Qualifier: &qualifier})).Configuration
}

func (w world) push(content string, revision *string) (*lambda.UpdateFunctionCodeOutput, error) {
	return w.lambda.UpdateFunctionCode(w.Context(), &lambda.UpdateFunctionCodeInput{FunctionName: new("fn"), ZipFile: zipped(content), RevisionId: revision})
}

func TestPushedCodeStaysUntilItsPropertyChanges(t *testing.T) {
	w := open(t, "")
	w.put("a.zip", zipped("a"))
	w.put("c.zip", zipped("c"))
	w.create(*functionTemplate("CodeUri: s3://b/a.zip"))
	pushed := must(w.push("b", w.live("").RevisionId))
	equal(w, pushed.LastUpdateStatus, "InProgress")
	equal(w, *pushed.CodeSha256, archive.Sum(zipped("b")).Base64())
	w.contains(refusal(w.push("x", nil)), "ResourceConflictException")
	equal(w, w.live("").LastUpdateStatus, "Successful")
	w.contains(refusal(w.push("x", pushed.RevisionId)), "PreconditionFailedException")

	must(w.update(cfn.UpdateStackInput{TemplateBody: functionTemplate("CodeUri: s3://b/a.zip, Timeout: 9")}))
	w.await("UPDATE_COMPLETE")
	equal(w, *w.live("").Timeout, 9)
	equal(w, w.code("Fn", ""), "b")
	must(w.update(cfn.UpdateStackInput{TemplateBody: functionTemplate("CodeUri: s3://b/c.zip, Timeout: 9")}))
	equal(w, w.code("Fn", ""), "c")

	w.FailNextUpdate("fn")
	must(w.push("d", nil))
	equal(w, w.live("").LastUpdateStatus, "Failed")
	must(w.lambda.DeleteFunction(t.Context(), &lambda.DeleteFunctionInput{FunctionName: new("fn")}))
	w.contains(refusal(w.push("e", nil)), "ResourceNotFoundException")
}

func TestVersionsAndLayers(t *testing.T) {
	w := open(t, "")
	ctx, fn := t.Context(), new("fn")
	const settings = ", AutoPublishAlias: live, SnapStart: {ApplyOn: PublishedVersions}"
	w.put("a.zip", zipped("a"))
	w.put("b.zip", zipped("b"))
	w.create(*functionTemplate("CodeUri: s3://b/a.zip" + settings))
	equal(w, *must(w.lambda.PublishVersion(ctx, &lambda.PublishVersionInput{FunctionName: fn})).Version, "1")

	var layers []string
	for _, content := range []string{"old", "new"} {
		in := &lambda.PublishLayerVersionInput{LayerName: new("lib"), Content: &types.LayerVersionContentInput{ZipFile: zipped(content)}}
		layers = append(layers, *must(w.lambda.PublishLayerVersion(ctx, in)).LayerVersionArn)
	}
	equal(w, *must(w.lambda.GetLayerVersionByArn(ctx, &lambda.GetLayerVersionByArnInput{Arn: &layers[0]})).Content.CodeSha256, archive.Sum(zipped("old")).Base64())
	w.contains(refusal(w.lambda.UpdateFunctionConfiguration(ctx, &lambda.UpdateFunctionConfigurationInput{FunctionName: fn, Layers: layers})), "Two different versions")
	must(w.lambda.UpdateFunctionConfiguration(ctx, &lambda.UpdateFunctionConfigurationInput{FunctionName: fn, Layers: layers[1:]}))
	must(w.push("b", w.live("").RevisionId))
	published := must(w.lambda.PublishVersion(ctx, &lambda.PublishVersionInput{FunctionName: fn, CodeSha256: w.live("").CodeSha256}))
	equal(w, published.State, "Pending")

	move := &lambda.UpdateAliasInput{FunctionName: fn, Name: new("live"), FunctionVersion: published.Version}
	w.contains(refusal(w.lambda.UpdateAlias(ctx, move)), "Pending")
	equal(w, w.code("Fn", "live"), "a")
	equal(w, w.live("2").State, "Active")
	must(w.lambda.UpdateAlias(ctx, move))
	code, attached := w.FunctionFiles("fn", "live")
	equal(w, append(attached, code), []map[string]string{{"app.py": "new"}, {"app.py": "b"}})
	equal(w, len(must(w.lambda.ListVersionsByFunction(ctx, &lambda.ListVersionsByFunctionInput{FunctionName: fn})).Versions), 3)

	must(w.update(cfn.UpdateStackInput{TemplateBody: functionTemplate("CodeUri: s3://b/b.zip" + settings)}))
	w.await("UPDATE_ROLLBACK_COMPLETE")
	w.contains(w.failures("app")[0], "A version for this Lambda function exists")
}

func TestImages(t *testing.T) {
	w := open(t, "")
	w.create(*functionTemplate("PackageType: Image, ImageUri: example/repo:tag"))
	endpoint := *must(ecr.NewFromConfig(w.config).GetAuthorizationToken(t.Context(), nil)).AuthorizationData[0].ProxyEndpoint
	image := must(random.Image(64, 1))
	digest := must(image.Digest())
	reference := must(name.NewDigest(strings.TrimPrefix(endpoint, "http://") + "/repo@" + digest.String()))
	must(0, remote.Write(reference, image))
	equal(w, must(remote.Head(reference)).Digest, digest)
	w.contains(refusal(w.push("zip", nil)), "packageType Image")
	must(w.lambda.UpdateFunctionCode(t.Context(), &lambda.UpdateFunctionCodeInput{FunctionName: new("fn"), ImageUri: new("example/repo@" + digest.String())}))
	equal(w, *w.live("").CodeSha256, digest.Hex)
}
