// Package flow brings single resources up to date through their own APIs.
//
// Every flow has one shape: it observes what is live, and then diffs that with
// what is wanted, purely, into steps that apply the change and await it.
// Adding one takes a file, and a row in kinds.
package flow

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/project"
	"skiff/internal/state"
	"skiff/telemetry"
)

// A kind is a flow, and the resource types that it serves.
type kind struct {
	name  string
	types []string
	// observe returns nil if the flow has nothing to do with the target.
	observe func(context.Context, *Cloud, *World, *Target) (live, error)
	// follows says that it also serves a function of which only a layer is selected.
	follows bool
	// hot lists the properties that it can swap, if swappable agrees.
	hot       []string
	swappable func(*Target) bool
}

// kinds returns the flows. On one resource they run in this order, and each
// sees the steps that those before it planned.
func kinds() []kind {
	functions := []string{serverlessFunction, lambdaFunction}
	return []kind{
		{name: "Layer", types: []string{"AWS::Serverless::LayerVersion", "AWS::Lambda::LayerVersion"}, observe: observeLayer},
		{name: codeKind, types: functions, observe: observeFunction, swappable: codeSwappable, hot: []string{"InlineCode", "Code.ZipFile"}},
		{
			name: "Settings", types: functions, observe: observeSettings, swappable: settingsSwappable,
			hot: []string{"Environment", "MemorySize", "Timeout", "Handler", "Description"},
		},
		{name: "Alias", types: []string{serverlessFunction}, observe: observeAlias, follows: true},
		{
			name: "StateMachine", types: []string{"AWS::Serverless::StateMachine", "AWS::StepFunctions::StateMachine"},
			observe: observeMachine, swappable: machineSwappable, hot: []string{"Definition", "DefinitionString"},
		},
		{name: "RestApi", types: []string{"AWS::Serverless::Api", "AWS::ApiGateway::RestApi"}, observe: observeRestAPI},
		{name: "HttpApi", types: []string{"AWS::Serverless::HttpApi", "AWS::ApiGatewayV2::Api"}, observe: observeHTTPAPI},
		{name: directKind, types: []string{project.DirectBlock}, observe: observeDirect},
	}
}

// Serves reports whether some flow serves a resource type.
func Serves(resourceType string) bool {
	return slices.ContainsFunc(kinds(), func(k kind) bool { return slices.Contains(k.types, resourceType) })
}

// A live is what AWS holds for one resource.
type live interface {
	// diff does no I/O. The plan holds what earlier flows decided.
	diff(p *Plan, t *Target) verdict
}

// A verdict is what one flow makes of one resource. The zero verdict is "in sync".
type verdict struct {
	steps []Step
	// deploy says why no flow will do.
	deploy string
	// rewrite says that a deploy must write the artifact again, even unchanged.
	rewrite bool
	// keep tells whether a deploy must leave the artifact's location alone.
	keep func(context.Context, *Cloud) (bool, error)
	// held has the work that it leaves out, and why.
	held []telemetry.Reason
	// notes are for the user. So is drift, unless a deploy may explain it.
	notes, drift []string
	// remember edits the record, once the steps have succeeded.
	remember func(*state.Record)
	// err says that nothing may change: the source is wrong, or AWS is out of reach.
	err error
}

// A Step is one change to one resource. It runs after all earlier steps on
// that resource, and on those in after.
type Step struct {
	Kind, Path, Type string
	What             string // why it is needed
	// Uses is the artifact whose bytes it sends, if any.
	Uses *artifact.Blob

	action string // what it does, for an error
	after  []string
	// run applies the change and awaits it, and says what it did.
	run      runner
	remember func(*state.Record)
}

// Reason returns the step as the user reads it in a plan.
func (s Step) Reason() telemetry.Reason { return telemetry.Reason{Resource: s.Path, What: s.What} }

// A Snapshot is a world with what is live in it.
type Snapshot struct {
	*World
	found []*observation
}

type observation struct {
	kind   kind
	target *Target
	live   live
	err    error
}

// Observe reads, in parallel, what is live for the world's selected resources.
func (c *Cloud) Observe(ctx context.Context, w *World) *Snapshot {
	w.findTargets()
	snapshot := &Snapshot{World: w}
	var reads sync.WaitGroup
	for _, k := range kinds() {
		for _, t := range w.targets {
			if !slices.Contains(k.types, t.Type) || !t.selected && (!k.follows || !t.usesSelectedLayer) {
				continue
			}
			o := &observation{kind: k, target: t}
			snapshot.found = append(snapshot.found, o)
			if t.physical != "" {
				reads.Go(func() { o.live, o.err = k.observe(ctx, c, w, t) })
			}
		}
	}
	reads.Wait()
	return snapshot
}

func (o *observation) verdict(p *Plan) verdict {
	t := o.target
	switch {
	case t.physical == "" && t.artifact != nil:
		return verdict{deploy: "is not in the stack"}
	case awsclient.Unreachable(o.err):
		return verdict{err: o.err}
	case isGone(o.err):
		return verdict{deploy: "was deleted by hand; rename it in the template to make it again"}
	case o.err != nil:
		return verdict{deploy: fmt.Sprintf("could not be read: %v", o.err), rewrite: t.hasDefinition()}
	case o.live == nil:
		return verdict{}
	}
	return o.live.diff(p, t)
}
