// Package stepfunctions has the flow for state machines.
package stepfunctions

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"skiff/internal/awsclient"
	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

const (
	flowName     = "StateMachine"
	fileProperty = "DefinitionS3Location"
)

// inline has the properties that shape a definition, but for its file.
func inline() []string { return []string{"Definition", "DefinitionString", "DefinitionSubstitutions"} }

// Definition is the flow of a state machine's definition.
func Definition(cfg aws.Config) flow.Flow {
	api := flow.Lazy(sfn.NewFromConfig, cfg)
	const machineType = "AWS::StepFunctions::StateMachine"
	return flow.Flow{
		Claims: flow.Claims{Name: flowName, Type: machineType, Code: []string{fileProperty}, Hot: inline()},
		Observe: func(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
			return observe(ctx, api(), reads, t)
		},
	}
}

// A machine is in sync when its live definition is the wanted one. Where part of
// that cannot be computed, the rest must match, and a receipt vouches for the part.
type machine struct {
	api        *sfn.Client
	definition *template.Node
	file       *flow.File // nil if the definition is in the template
	alias      *alias     // nil unless a swap may move it
}

type definitionKey string

func observe(ctx context.Context, api *sfn.Client, reads *flow.Reads, t flow.Target) (flow.Live, error) {
	file, err := reads.File(ctx, t, fileProperty)
	hasSource := file != nil || written(t.Wanted) != nil
	if err != nil || !hasSource {
		return nil, flow.Optional(err)
	}
	m := machine{api: api, file: file}
	read := func() (*template.Node, error) { return readDefinition(ctx, api, t.PhysicalID) }
	m.definition, err = flow.Once(reads, definitionKey(t.PhysicalID), read)
	if file != nil && !file.Local {
		err = flow.Optional(err)
	}
	if err == nil && file == nil {
		m.alias, err = observeAlias(ctx, api, reads, t)
	}
	return m, err
}

func readDefinition(ctx context.Context, api *sfn.Client, arn string) (*template.Node, error) {
	reply, err := api.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &arn})
	if err != nil {
		return nil, err
	}
	return template.ParseValue("the live definition", []byte(aws.ToString(reply.Definition)))
}

// Revision implements flow.Live.
func (m machine) Revision() string { return blob.Sum([]byte(m.definition.String())).String() }

// Diff implements flow.Live.
func (m machine) Diff(t flow.Target) flow.Verdict {
	wanted, err := compute(t.Path, t.Wanted, m.file)
	switch {
	case m.file == nil && awaitsDeploy(t):
		return m.beforeDeploy(t, wanted)
	case err != nil && m.file != nil && m.file.Local:
		return flow.Refuse(fmt.Errorf("%s: %w", t.Path, err))
	case err != nil && t.Swap && isEdited(t):
		return flow.Deploy(err.Error())
	case err != nil: // CloudFormation took it, so it knows better
		return flow.InSync()
	case t.Opaque && m.file == nil:
		return flow.InSync()
	case wanted.unknown == "" && m.alias.obstacle(t) == "":
		return m.diffAlias(t, wanted.Node)
	case wanted.unknown == "" && wanted.Equal(m.definition):
		return flow.InSync()
	}
	receipt := state.Receipt{Source: m.source(t, wanted), Revision: m.Revision()}
	matches := wanted.matches(m.definition)
	isVouchedFor := m.deployVouches(t) || m.hasFirstReleaseReceipt(t)
	switch {
	case receipt == t.Entry.Receipt:
		return flow.InSync()
	case matches && isVouchedFor:
		return flow.InSync().Remembering(receipt.Save)
	}
	why := wanted.unknown
	if why == "" && t.Wanted.Get("AutoPublishAlias") != nil {
		why = m.alias.obstacle(t)
	}
	canRotate := m.file != nil && m.file.Local
	switch {
	case why == "":
		return flow.Push(m.step(t, wanted.Node)).Rotating().
			Noting(flow.StaleVersionNotes(t, "AWS::StepFunctions::StateMachineVersion")...)
	case canRotate || isEdited(t):
		return flow.Deploy("definition may have changed, and " + why).Rotating()
	case matches:
		return flow.InSync()
	}
	return flow.Stuck("its definition changed outside the template, and " + why + "; edit it to deploy it again")
}

