package lambda

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"golang.org/x/sync/errgroup"

	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/internal/stack"
)

// Alias is the flow of a function's AutoPublishAlias.
func (c *Client) Alias() flow.Flow {
	claims := flow.Claims{Name: "Alias", Type: functionType, FollowsLayers: true}
	return flow.Flow{Claims: claims, Observe: c.observeAlias}
}

// An alias is in sync when its version has the wanted code and the settings of
// $LATEST, and no step is about to change those.
type alias struct {
	function
	found           *lambda.GetAliasOutput // nil if there is none
	current, served version                // $LATEST, and the alias's
	newest          *version               // the last published; read only for a deploy
}

type aliasKey struct{ function, name string }

func (c *Client) observeAlias(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
	name := t.Wanted.Get("AutoPublishAlias")
	if !stack.Known(name) {
		return nil, errors.New("its AutoPublishAlias cannot be computed")
	}
	if name.Scalar() == "" {
		return nil, nil
	}
	f := c.function(reads, t)
	a, err := flow.Once(reads, aliasKey{f.name, name.Text}, func() (alias, error) { return f.readAlias(ctx, name.Text) })
	if err == nil && t.Deploying {
		a.newest, err = f.newest(ctx)
	}
	return a, err
}

func (f function) readAlias(ctx context.Context, name string) (alias, error) {
	a := alias{function: f}
	var group errgroup.Group
	group.Go(func() (err error) {
		a.current, err = f.latest(ctx)
		return err
	})
	group.Go(func() (err error) {
		a.found, err = f.api.GetAlias(ctx, &lambda.GetAliasInput{FunctionName: &f.name, Name: &name})
		if flow.IsGone(err) {
			return nil
		} else if err != nil {
			return err
		}
		a.served, err = f.get(ctx, aws.ToString(a.found.FunctionVersion))
		return err
	})
	err := group.Wait()
	return a, err
}

// Revision implements flow.Live.
func (a alias) Revision() string {
	if a.found == nil {
		return ""
	}
	return a.served.number()
}

// Diff implements flow.Live.
func (a alias) Diff(t flow.Target) flow.Verdict { return a.steerDeploy(t, a.diff(t)) }

func (a alias) diff(t flow.Target) flow.Verdict {
	isNew := t.Deployed != nil && t.Deployed.Get("AutoPublishAlias") == nil
	if a.found == nil && isNew && t.AwaitsDeploy("AutoPublishAlias") { // which holds no push back
		return flow.InSync()
	}
	if a.found == nil {
		return flow.Deploy("its alias does not exist")
	}
	name := aws.ToString(a.found.Name)
	behind := a.isBehind(t, a.served, a.current)
	obstacle := a.obstacle(t)
	switch {
	case obstacle == "" && behind && isBeingDeployed(t):
		return flow.Wait(deployMayPublish)
	case obstacle == "" && behind:
		return flow.Push(t.Step("alias "+name+" has to move", "move alias "+name, a.move))
	case obstacle == "":
		return flow.InSync()
	case behind && t.BeforeDeploy != nil:
		return flow.Deploy(fmt.Sprintf("no new version reached alias %s; edit the code, or publish a version and "+
			`run "aws lambda update-alias --function-name %s --name %[1]s --function-version N"`, name, a.name))
	case behind: // only a new code location makes SAM publish a version
		return flow.Deploy(fmt.Sprintf("alias %s has to move, and %s", name, obstacle)).Rotating()
	}
	v := flow.InSync()
	if isWeighted(a.found) {
		v = v.Noting("alias " + name + " sends part of its traffic to another version")
	}
	if len(a.drift(t, a.served)) > 0 || editsVersion(t, a.served) || a.editsUnknown(t) {
		return v.Rotating()
	}
	return v
}

