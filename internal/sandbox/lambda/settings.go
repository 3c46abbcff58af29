package lambda

import (
	"cmp"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

const (
	maxTimeout        = 1800
	maxManagedTimeout = 5400 // on Managed Instances
	minMemory         = 128
	maxMemory         = 10240
)

type settings = sdk.UpdateFunctionConfigurationInput

// configure applies the settings that are given, all or none.
func (v *version) configure(r *wire.Region, in *settings) error {
	c := withSettings(v.Config, in)
	if err := checkRanges(c); err != nil {
		return err
	}
	if in.Layers != nil {
		attached, err := attachLayers(r, in.Layers, c.Layers)
		if err != nil {
			return err
		}
		if err := checkTotalSize(r, v.Code, attached); err != nil {
			return err
		}
		c.Layers = attached
	}
	v.Config = c
	return nil
}

func checkRanges(c types.FunctionConfiguration) error {
	longest := int32(maxTimeout)
	if c.CapacityProviderConfig != nil {
		longest = maxManagedTimeout
	}
	if *c.Timeout < 1 || *c.Timeout > longest {
		return invalidValue("Timeout must be from 1 to %d", longest)
	}
	if *c.MemorySize < minMemory || *c.MemorySize > maxMemory {
		return invalidValue("MemorySize must be from %d to %d", minMemory, maxMemory)
	}
	return nil
}

func withSettings(c types.FunctionConfiguration, in *settings) types.FunctionConfiguration {
	c.Description = cmp.Or(in.Description, c.Description)
	c.Handler = cmp.Or(in.Handler, c.Handler)
	c.MemorySize = cmp.Or(in.MemorySize, c.MemorySize)
	c.Timeout = cmp.Or(in.Timeout, c.Timeout)
	c.Role = cmp.Or(in.Role, c.Role)
	c.Runtime = cmp.Or(in.Runtime, c.Runtime)
	c.KMSKeyArn = cmp.Or(in.KMSKeyArn, c.KMSKeyArn)
	c.EphemeralStorage = cmp.Or(in.EphemeralStorage, c.EphemeralStorage)
	c.LoggingConfig = cmp.Or(in.LoggingConfig, c.LoggingConfig)
	c.DeadLetterConfig = cmp.Or(in.DeadLetterConfig, c.DeadLetterConfig)
	c.CapacityProviderConfig = cmp.Or(in.CapacityProviderConfig, c.CapacityProviderConfig)
	if in.Environment != nil {
		c.Environment = &types.EnvironmentResponse{Variables: in.Environment.Variables}
	}
	if in.SnapStart != nil {
		c.SnapStart = &types.SnapStartResponse{ApplyOn: in.SnapStart.ApplyOn}
	}
	if in.TracingConfig != nil {
		c.TracingConfig = &types.TracingConfigResponse{Mode: in.TracingConfig.Mode}
	}
	if vpc := in.VpcConfig; vpc != nil {
		c.VpcConfig = &types.VpcConfigResponse{
			Ipv6AllowedForDualStack: vpc.Ipv6AllowedForDualStack,
			SecurityGroupIds:        vpc.SecurityGroupIds,
			SubnetIds:               vpc.SubnetIds,
		}
	}
	if in.FileSystemConfigs != nil {
		c.FileSystemConfigs = in.FileSystemConfigs
	}
	if in.ImageConfig != nil {
		c.ImageConfigResponse = &types.ImageConfigResponse{ImageConfig: in.ImageConfig}
	}
	return c
}

// applySettings gives each setting the template's value, or else its default.
func (v *version) applySettings(c wire.Change, name string) error {
	old := v.Config
	v.Config = types.FunctionConfiguration{
		FunctionName:     &name,
		FunctionArn:      new(c.Region.ARN("lambda", "function:"+name)),
		Version:          new(latest),
		State:            types.StateActive,
		PackageType:      types.PackageType(cmp.Or(c.Text("PackageType"), "Zip")),
		CodeSha256:       old.CodeSha256,
		CodeSize:         old.CodeSize,
		Architectures:    old.Architectures,
		Layers:           old.Layers,
		Description:      new(""),
		MemorySize:       new(int32(128)),
		Timeout:          new(int32(3)),
		EphemeralStorage: &types.EphemeralStorage{Size: new(int32(512))},
		LoggingConfig:    &types.LoggingConfig{LogFormat: types.LogFormatText, LogGroup: new("/aws/lambda/" + name)},
	}
	in := wire.Decode[settings](c.Properties)
	if in.Layers == nil {
		in.Layers = []string{} // nil would keep the old ones
	}
	return v.configure(c.Region, &in)
}
