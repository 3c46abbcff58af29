package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/schemas"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
)

const latest = "$LATEST"

type function struct {
	Latest    version
	Versions  []*version
	Aliases   table[*lambda.GetAliasOutput]
	Published string // the content of the newest version
	FailNext  bool
}

// A version is a state of a function. Versions share what their fields point
// to, so a field is replaced and never changed in place.
type version struct {
	Config types.FunctionConfiguration
	Code   code
}

func functionService() service {
	return newService(restJSON,
		on(schemas.GetFunction, (*region).getFunction),
		on(schemas.UpdateFunctionCode, (*region).updateFunctionCode),
		on(schemas.UpdateFunctionConfiguration, (*region).updateFunctionConfiguration),
		on(schemas.DeleteFunction, (*region).deleteFunction),
		on(schemas.PublishVersion, (*region).publishVersion),
		on(schemas.ListVersionsByFunction, (*region).listVersions),
		on(schemas.GetAlias, (*region).getAlias),
		on(schemas.UpdateAlias, (*region).updateAlias),
		on(schemas.PublishLayerVersion, (*region).publishLayerVersion),
		on(schemas.GetLayerVersionByArn, (*region).getLayerVersion),
		on(schemas.GetFunctionConfiguration, (*region).getFunctionConfiguration),
		on(schemas.GetLayerVersion, (*region).getLayerVersionByNumber),
		on(schemas.ListLayerVersions, (*region).listLayerVersions),
	)
}

func lambdaNow() *string { return new(time.Now().UTC().Format("2006-01-02T15:04:05.000-0700")) }

func functionNotFound(name string) error {
	return refuse(http.StatusNotFound, "ResourceNotFoundException", "Function not found: %s", name)
}

// function finds a function by name or ARN, either of which may end in a qualifier.
func (r *region) function(reference string) (f *function, qualifier string, err error) {
	name, qualifier, _ := strings.Cut(strings.TrimPrefix(reference, r.arn("lambda", "function:")), ":")
	if f = r.Functions[name]; f == nil {
		err = functionNotFound(reference)
	}
	return f, qualifier, err
}

// idleFunction finds a function that may be changed now.
func (r *region) idleFunction(name, revision *string) (*function, error) {
	f, _, err := r.function(*name)
	if err != nil {
		return nil, err
	}
	if f.Latest.Config.LastUpdateStatus == types.LastUpdateStatusInProgress {
		return nil, conflict("An update is in progress for resource: " + *f.Latest.Config.FunctionArn)
	}
	return f, checkRevision(revision, f.Latest.Config.RevisionId)
}

func conflict(why string) error {
	return refuse(http.StatusConflict, "ResourceConflictException", "The operation cannot be performed at this time. %s", why)
}

func checkRevision(given, current *string) error {
	if given != nil && *given != *current {
		return refuse(http.StatusPreconditionFailed, "PreconditionFailedException", "The Revision Id provided does not match the latest Revision Id.")
	}
	return nil
}

func (f *function) touch(status types.LastUpdateStatus) {
	c := &f.Latest.Config
	c.LastUpdateStatus, c.LastUpdateStatusReason, c.RevisionId, c.LastModified = status, nil, new(randomID(26)), lambdaNow()
}

// getFunction is also what lets an update finish, and a snapshot get ready.
// getFunctionConfiguration serves SAM CLI, as the peer of a benchmark.
func (r *region) getFunctionConfiguration(in *lambda.GetFunctionInput) (*types.FunctionConfiguration, error) {
	out, err := r.getFunction(in)
	return value(out).Configuration, err
}

