// Package apigateway has the flows for REST and HTTP APIs.
package apigateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/telemetry"
	"skiff/template"
)

const fileProperty = "BodyS3Location"

// A gateway is what differs between REST and HTTP APIs.
type gateway interface {
	stages(ctx context.Context, id string) (stages, error)
	// importBody replaces the API's definition, and returns the service's warnings.
	importBody(ctx context.Context, t flow.Target, body []byte) ([]string, error)
	// release makes every stage serve the API as it is now.
	release(ctx context.Context, t flow.Target, current stages) (stages, error)
}

// stages holds an API's stages by name.
type stages map[string]stage

type stage struct {
	deployment string
	automatic  bool // it deploys by itself
	cached     bool
}

func (s stages) revision() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, name+"="+s[name].deployment)
	}
	return strings.Join(parts, ",")
}

// An api cannot be read back as it was written. So it is in sync when a receipt
// says that the deployments which its stages serve came from its source.
type api struct {
	gateway
	name   string // of the flow
	events *telemetry.Stream
	// dropped lists the properties that an import would undo.
	dropped []string

	served stages
	file   *flow.File // nil if its definition is in the template
}

type stagesKey string

// flow returns the flow for a type, of which a is the part that no read fills in.
func (a api) flow(resourceType string) flow.Flow {
	claims := flow.Claims{Name: a.name, Type: resourceType, Code: []string{fileProperty}, Hot: []string{bodyProperty}}
	return flow.Flow{Claims: claims, Observe: a.observe}
}

func (a api) observe(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
	var err error
	a.file, err = reads.File(ctx, t, fileProperty)
	if err != nil {
		return nil, flow.Optional(err)
	}
	maySwap := t.Hotswap && t.Edited(bodyProperty)
	hasLocalFile := a.file != nil && a.file.Local
	needed := maySwap || t.Marked(bodyProperty) || hasLocalFile
	if !needed && a.file == nil && !stageMayLag(t) && !mayBeLost(t) {
		return nil, nil
	}
	read := func() (stages, error) { return a.stages(ctx, t.PhysicalID) }
	a.served, err = flow.Once(reads, stagesKey(a.name+t.PhysicalID), read)
	if !needed {
		err = flow.Optional(err)
	}
	return a, err
}

// Revision implements flow.Live.
func (a api) Revision() string { return a.served.revision() }

// Diff implements flow.Live.
func (a api) Diff(t flow.Target) flow.Verdict {
	if a.file == nil {
		return a.diffBody(t)
	}
	if t.Swap && t.Edited(bodyProperty) {
		return flow.Deploy("its definition moved to a file")
	}
	if name := t.Wanted.Get("StageName").Scalar(); name != "" && !t.Edited("StageName") && a.file.Local {
		if _, exists := a.served[name]; !exists {
			return flow.Deploy("has no stage " + name).Rotating()
		}
	}
	receipt := state.Receipt{Source: a.file.Digest, Revision: a.Revision()}
	vouched := flow.InSync().Remembering(receipt.Save)
	sent := t.JustWrote(fileProperty)
	switch {
	case sent && a.servesDeploy(t):
		return vouched
	case justChangedAdditions(t) && !a.servesDeploy(t) && receipt == t.Entry.Receipt:
		return flow.Push(a.releaseStep(t, a.file.Digest))
	case receipt == t.Entry.Receipt && !sent:
		return flow.InSync()
	}
	body, err := parseBody(a.file)
	if err != nil && a.file.Local && !sent {
		return flow.Refuse(fmt.Errorf("%s: %w", t.Path, err))
	}
	obstacle := a.obstacle(t, body)
	importable := err == nil && obstacle == ""
	wasInSync, stagesStayed := a.beforeDeploy(t)
	needsRelease := stagesStayed || !importable
	showsNoPush := !importable || a.servesStack(t)
	switch {
	case sent && needsRelease:
		return flow.Push(a.releaseStep(t, a.file.Digest))
	case !a.file.Local && t.Entry.Receipt.Revision != a.Revision() && showsNoPush:
		return vouched // no push of skiff's is live
	case importable:
		return flow.Push(a.importStep(t, a.file.Blob)).Rotating()
	case wasInSync && a.servesDeploy(t):
		return vouched
	case !a.file.Local:
		return flow.Stuck("a stage serves another definition than " + a.file.Name + "; give that a new key, and sync again")
	}
	return flow.Deploy("definition may have changed, and an import would undo its " + obstacle).Rotating()
}