// isBehind reports whether a published version lacks what $LATEST has, or is about to get.
func (f function) isBehind(t flow.Target, published, latest version) bool {
	lacksSettings := len(f.drift(t, published)) > 0
	if hasStep(t, layerFlow) || lacksArchitecture(t, published) {
		return true
	}
	if hasStep(t, settingsFlow) && lacksSettings {
		return true
	}
	newCode := published.hash() != latest.hash() || hasStep(t, codeFlow)
	if code, isLocal := t.Artifacts["Code"]; isLocal && t.Selected {
		newCode = !published.holds(code.Blob.Digest)
	}
	// What someone set on $LATEST by hand is no reason to publish it.
	byHand := len(f.drift(t, latest)) > 0 && !lacksSettings && slices.Equal(published.layers(), latest.layers())
	newSettings := published.fingerprint() != latest.fingerprint() && !byHand
	return newCode || newSettings || !published.settled()
}

// deployMayPublish is why no version is published for a function that a running deploy updates.
const deployMayPublish = "the running deploy may publish a version of it"

// isBeingDeployed reports whether a running deploy changes the function or one of
// its layers. Its Version would then fail on one that skiff had just published.
func isBeingDeployed(t flow.Target) bool {
	if t.DuringDeploy == nil {
		return false
	}
	isWritten := func(r *stack.Resource) bool { return t.DeployWrites(r.Path) }
	return isWritten(t.Resource) || slices.ContainsFunc(t.Layers, isWritten)
}

// hasStep reports whether a flow has planned a step on the target.
func hasStep(t flow.Target, name string) bool {
	return slices.ContainsFunc(t.Earlier, func(step flow.Step) bool { return step.Name == name })
}

// drift returns the settings in which a version is known to differ from the template.
func (f function) drift(t flow.Target, v version) []string {
	if t.Opaque {
		return nil
	}
	return slices.DeleteFunc(f.flatten(t.Wanted).Drift(f.settings(v)), func(name string) bool {
		return name == "Description" && v.number() != "$LATEST" // a version has its own
	})
}

// editsUnknown reports whether an edit gives a setting a value that cannot be computed, which drift cannot see.
func (f function) editsUnknown(t flow.Target) bool {
	wanted := f.flatten(t.Wanted)
	return slices.ContainsFunc(wanted.Differences(f.flatten(t.Deployed)), func(name string) bool {
		_, known := wanted.Get(name)
		return !known
	})
}

// obstacle says why skiff must not move the alias itself, if it must not.
func (a alias) obstacle(t flow.Target) string {
	switch where := untrackedUse(t, "Version"); {
	case where != "":
		return where
	case isWeighted(a.found):
		return "it is shifting traffic"
	case isGradual(t):
		return "its DeploymentPreference leaves that to CodeDeploy"
	}
	return ""
}

func isWeighted(a *lambda.GetAliasOutput) bool {
	return a.RoutingConfig != nil && len(a.RoutingConfig.AdditionalVersionWeights) > 0
}

func isGradual(t flow.Target) bool {
	preference := t.Wanted.Get("DeploymentPreference")
	return preference != nil && !strings.EqualFold(preference.Get("Enabled").Scalar(), "false")
}

func (a alias) move(ctx context.Context, _ flow.Save) (string, error) {
	number, err := a.publish(ctx, lambda.PublishVersionInput{})
	if err != nil {
		return "", err
	}
	name := aws.ToString(a.found.Name)
	did := fmt.Sprintf("alias %s moved to version %s", name, number)
	moved, err := a.api.UpdateAlias(ctx, &lambda.UpdateAliasInput{
		FunctionName:    &a.name,
		Name:            &name,
		FunctionVersion: &number,
		RevisionId:      a.found.RevisionId,
	})
	// A race may be with our own lost reply, and provisioned concurrency shifts by weights.
	lostRace := raced(err)
	shifting := err == nil && moved.RoutingConfig != nil
	if !lostRace && !shifting {
		return did, err
	}
	return did, awsclient.Poll(ctx, "alias "+name, longestUpdate, func() (bool, error) {
		now, err := a.api.GetAlias(ctx, &lambda.GetAliasInput{FunctionName: &a.name, Name: &name})
		switch {
		case err != nil:
			return false, err
		case shifting && isWeighted(now):
			return false, nil
		case aws.ToString(now.FunctionVersion) != number:
			return false, awsclient.ErrChanged
		}
		return true, nil
	})
}
