package lambda

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/blob"
)

// A version is a function's $LATEST, or one of its published versions.
type version struct {
	*types.FunctionConfiguration
	// listed says that it comes from a listing, which has no status and none of the fields below.
	listed   bool
	location types.FunctionCodeLocation

	// These are the function's, whatever the version.
	concurrency *types.Concurrency
	tags        map[string]string
	tagsError   *types.TagsError
}

func (v version) busy() bool {
	return v.LastUpdateStatus == types.LastUpdateStatusInProgress || v.State == types.StatePending
}

// failure returns why the version's configuration is not what it runs.
func (v version) failure() error {
	const next = "fix the cause and sync again"
	switch {
	case v.LastUpdateStatus == types.LastUpdateStatusFailed:
		return fmt.Errorf("the update failed: %s; %s", aws.ToString(v.LastUpdateStatusReason), next)
	case v.State == types.StateFailed:
		return fmt.Errorf("the function is in state Failed: %s; %s", aws.ToString(v.StateReason), next)
	}
	return nil
}

// settled reports whether the version runs what it shows. A new hash shows
// while an update is in progress, and after it has failed.
func (v version) settled() bool { return !v.busy() && v.failure() == nil }

func (v version) hash() string { return aws.ToString(v.CodeSha256) }

func (v version) number() string { return aws.ToString(v.Version) }

func (v version) holds(code blob.Digest) bool {
	isImage := strings.HasSuffix(aws.ToString(v.location.ResolvedImageUri), "@sha256:"+code.String())
	return isImage || v.hash() == code.Base64() || v.hash() == code.String()
}

func (v version) layers() []string {
	arns := []string{}
	for _, layer := range v.Layers {
		arns = append(arns, aws.ToString(layer.Arn))
	}
	return arns
}

func (v version) variables() map[string]string {
	if v.Environment == nil {
		return nil
	}
	return v.Environment.Variables
}

// equals reports whether two versions have the same code and settings.
func (v version) equals(other version) bool {
	return v.hash() == other.hash() && v.fingerprint() == other.fingerprint()
}

// fingerprint covers the settings that a version freezes. Its description is its own.
func (v version) fingerprint() string {
	frozen := types.FunctionConfiguration{
		Architectures:       v.Architectures,
		DeadLetterConfig:    v.DeadLetterConfig,
		DurableConfig:       v.DurableConfig,
		EphemeralStorage:    v.EphemeralStorage,
		FileSystemConfigs:   v.FileSystemConfigs,
		Handler:             v.Handler,
		ImageConfigResponse: v.ImageConfigResponse,
		KMSKeyArn:           v.KMSKeyArn,
		LoggingConfig:       v.LoggingConfig,
		MemorySize:          v.MemorySize,
		Role:                v.Role,
		Runtime:             v.Runtime,
		Timeout:             v.Timeout,
		TracingConfig:       v.TracingConfig,
	}
	var network []string
	if v.VpcConfig != nil {
		network = slices.Sorted(slices.Values(slices.Concat(v.VpcConfig.SubnetIds, v.VpcConfig.SecurityGroupIds)))
	}
	snapStart := v.SnapStart != nil && v.SnapStart.ApplyOn == types.SnapStartApplyOnPublishedVersions
	text, _ := json.Marshal(frozen) // plain data always encodes
	return fmt.Sprintf("%s %q %q %q %t", text, v.variables(), v.layers(), network, snapStart)
}