func parseBody(file *flow.File) (*template.Node, error) {
	body, err := template.ParseValue(file.Name, file.Data)
	if err == nil && body.Get("openapi") == nil && body.Get("swagger") == nil {
		err = errors.New(file.Name + ": not an API's definition, since it has no openapi or swagger key")
	}
	return body, err
}

// beforeDeploy compares the API with what it was before the deploy that has just ended.
func (a api) beforeDeploy(t flow.Target) (wasInSync, stagesStayed bool) {
	if t.BeforeDeploy == nil {
		return false, false
	}
	before, observed := t.BeforeDeploy.Find(a.name, t.Path).(api)
	if !observed || before.file == nil {
		return false, false
	}
	wasInSync = t.Entry.Receipt == state.Receipt{Source: a.file.Digest, Revision: before.Revision()}
	return wasInSync, before.Revision() == a.Revision()
}

// obstacle returns what an import would drop or rename, of all that the template sets.
func (a api) obstacle(t flow.Target, body *template.Node) string {
	given := func(property string) *template.Node {
		if a.file == nil { // an expansion shows what SAM does not put in the body
			return t.Wanted.Get(property)
		}
		return cmp.Or(t.Wanted.Get(property), t.Wanted.Get("SAM."+property))
	}
	for _, property := range a.dropped {
		if value := given(property); value != nil && !isEndpointType(property, value) {
			return property
		}
	}
	for _, info := range []struct{ property, key string }{{"Name", "title"}, {"Description", "description"}} {
		value := given(info.property)
		if value != nil && value.Text != body.Get("info", info.key).Scalar() {
			return fmt.Sprintf("%s, which is not the definition's info.%s", info.property, info.key)
		}
	}
	if added := additions(t); len(added) > 0 {
		return added[0].Type + " " + added[0].Path
	}
	return ""
}

// isEndpointType reports whether a property gives only the endpoint's type. An import keeps that, unlike VPC endpoints.
func isEndpointType(property string, value *template.Node) bool {
	switch property {
	case "EndpointConfiguration":
		return len(value.With(nil, "Type").With(nil, "Types").Entries()) == 0
	case "Parameters":
		return len(value.With(nil, "endpointConfigurationTypes").Entries()) == 0
	}
	return false
}

func (a api) importStep(t flow.Target, body blob.Blob) flow.Step {
	release := a.releaseStep(t, body.Digest).Run
	step := t.Step("definition changed", "import definition", func(ctx context.Context, save flow.Save) (string, error) {
		warnings, err := a.importBody(ctx, t, body.Data)
		if err != nil {
			return "", err
		}
		for _, warning := range warnings {
			a.events.Warnf("%s: %s", t.Path, warning)
		}
		return release(ctx, save)
	})
	// Until the stages follow, the record must vouch for neither file.
	step.Intent = state.Receipt{Revision: a.Revision()}.Save
	return step
}

func (a api) releaseStep(t flow.Target, source blob.Digest) flow.Step {
	release := func(ctx context.Context, save flow.Save) (string, error) {
		served, err := a.release(ctx, t, a.served)
		if err != nil {
			return "", err
		}
		return "definition updated", save(state.Receipt{Source: source, Revision: served.revision()}.Save)
	}
	return t.Step("a stage serves an old deployment", "deploy stages", release)
}

func failsOnWarnings(t flow.Target) bool { return t.Wanted.Get("FailOnWarnings").Scalar() == "true" }
