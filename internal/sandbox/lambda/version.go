package lambda

import (
	"cmp"
	"encoding/json"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/blob"
	"skiff/internal/sandbox/wire"
)

const (
	latest   = "$LATEST"
	pageSize = 50
)

// A version is a state of a function. Versions share what their fields point
// to, so a field is replaced and never changed in place.
type version struct {
	Config types.FunctionConfiguration
	Code   code
}

// version finds a version by number or alias. No qualifier means $LATEST.
func (f *function) version(qualifier string) (*version, error) {
	if alias := f.Aliases[qualifier]; alias != nil {
		qualifier = *alias.FunctionVersion
	}
	for _, v := range f.allVersions() {
		if *v.Config.Version == cmp.Or(qualifier, latest) {
			return v, nil
		}
	}
	return nil, functionNotFound(f.arn() + ":" + qualifier)
}

func (f *function) allVersions() []*version {
	all := []*version{&f.Latest}
	if f.LatestPublished != nil {
		all = append(all, f.LatestPublished)
	}
	return append(all, f.Versions...)
}

// content identifies the code and settings of $LATEST.
func (f *function) content() string {
	c := f.Latest.Config
	c.RevisionId = nil
	c.LastModified = nil
	c.LastUpdateStatus = ""
	c.LastUpdateStatusReason = nil
	data, _ := json.Marshal(c) // it is plain data
	return blob.Sum(append(data, wire.Value(f.Latest.Code.KMSKey)...)).String()
}

// isPublished reports whether $LATEST equals the newest version.
func (f *function) isPublished() bool { return f.content() == f.NewestContent }

// publish returns the newest version if nothing has changed since.
func (f *function) publish(description *string) *version {
	if !f.isPublished() {
		f.Versions = append(f.Versions, f.snapshot(strconv.Itoa(len(f.Versions)+1), description))
		f.NewestContent = f.content()
		f.Latest.Config.RevisionId = wire.NewRevisionID()
	}
	return f.Versions[len(f.Versions)-1]
}

// snapshot returns a copy of $LATEST under another name.
func (f *function) snapshot(name string, description *string) *version {
	v := f.Latest
	c := &v.Config
	c.Version = &name
	c.FunctionArn = new(f.arn() + ":" + name)
	c.Description = cmp.Or(description, c.Description)
	c.LastUpdateStatus = types.LastUpdateStatusSuccessful
	if wire.Value(c.SnapStart).ApplyOn == types.SnapStartApplyOnPublishedVersions {
		c.State = types.StatePending
	}
	return &v
}

func publishVersion(r *wire.Region, in *sdk.PublishVersionInput) (*types.FunctionConfiguration, error) {
	f, err := findIdle(r, in.FunctionName, in.RevisionId)
	if err != nil {
		return nil, err
	}
	current := *f.Latest.Config.CodeSha256
	if in.CodeSha256 != nil && *in.CodeSha256 != current {
		const format = "CodeSHA256 (%s) is different from current CodeSHA256 in $LATEST (%s)."
		return nil, invalidValue(format, *in.CodeSha256, current)
	}
	if err := f.checkPublishTo(in.PublishTo); err != nil {
		return nil, err
	}
	if in.PublishTo != "" {
		return &f.publishLatest(in.Description).Config, nil
	}
	return &f.publish(in.Description).Config, nil
}

func listVersions(r *wire.Region, in *sdk.ListVersionsByFunctionInput) (*sdk.ListVersionsByFunctionOutput, error) {
	f, _, err := findFunction(r, *in.FunctionName)
	if err != nil {
		return nil, err
	}
	size := min(cmp.Or(wire.Value(in.MaxItems), pageSize), pageSize)
	versions, next := wire.Page(f.allVersions(), in.Marker, int(size))
	out := &sdk.ListVersionsByFunctionOutput{NextMarker: next}
	for _, v := range versions {
		out.Versions = append(out.Versions, asListed(v.Config))
	}
	return out, nil
}

// asListed leaves out both statuses, as lists do.
func asListed(c types.FunctionConfiguration) types.FunctionConfiguration {
	c.State = ""
	c.LastUpdateStatus = ""
	return c
}

// applyVersion fails where PublishVersion would return the newest version.
func applyVersion(c wire.Change) (wire.Resource, error) {
	f, _, err := findFunction(c.Region, c.Text("FunctionName"))
	if err != nil {
		return wire.Resource{}, err
	}
	if f.isPublished() {
		const format = "A version for this Lambda function exists ( %d ). Modify the function to create a new version."
		return wire.Resource{}, invalidValue(format, len(f.Versions))
	}
	config := &f.publish(wire.Optional(c.Text("Description"))).Config
	config.State = types.StateActive // the stack waits for it
	attributes := wire.Table[string]{"Version": *config.Version, "FunctionArn": *config.FunctionArn}
	return wire.Resource{PhysicalID: *config.FunctionArn, Attributes: attributes}, nil
}
