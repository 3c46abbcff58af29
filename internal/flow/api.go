package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/state"
	"skiff/template"
)

// An api cannot be read back as it was written. So it is in sync when the
// record ties its file to the deployments that its stages serve.
type api struct {
	gateway
	stages stages
	// dropped lists the properties that an import would undo.
	dropped []string
}

// A gateway is what differs between REST and HTTP APIs.
type gateway interface {
	// importBody replaces the API's definition, and returns the service's warnings.
	importBody(ctx context.Context, c *Cloud, t *Target, body []byte) ([]string, error)
	// release makes every stage serve the API as it is now.
	release(ctx context.Context, c *Cloud, t *Target, current stages) (stages, error)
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

func (a api) diff(p *Plan, t *Target) verdict {
	source := t.artifact.Blob
	release := func(ctx context.Context, c *Cloud) (string, error) {
		served, err := a.release(ctx, c, t, a.stages)
		if err != nil {
			return "", err
		}
		return "definition updated", c.State.Update(ctx, t.tie(source.Digest, served.revision()))
	}
	if name, _ := t.scope.Text(t.Properties.Get("StageName")); name != "" && !rewritten(t.old.Get("StageName"), t.Properties.Get("StageName")) {
		if _, exists := a.stages[name]; !exists {
			return verdict{deploy: "has no stage " + name, rewrite: true}
		}
	}
	if p.justDeployed(t) {
		if a.servesDeploy(p, t) {
			return verdict{remember: t.tie(source.Digest, a.stages.revision())}
		}
		return verdict{steps: []Step{t.step("a stage serves an old deployment", "deploy stages", release)}}
	}
	if p.tied(t, source.Digest, a.stages.revision()) {
		return verdict{}
	}
	body, err := template.ParseValue(t.artifact.File, source.Data)
	if err == nil && body.Get("openapi") == nil && body.Get("swagger") == nil {
		err = errors.New(t.artifact.File + ": not an API's definition, since it has no openapi or swagger key")
	}
	if err != nil {
		return verdict{err: err}
	}
	if lost := cmp.Or(a.lost(t, body), p.addition(t)); lost != "" {
		return verdict{deploy: "definition may have changed, and an import would undo its " + lost, rewrite: true}
	}
	return verdict{rewrite: true, steps: []Step{t.step("definition changed", "import definition", func(ctx context.Context, c *Cloud) (string, error) {
		// Until the stages follow, the record must vouch for neither file.
		if err := c.State.Update(ctx, func(r *state.Record) { delete(r.Ties, t.path) }); err != nil {
			return "", err
		}
		warnings, err := a.importBody(ctx, c, t, source.Data)
		if err != nil {
			return "", err
		}
		for _, warning := range warnings {
			c.Events.Warnf("%s: %s", t.path, warning)
		}
		return release(ctx, c)
	})}}
}

// lost returns a property of the template that an import would drop or rename.
func (a api) lost(t *Target, body *template.Node) string {
	for _, property := range a.dropped {
		if t.Properties.Get(property) != nil {
			return property
		}
	}
	for property, key := range map[string]string{"Name": "title", "Description": "description"} {
		if value, err := t.scope.Text(t.Properties.Get(property)); err != nil || value != "" && value != body.Get("info", key).Scalar() {
			return fmt.Sprintf("%s, which is not the file's info.%s", property, key)
		}
	}
	return ""
}

// addition returns a resource of the stack that adds to the API, and that an import would remove.
func (p *Plan) addition(t *Target) string {
	harmless := regexp.MustCompile(`::(Deployment|Stage|BasePathMapping(V2)?|ApiMapping|DocumentationVersion)$`)
	for path, r := range p.users(t.path, func(r template.Resource) *template.Node {
		return cmp.Or(r.Properties.Get("RestApiId"), r.Properties.Get("ApiId"))
	}) {
		if strings.HasPrefix(r.Type, "AWS::ApiGateway") && !harmless.MatchString(r.Type) {
			return r.Type + " " + path
		}
	}
	return ""
}

// servesDeploy reports whether every stage serves what a deploy has just
// imported. A hand-written Deployment resource does not follow its API's body.
func (a api) servesDeploy(p *Plan, t *Target) bool {
	earlier, existed := before[api](p, t)
	if !existed {
		_, inStack := p.Before.Deployed.At(t.stack.Path).Physical(t.ID)
		return !inStack
	}
	old := map[string]bool{}
	for _, s := range earlier.stages {
		old[s.deployment] = true
	}
	for s := range p.Root.All() {
		if stack := p.Before.Deployed.At(s.Path); stack != nil {
			for _, resource := range stack.Resources {
				old[resource.ID] = true
			}
		}
	}
	for name, s := range a.stages {
		stillRight := !p.Before.Rewrite[t.path] && s.deployment == earlier.stages[name].deployment
		if old[s.deployment] && !s.automatic && !stillRight {
			return false
		}
	}
	return true
}

func failsOnWarnings(t *Target) bool {
	value, _ := t.scope.Text(t.Properties.Get("FailOnWarnings"))
	return value == "true"
}
