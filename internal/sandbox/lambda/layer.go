package lambda

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

const maxLayers = 5

type layerDescription = sdk.GetLayerVersionByArnOutput

type layerVersion struct {
	Description layerDescription
	Code        code
	Deleted     bool // functions that have it keep it
}

// layerName takes a name, or the ARN of a layer or of one of its versions.
func layerName(r *wire.Region, reference string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(reference, r.ARN("lambda", "layer:")), ":")
	return name
}

// findLayer returns nil for a layer that is not this account's.
func findLayer(r *wire.Region, arn string) *layerVersion {
	for _, v := range layers(r)[layerName(r, arn)] {
		if *v.Description.LayerVersionArn == arn {
			return v
		}
	}
	return nil
}

func getLayerVersionByARN(r *wire.Region, in *sdk.GetLayerVersionByArnInput) (*layerDescription, error) {
	if v := findLayer(r, wire.Value(in.Arn)); v != nil && !v.Deleted {
		return &v.Description, nil
	}
	return nil, resourceNotFound()
}

func getLayerVersion(r *wire.Region, in *sdk.GetLayerVersionInput) (*layerDescription, error) {
	arn := fmt.Sprintf("%s:%d", *in.LayerName, *in.VersionNumber)
	return getLayerVersionByARN(r, &sdk.GetLayerVersionByArnInput{Arn: &arn})
}

func listLayerVersions(r *wire.Region, in *sdk.ListLayerVersionsInput) (*sdk.ListLayerVersionsOutput, error) {
	out := &sdk.ListLayerVersionsOutput{}
	for _, v := range slices.Backward(layers(r)[layerName(r, *in.LayerName)]) {
		if !v.Deleted {
			item := types.LayerVersionsListItem{LayerVersionArn: v.Description.LayerVersionArn, Version: v.Description.Version}
			out.LayerVersions = append(out.LayerVersions, item)
		}
	}
	return out, nil
}

func publishLayerVersion(r *wire.Region, in *sdk.PublishLayerVersionInput) (*layerDescription, error) {
	source := wire.Value(in.Content)
	content, err := fetchCode(r.Account, types.FunctionCode{
		ZipFile:  source.ZipFile,
		S3Bucket: source.S3Bucket,
		S3Key:    source.S3Key,
	})
	if err != nil {
		return nil, err
	}
	return addLayerVersion(r, in, content), nil
}

func addLayerVersion(r *wire.Region, in *sdk.PublishLayerVersionInput, content code) *layerDescription {
	name := layerName(r, *in.LayerName)
	arn := r.ARN("lambda", "layer:"+name)
	number := len(layers(r)[name]) + 1
	description := layerDescription{
		LayerArn:                &arn,
		LayerVersionArn:         new(fmt.Sprintf("%s:%d", arn, number)),
		Version:                 int64(number),
		CreatedDate:             timestamp(),
		Content:                 &types.LayerVersionContentOutput{CodeSha256: new(content.sha256()), CodeSize: content.Size},
		CompatibleRuntimes:      in.CompatibleRuntimes,
		CompatibleArchitectures: in.CompatibleArchitectures,
		Description:             in.Description,
		LicenseInfo:             in.LicenseInfo,
	}
	layers(r)[name] = append(layers(r)[name], &layerVersion{Description: description, Code: content})
	return &description
}

// attachLayers returns a function's new layers. It takes on trust one that it
// does not know, which may be public.
func attachLayers(r *wire.Region, arns []string, attached []types.Layer) ([]types.Layer, error) {
	if len(arns) > maxLayers {
		return nil, invalidValue("Cannot reference more than %d layers.", maxLayers)
	}
	var result []types.Layer
	versionOf := map[string]string{} // by the ARN without its number
	for _, arn := range arns {
		v := wire.Value(findLayer(r, arn))
		wasAttached := slices.ContainsFunc(attached, func(l types.Layer) bool { return *l.Arn == arn })
		if v.Deleted && !wasAttached {
			return nil, invalidValue("Layer version %s does not exist.", arn)
		}
		layer := arn[:strings.LastIndex(arn, ":")+1] // empty for a placeholder
		if other := versionOf[layer]; layer != "" && other != "" && other != arn {
			const message = "Two different versions of the same layer are not allowed to be referenced in the same function."
			return nil, invalidValue(message)
		}
		versionOf[layer] = arn
		result = append(result, types.Layer{Arn: &arn, CodeSize: v.Code.Size})
	}
	return result, nil
}

func applyLayer(c wire.Change) (wire.Resource, error) {
	content, err := codeOf(c, "Content")
	if err != nil {
		return wire.Resource{}, err
	}
	in := wire.Decode[sdk.PublishLayerVersionInput](c.Properties)
	in.LayerName = new(cmp.Or(c.Text("LayerName"), c.LogicalID))
	arn := *addLayerVersion(c.Region, &in, content).LayerVersionArn
	return wire.Resource{PhysicalID: arn, Attributes: wire.Table[string]{"LayerVersionArn": arn}}, nil
}

func removeLayer(r *wire.Region, res wire.Resource) {
	if v := findLayer(r, res.PhysicalID); v != nil {
		v.Deleted = true
	}
}