func (r *region) getFunction(in *lambda.GetFunctionInput) (*lambda.GetFunctionOutput, error) {
	f, qualifier, err := r.function(*in.FunctionName)
	if err != nil {
		return nil, err
	}
	v, err := f.version(cmp.Or(value(in.Qualifier), qualifier))
	if err != nil {
		return nil, err
	}
	switch c := &v.Config; {
	case c.State == types.StatePending:
		c.State, r.account.changed = types.StateActive, true
	case c.LastUpdateStatus == types.LastUpdateStatusInProgress && f.FailNext:
		f.touch(types.LastUpdateStatusFailed)
		c.LastUpdateStatusReason, f.FailNext, r.account.changed = new("The sandbox was told to fail this update."), false, true
	case c.LastUpdateStatus == types.LastUpdateStatusInProgress:
		f.touch(types.LastUpdateStatusSuccessful)
		r.account.changed = true
	}
	location := &types.FunctionCodeLocation{RepositoryType: new("S3")}
	if image := v.Code.Image; image != "" {
		repository, _, _ := strings.Cut(image, "@")
		location = &types.FunctionCodeLocation{RepositoryType: new("ECR"), ImageUri: &image, ResolvedImageUri: new(repository + "@sha256:" + v.Code.sha256())}
	}
	return &lambda.GetFunctionOutput{Configuration: &v.Config, Code: location}, nil
}

func (r *region) updateFunctionCode(in *lambda.UpdateFunctionCodeInput) (*types.FunctionConfiguration, error) {
	f, err := r.idleFunction(in.FunctionName, in.RevisionId)
	if err != nil {
		return nil, err
	}
	content, err := r.fetchCode(types.FunctionCode{ZipFile: in.ZipFile, S3Bucket: in.S3Bucket, S3Key: in.S3Key, ImageUri: in.ImageUri})
	if err != nil || in.DryRun {
		return &f.Latest.Config, err
	}
	if err := f.Latest.setCode(content, in.Architectures); err != nil {
		return nil, err
	}
	if f.touch(types.LastUpdateStatusInProgress); in.Publish {
		return &f.publish(nil).Config, nil
	}
	return &f.Latest.Config, nil
}

func (r *region) deleteFunction(in *lambda.DeleteFunctionInput) (*nothing, error) {
	f, qualifier, err := r.function(*in.FunctionName)
	if err == nil && cmp.Or(qualifier, value(in.Qualifier)) != "" {
		err = unsupported("deleting a version")
	}
	if err == nil {
		delete(r.Functions, *f.Latest.Config.FunctionName)
	}
	return nil, err
}

func (v *version) setCode(content code, architectures []types.Architecture) error {
	if (content.Image != "") != (v.Config.PackageType == types.PackageTypeImage) {
		return invalidValue("The code does not suit a function with packageType %s.", v.Config.PackageType)
	}
	v.Code, v.Config.CodeSha256, v.Config.CodeSize = content, new(content.sha256()), content.Size
	if len(architectures) > 0 {
		v.Config.Architectures = architectures
	}
	return nil
}

func (r *region) updateFunctionConfiguration(in *lambda.UpdateFunctionConfigurationInput) (*types.FunctionConfiguration, error) {
	f, err := r.idleFunction(in.FunctionName, in.RevisionId)
	if err != nil {
		return nil, err
	}
	if err := r.configure(&f.Latest.Config, in); err != nil {
		return nil, err
	}
	f.touch(types.LastUpdateStatusInProgress)
	return &f.Latest.Config, nil
}

// configure applies the settings that are given, all or none.
func (r *region) configure(config *types.FunctionConfiguration, in *lambda.UpdateFunctionConfigurationInput) (err error) {
	c := *config
	c.Description, c.Handler = cmp.Or(in.Description, c.Description), cmp.Or(in.Handler, c.Handler)
	c.MemorySize, c.Timeout = cmp.Or(in.MemorySize, c.MemorySize), cmp.Or(in.Timeout, c.Timeout)
	c.Role, c.Runtime, c.KMSKeyArn = cmp.Or(in.Role, c.Role), cmp.Or(in.Runtime, c.Runtime), cmp.Or(in.KMSKeyArn, c.KMSKeyArn)
	c.EphemeralStorage, c.LoggingConfig = cmp.Or(in.EphemeralStorage, c.EphemeralStorage), cmp.Or(in.LoggingConfig, c.LoggingConfig)
	c.DeadLetterConfig = cmp.Or(in.DeadLetterConfig, c.DeadLetterConfig)
	if in.Environment != nil {
		c.Environment = &types.EnvironmentResponse{Variables: in.Environment.Variables}
	}
	if in.SnapStart != nil {
		c.SnapStart = &types.SnapStartResponse{ApplyOn: in.SnapStart.ApplyOn}
	}
	if in.TracingConfig != nil {
		c.TracingConfig = &types.TracingConfigResponse{Mode: in.TracingConfig.Mode}
	}
	if in.VpcConfig != nil {
		c.VpcConfig = &types.VpcConfigResponse{SubnetIds: in.VpcConfig.SubnetIds, SecurityGroupIds: in.VpcConfig.SecurityGroupIds}
	}
	if in.ImageConfig != nil {
		c.ImageConfigResponse = &types.ImageConfigResponse{ImageConfig: in.ImageConfig}
	}
	if in.Layers != nil {
		c.Layers, err = r.attachLayers(in.Layers, c.Layers)
	}
	if *c.Timeout < 1 || *c.Timeout > 900 || *c.MemorySize < 128 || *c.MemorySize > 10240 {
		err = invalidValue("Timeout must be from 1 to 900, and MemorySize from 128 to 10240")
	}
	if err == nil {
		*config = c
	}
	return err
}

