package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
)

type layerVersion struct {
	Description lambda.GetLayerVersionByArnOutput
	Code        code
	Deleted     bool // functions that have it keep it
}

// layerVersion returns nil for a layer that is not this account's.
func (r *region) layerVersion(arn string) *layerVersion {
	name, _, _ := strings.Cut(strings.TrimPrefix(arn, r.arn("lambda", "layer:")), ":")
	for _, v := range r.Layers[name] {
		if *v.Description.LayerVersionArn == arn {
			return v
		}
	}
	return nil
}

func (r *region) getLayerVersion(in *lambda.GetLayerVersionByArnInput) (*lambda.GetLayerVersionByArnOutput, error) {
	if v := r.layerVersion(value(in.Arn)); v != nil && !v.Deleted {
		return &v.Description, nil
	}
	return nil, refuse(http.StatusNotFound, "ResourceNotFoundException", "The resource you requested does not exist.")
}

// The next two serve SAM CLI, as the peer of a benchmark.

func (r *region) getLayerVersionByNumber(in *lambda.GetLayerVersionInput) (*lambda.GetLayerVersionByArnOutput, error) {
	return r.getLayerVersion(&lambda.GetLayerVersionByArnInput{Arn: new(*in.LayerName + ":" + strconv.FormatInt(*in.VersionNumber, 10))})
}

func (r *region) listLayerVersions(in *lambda.ListLayerVersionsInput) (*lambda.ListLayerVersionsOutput, error) {
	out := &lambda.ListLayerVersionsOutput{}
	for _, v := range slices.Backward(r.Layers[strings.TrimPrefix(*in.LayerName, r.arn("lambda", "layer:"))]) {
		if !v.Deleted {
			out.LayerVersions = append(out.LayerVersions, types.LayerVersionsListItem{LayerVersionArn: v.Description.LayerVersionArn, Version: v.Description.Version})
		}
	}
	return out, nil
}

func (r *region) publishLayerVersion(in *lambda.PublishLayerVersionInput) (*lambda.GetLayerVersionByArnOutput, error) {
	source := value(in.Content)
	content, err := r.fetchCode(types.FunctionCode{ZipFile: source.ZipFile, S3Bucket: source.S3Bucket, S3Key: source.S3Key})
	if err != nil {
		return nil, err
	}
	return r.addLayerVersion(*in.LayerName, in, content), nil
}

func (r *region) addLayerVersion(name string, in *lambda.PublishLayerVersionInput, content code) *lambda.GetLayerVersionByArnOutput {
	name = strings.TrimPrefix(name, r.arn("lambda", "layer:"))
	arn, number := r.arn("lambda", "layer:"+name), len(r.Layers[name])+1
	v := &layerVersion{Code: content, Description: lambda.GetLayerVersionByArnOutput{
		LayerArn: &arn, LayerVersionArn: new(arn + ":" + strconv.Itoa(number)), Version: int64(number), CreatedDate: lambdaNow(),
		Content:            &types.LayerVersionContentOutput{CodeSha256: new(content.sha256()), CodeSize: content.Size},
		CompatibleRuntimes: in.CompatibleRuntimes, CompatibleArchitectures: in.CompatibleArchitectures,
		Description: in.Description, LicenseInfo: in.LicenseInfo,
	}}
	r.Layers.put(name, append(r.Layers[name], v))
	return &v.Description
}

func provideLayer(c change) (string, table[string], error) {
	content, err := c.code("Content")
	if err != nil {
		return "", nil, err
	}
	name := cmp.Or(c.text("LayerName"), c.id)
	arn := *c.addLayerVersion(name, decode[lambda.PublishLayerVersionInput](c.properties), content).LayerVersionArn
	return arn, table[string]{"LayerVersionArn": arn}, nil
}
