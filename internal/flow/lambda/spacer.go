package lambda

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/artifact"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/sanitize"
	"skiff/template"
)

// steerDeploy keeps a deploy from failing on a new Version resource that equals
// the function's newest version, which a push or a rollback may have left.
//
// If it can, it keeps the code's location, so that SAM asks for no version.
// Otherwise it first publishes a spacer: a version that nothing uses, and that
// differs from the one to come.
func (a alias) steerDeploy(t flow.Target, v flow.Verdict) flow.Verdict {
	if a.newest == nil {
		return v
	}
	code, isLocal := t.Artifacts["Code"]
	if isLocal && !a.newest.holds(code.Blob.Digest) {
		return v
	}
	if isLocal && v.Key != artifact.Rotate && sanitize.Packaged(code.Deployed) {
		v.Key = artifact.Keep
	}
	moves := isLocal && v.Key != artifact.Keep
	getsVersion := moves || asksForVersion(t)
	if getsVersion && a.mayRepeatNewest(t) {
		publish := func(ctx context.Context, _ flow.Save) (string, error) { return a.publishSpacer(ctx, t) }
		step := t.Step("its newest version equals the one to come", "publish a spacer version", publish)
		step.Intent = state.Mark([]string{"Description"}, nil)
		v.Prepare = []flow.Step{step}
	}
	return v
}

// asksForVersion reports whether an edit gives SAM's Version resource a new logical id.
func asksForVersion(t flow.Target) bool {
	if t.Deployed.Get("AutoPublishAlias") == nil {
		return true
	}
	if t.Wanted.Get("AutoPublishAliasAllProperties") != nil && t.Edited() {
		return true
	}
	hashed := []string{"Code", "Environment", "MemorySize", "SnapStart", "AutoPublishCodeSha256"}
	return slices.ContainsFunc(hashed, func(property string) bool { return t.Edited(property) })
}

// editsVersion reports whether an edit makes the function differ from a version, in what drift does not compare.
func editsVersion(t flow.Target, v version) bool {
	isListed := func(item *template.Node, arn string) bool { return item.Scalar() == arn }
	hasLayers := slices.EqualFunc(t.Wanted.Get("Layers").Elements(), v.layers(), isListed) // as after a swap
	editsLayers := t.Edited("Layers") && !hasLayers
	editsArchitecture := t.Edited(architectures) && (v.runsOnOther(t.Wanted) || architecture(t.Wanted) == "")
	return editsLayers || editsArchitecture || t.Edited("DurableConfig")
}

// mayRepeatNewest reports whether the function may equal its newest version once the deploy has updated it.
func (a alias) mayRepeatNewest(t flow.Target) bool {
	if len(a.drift(t, *a.newest)) > 0 {
		return false
	}
	if !a.newest.equals(a.current) { // a rollback left it, and this deploy may be the same again
		return true
	}
	newCode := t.Edited("Code") && a.stackOwnsNewest(t)
	return !newCode && !hasStep(t, layerFlow) && !editsVersion(t, *a.newest)
}

func (a alias) stackOwnsNewest(t flow.Target) bool {
	for _, physical := range t.Tree.Deployed.At(t.Stack.Path).Resources {
		if strings.HasSuffix(physical.ID, ":function:"+a.name+":"+a.newest.number()) {
			return true
		}
	}
	return false
}

const spacerDescription = "Unused. Skiff published this after version "

// publishSpacer changes the description for a moment, since Lambda publishes only what has changed.
func (a alias) publishSpacer(ctx context.Context, t flow.Target) (string, error) {
	original := aws.ToString(a.current.Description)
	if strings.HasPrefix(original, spacerDescription) { // the last attempt failed halfway
		original = t.Wanted.Get("Description").Scalar()
	}
	describe := func(text string) error {
		return a.applySettings(ctx, flow.Target{}, nil, flow.Settings{"Description": template.NewString(text)})
	}
	err := describe(spacerDescription + a.newest.number() + " to let a deploy pass.")
	if err != nil {
		return "", err
	}
	number, err := a.publish(ctx, lambda.PublishVersionInput{})
	if err != nil {
		return "", err
	}
	// Publishing gave $LATEST a new RevisionId.
	latest, err := a.await(ctx, "")
	if err != nil {
		return "", err
	}
	flow.Replace(a.reads, latestKey(a.name), latest)
	return "spacer version " + number + " published", describe(original)
}

type newestKey string

// newest returns the version that was published last, or nil.
func (f function) newest(ctx context.Context) (*version, error) {
	return flow.Once(f.reads, newestKey(f.name), func() (*version, error) {
		var newest *version
		highest := 0
		input := &lambda.ListVersionsByFunctionInput{FunctionName: &f.name}
		for pages := lambda.NewListVersionsByFunctionPaginator(f.api, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			for _, config := range page.Versions {
				if number, _ := strconv.Atoi(aws.ToString(config.Version)); number > highest {
					newest = &version{FunctionConfiguration: &config}
					highest = number
				}
			}
		}
		return newest, nil
	})
}