// attachLayers takes on trust a layer that it does not know, which may be public.
func (r *region) attachLayers(arns []string, attached []types.Layer) (layers []types.Layer, _ error) {
	if len(arns) > 5 {
		return nil, invalidValue("Cannot reference more than 5 layers.")
	}
	for i, arn := range arns {
		v, name := value(r.layerVersion(arn)), arn[:strings.LastIndex(arn, ":")+1]
		if v.Deleted && !slices.ContainsFunc(attached, func(l types.Layer) bool { return *l.Arn == arn }) {
			return nil, invalidValue("Layer version %s does not exist.", arn)
		}
		if name != "" && slices.ContainsFunc(arns[:i], func(other string) bool { return other != arn && strings.HasPrefix(other, name) }) {
			return nil, invalidValue("Two different versions of the same layer are not allowed to be referenced in the same function.")
		}
		layers = append(layers, types.Layer{Arn: &arn, CodeSize: v.Code.Size})
	}
	return layers, nil
}

// provideFunction sends the code only if its location changed, and the settings
// only if one of them did, so that what was pushed past the stack stays.
func provideFunction(c change) (string, table[string], error) {
	name := c.name("FunctionName")
	arn := c.arn("lambda", "function:"+name)
	f, fresh := c.Functions[name], name != c.old.Physical
	switch {
	case fresh && f != nil:
		return "", nil, invalid("%s already exists", name)
	case f == nil:
		f, fresh = &function{}, true
	}
	v := f.Latest
	if fresh || c.differs(c.propertiesExcept("Code", "Architectures", "Tags", "ReservedConcurrentExecutions")...) {
		was := v.Config
		v.Config = types.FunctionConfiguration{
			FunctionName: &name, FunctionArn: &arn, Version: new(latest), State: types.StateActive,
			PackageType: types.PackageType(cmp.Or(c.text("PackageType"), "Zip")),
			CodeSha256:  was.CodeSha256, CodeSize: was.CodeSize, Architectures: was.Architectures, Layers: was.Layers,
			Description: new(""), MemorySize: new(int32(128)), Timeout: new(int32(3)),
			EphemeralStorage: &types.EphemeralStorage{Size: new(int32(512))},
			LoggingConfig:    &types.LoggingConfig{LogFormat: types.LogFormatText, LogGroup: new("/aws/lambda/" + name)},
		}
		in := decode[lambda.UpdateFunctionConfigurationInput](c.properties)
		in.Layers = append([]string{}, in.Layers...) // none means none
		if err := c.configure(&v.Config, in); err != nil {
			return "", nil, err
		}
	}
	if fresh || c.differs("Code", "Architectures") {
		content, err := c.code("Code")
		if err == nil {
			architecture := cmp.Or(c.properties.Get("Architectures", "0").Scalar(), "x86_64")
			err = v.setCode(content, []types.Architecture{types.Architecture(architecture)})
		}
		if err != nil {
			return "", nil, err
		}
	}
	f.Latest = v
	c.Functions.put(name, f).touch(types.LastUpdateStatusSuccessful)
	return name, table[string]{"Arn": arn}, nil
}
