package lambda

import (
	"cmp"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

type function struct {
	Latest          version
	Versions        []*version
	LatestPublished *version `json:",omitempty"` // on Managed Instances
	Aliases         wire.Table[*alias]
	NewestContent   string `json:"Published"` // the digest of the newest version's code and settings
	FailNext        bool
	Unversioned     *unversioned `json:",omitempty"`
	Controls        controls     `json:",omitzero"`
}

// findFunction takes a name or an ARN, either of which may end in a qualifier.
func findFunction(r *wire.Region, reference string) (f *function, qualifier string, err error) {
	name, qualifier, _ := strings.Cut(strings.TrimPrefix(reference, r.ARN("lambda", "function:")), ":")
	f = functions(r)[name]
	if f == nil {
		return nil, "", functionNotFound(reference)
	}
	return f, qualifier, nil
}

// findIdle finds a function that may be changed now.
func findIdle(r *wire.Region, name, revision *string) (*function, error) {
	f, _, err := findFunction(r, *name)
	if err != nil {
		return nil, err
	}
	if f.Latest.Config.LastUpdateStatus == types.LastUpdateStatusInProgress {
		return nil, conflict("An update is in progress for resource: " + f.arn())
	}
	return f, checkRevision(revision, f.Latest.Config.RevisionId)
}

func (f *function) arn() string { return *f.Latest.Config.FunctionArn }

func (f *function) setUpdateStatus(status types.LastUpdateStatus) {
	c := &f.Latest.Config
	c.LastUpdateStatus = status
	c.LastUpdateStatusReason = nil
	c.RevisionId = wire.NewRevisionID()
	c.LastModified = timestamp()
}

// finishWork ends what a version shows as under way, and reports whether there was any.
func (f *function) finishWork(v *version) bool {
	switch {
	case v.Config.State == types.StatePending:
		v.Config.State = types.StateActive
	case v.Config.LastUpdateStatus != types.LastUpdateStatusInProgress:
		return false
	case f.FailNext:
		f.FailNext = false
		f.setUpdateStatus(types.LastUpdateStatusFailed)
		v.Config.LastUpdateStatusReason = new("The sandbox was told to fail this update.")
	default:
		f.setUpdateStatus(types.LastUpdateStatusSuccessful)
	}
	return true
}

// getFunction is also what lets an update finish, and a snapshot get ready.
func getFunction(r *wire.Region, in *sdk.GetFunctionInput) (*sdk.GetFunctionOutput, error) {
	f, qualifier, err := findFunction(r, *in.FunctionName)
	if err != nil {
		return nil, err
	}
	v, err := f.version(cmp.Or(wire.Value(in.Qualifier), qualifier))
	if err != nil {
		return nil, err
	}
	r.Account.Changed = f.finishWork(v)
	out := &sdk.GetFunctionOutput{Configuration: &v.Config, Code: v.Code.location()}
	f.Unversioned.describe(out)
	return out, nil
}

func listFunctions(r *wire.Region, in *sdk.ListFunctionsInput) (*sdk.ListFunctionsOutput, error) {
	all := functions(r)
	size := min(cmp.Or(wire.Value(in.MaxItems), pageSize), pageSize)
	names, next := wire.Page(all.Keys(), in.Marker, int(size))
	out := &sdk.ListFunctionsOutput{NextMarker: next}
	for _, name := range names {
		out.Functions = append(out.Functions, asListed(all[name].Latest.Config))
	}
	return out, nil
}

func getFunctionConfiguration(r *wire.Region, in *sdk.GetFunctionInput) (*types.FunctionConfiguration, error) {
	out, err := getFunction(r, in)
	if err != nil {
		return nil, err
	}
	return out.Configuration, nil
}

func updateFunctionCode(r *wire.Region, in *sdk.UpdateFunctionCodeInput) (*types.FunctionConfiguration, error) {
	f, err := findIdle(r, in.FunctionName, in.RevisionId)
	if err != nil {
		return nil, err
	}
	if err := f.checkPublishTo(in.PublishTo); err != nil {
		return nil, err
	}
	content, err := fetchCode(r.Account, types.FunctionCode{
		ZipFile:  in.ZipFile,
		S3Bucket: in.S3Bucket,
		S3Key:    in.S3Key,
		ImageUri: in.ImageUri,
	})
	if err != nil {
		return nil, err
	}
	if in.DryRun {
		return &f.Latest.Config, nil
	}
	content.KMSKey = in.SourceKMSKeyArn
	if err := f.Latest.setCode(r, content, in.Architectures); err != nil {
		return nil, err
	}
	f.setUpdateStatus(types.LastUpdateStatusInProgress)
	if in.PublishTo != "" {
		return &f.publishLatest(nil).Config, nil
	}
	if in.Publish {
		return &f.publish(nil).Config, nil
	}
	return &f.Latest.Config, nil
}

func updateFunctionConfiguration(r *wire.Region, in *settings) (*types.FunctionConfiguration, error) {
	f, err := findIdle(r, in.FunctionName, in.RevisionId)
	if err != nil {
		return nil, err
	}
	if err := f.Latest.configure(r, in); err != nil {
		return nil, err
	}
	f.setUpdateStatus(types.LastUpdateStatusInProgress)
	return &f.Latest.Config, nil
}

func deleteFunction(r *wire.Region, in *sdk.DeleteFunctionInput) (*wire.Empty, error) {
	f, qualifier, err := findFunction(r, *in.FunctionName)
	if err != nil {
		return nil, err
	}
	if qualifier != "" || wire.Value(in.Qualifier) != "" {
		return nil, wire.Unsupported("deleting a version")
	}
	delete(functions(r), *f.Latest.Config.FunctionName)
	return nil, nil
}

// applyFunction sends the code only if its location changed, and the settings
// only if one of them did, so that what was pushed past the stack stays. The
// settings go first, as on AWS, so new layers must fit beside the old code.
func applyFunction(c wire.Change) (wire.Resource, error) {
	name := c.Name("FunctionName")
	f := functions(c.Region)[name]
	if f != nil && name != c.PhysicalID {
		return wire.Resource{}, fmt.Errorf("%s already exists", name)
	}
	isNew := f == nil
	if isNew {
		f = &function{}
	}
	v := f.Latest // a copy, so that a failure changes nothing
	notSettings := []string{
		"Code", "Architectures", "Tags", "ReservedConcurrentExecutions", "PublishToLatestPublished",
		"RecursiveLoop", "RuntimeManagementConfig",
	}
	if isNew || c.ChangesOtherThan(notSettings...) {
		if err := v.applySettings(c, name); err != nil {
			return wire.Resource{}, err
		}
	}
	if isNew || c.Changes("Code", "Architectures") {
		if err := v.applyCode(c); err != nil {
			return wire.Resource{}, err
		}
	}
	f.Latest = v
	isFirst := f.Unversioned == nil
	f.Unversioned = cmp.Or(f.Unversioned, &unversioned{})
	f.Unversioned.apply(c, isFirst)
	f.Controls.apply(c, isNew)
	f.setUpdateStatus(types.LastUpdateStatusSuccessful)
	f.applyLatestPublished(c)
	functions(c.Region)[name] = f
	return wire.Resource{PhysicalID: name, Attributes: wire.Table[string]{"Arn": f.arn()}}, nil
}
