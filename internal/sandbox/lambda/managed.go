package lambda

import (
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

// latestPublished is the version that an unqualified invoke runs on Managed
// Instances. A push to $LATEST does not change it.
const latestPublished = "$LATEST.PUBLISHED"

func (f *function) isManaged() bool { return f.Latest.Config.CapacityProviderConfig != nil }

// invoked returns the version that an invoke with the qualifier would run.
func (f *function) invoked(qualifier string) (*version, error) {
	if qualifier == "" && f.isManaged() {
		return f.version(latestPublished)
	}
	return f.version(qualifier)
}

func (f *function) checkPublishTo(target types.FunctionVersionLatestPublished) error {
	switch {
	case target == "":
		return nil
	case target != types.FunctionVersionLatestPublishedLatestPublished:
		return invalidValue("PublishTo must be LATEST_PUBLISHED.")
	case !f.isManaged():
		return invalidValue("PublishTo needs a function with a CapacityProviderConfig.")
	}
	return nil
}

func (f *function) publishLatest(description *string) *version {
	f.Latest.Config.RevisionId = wire.NewRevisionID()
	f.LatestPublished = f.snapshot(latestPublished, description)
	return f.LatestPublished
}

// applyLatestPublished makes the version with the function. AWS does not say that
// an update renews it unasked, so here none does.
func (f *function) applyLatestPublished(c wire.Change) {
	due := f.LatestPublished == nil || c.Text("PublishToLatestPublished") == "true"
	if f.isManaged() && due {
		f.publishLatest(nil)
	}
}