func isEdited(t flow.Target) bool {
	return slices.ContainsFunc(inline(), func(property string) bool { return t.Edited(property) })
}

func awaitsDeploy(t flow.Target) bool {
	return slices.ContainsFunc(inline(), func(property string) bool { return t.AwaitsDeploy(property) })
}

// beforeDeploy leaves an edit in the template to the deploy. But if that makes
// part of it unknown, CloudFormation may find it unchanged and leave a swap in place.
func (m machine) beforeDeploy(t flow.Target, wanted pattern) flow.Verdict {
	v := flow.InSync()
	deployed, err := compute(t.Path, t.Deployed, nil)
	if err == nil && deployed.unknown == "" && wanted.unknown != "" && !deployed.Equal(m.definition) {
		v.Prepare = []flow.Step{m.step(t, deployed.Node)}
		if m.alias.obstacle(t) == "" {
			v.Prepare = []flow.Step{m.aliasStep(t, deployed.Node)}
		}
	}
	return v
}

// source returns the digest of all that shapes the definition. What cannot be
// computed can change with any deploy, so then the stack's time counts too.
func (m machine) source(t flow.Target, wanted pattern) blob.Digest {
	text := wanted.String()
	if wanted.unknown != "" {
		text += t.Wanted.Get("DefinitionSubstitutions").String() + t.Tree.Stack.Changed.UTC().String()
	}
	return blob.Sum([]byte(text))
}

// hasFirstReleaseReceipt reports whether the record has the older form of a receipt, which covers only the file.
func (m machine) hasFirstReleaseReceipt(t flow.Target) bool {
	return m.file != nil && !isEdited(t) && t.Entry.Receipt == state.Receipt{Source: m.file.Digest, Revision: m.Revision()}
}

// deployVouches reports whether a deploy has just written the definition, or has found it in sync.
func (m machine) deployVouches(t flow.Target) bool {
	if t.BeforeDeploy == nil {
		return false
	}
	before := t.BeforeDeploy.Find(flowName, t.Path)
	wasInSync := before != nil && before.Revision() == t.Entry.Receipt.Revision
	return wasInSync || t.JustWrote(append(inline(), fileProperty)...)
}

func (m machine) step(t flow.Target, definition *template.Node) flow.Step {
	step := t.Step("definition changed", "update definition", func(ctx context.Context, _ flow.Save) (string, error) {
		_, err := m.update(ctx, t.PhysicalID, definition.String())
		return "definition updated", err
	})
	step.Swaps = m.file == nil
	step.Undoes = m.undoes(t, definition)
	return step
}

// undoes returns the change to the live definition, if no edit to the template or to a file shows it.
func (m machine) undoes(t flow.Target, definition *template.Node) []flow.Undo {
	if m.file != nil || isEdited(t) || definition.Equal(m.definition) {
		return nil
	}
	return []flow.Undo{{Setting: "Definition", Live: m.definition, Wanted: definition}}
}

// update returns once the definition reads back. Until then, the next sync would take the old one for live.
func (m machine) update(ctx context.Context, arn, text string) (revision *string, _ error) {
	updated, err := m.api.UpdateStateMachine(ctx, &sfn.UpdateStateMachineInput{StateMachineArn: &arn, Definition: &text})
	if err != nil {
		return nil, err
	}
	return updated.RevisionId, awsclient.Poll(ctx, "the new definition", time.Minute, func() (bool, error) {
		now, err := m.api.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &arn})
		if err != nil {
			return false, err
		}
		return aws.ToString(now.RevisionId) == aws.ToString(updated.RevisionId) || aws.ToString(now.Definition) == text, nil
	})
}
