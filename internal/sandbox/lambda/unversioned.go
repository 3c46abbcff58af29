package lambda

import (
	"maps"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

// unversioned is what a function has beside its versions. One that an older sandbox stored lacks it.
type unversioned struct {
	Concurrency *int32
	Tags        wire.Table[string]
	StackTags   []string // the keys that the template gave
}

// apply sends only what the template changed, and keeps the tags that it never gave.
func (u *unversioned) apply(c wire.Change, isNew bool) {
	if isNew || c.Changes("ReservedConcurrentExecutions") {
		u.Concurrency = wire.Decode[*int32](c.Properties.Get("ReservedConcurrentExecutions"))
	}
	if isNew || c.Changes("Tags") {
		tags := wire.Tags(c.Properties)
		u.Tags.Delete(u.StackTags...)
		u.Tags.PutAll(tags)
		u.StackTags = tags.Keys()
	}
}

func (u *unversioned) describe(out *sdk.GetFunctionOutput) {
	if u == nil {
		out.TagsError = &types.TagsError{ErrorCode: new("SandboxUnsupported"), Message: new("they were not kept")}
		return
	}
	out.Tags = maps.Clone(u.Tags)
	if u.Concurrency != nil {
		out.Concurrency = &types.Concurrency{ReservedConcurrentExecutions: u.Concurrency}
	}
}

func editUnversioned(r *wire.Region, name *string, edit func(*unversioned)) (*wire.Empty, error) {
	f, _, err := findFunction(r, *name)
	if err != nil {
		return nil, err
	}
	if f.Unversioned == nil {
		f.Unversioned = &unversioned{}
	}
	edit(f.Unversioned)
	return nil, nil
}

func putConcurrency(r *wire.Region, in *sdk.PutFunctionConcurrencyInput) (*wire.Empty, error) {
	return editUnversioned(r, in.FunctionName, func(u *unversioned) { u.Concurrency = in.ReservedConcurrentExecutions })
}

func deleteConcurrency(r *wire.Region, in *sdk.DeleteFunctionConcurrencyInput) (*wire.Empty, error) {
	return editUnversioned(r, in.FunctionName, func(u *unversioned) { u.Concurrency = nil })
}

func tagResource(r *wire.Region, in *sdk.TagResourceInput) (*wire.Empty, error) {
	return editUnversioned(r, in.Resource, func(u *unversioned) { u.Tags.PutAll(in.Tags) })
}

func untagResource(r *wire.Region, in *sdk.UntagResourceInput) (*wire.Empty, error) {
	return editUnversioned(r, in.Resource, func(u *unversioned) { u.Tags.Delete(in.TagKeys...) })
}
