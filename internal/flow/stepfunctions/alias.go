package stepfunctions

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

// aliasMark says in the record that skiff has moved the alias.
const aliasMark = "AutoPublishAlias"

// An alias is a machine's AutoPublishAlias. It follows a swap of an inline definition.
type alias struct {
	arn        string
	isSplit    bool           // between two versions
	definition *template.Node // of its version
}

type aliasKey string

// observeAlias returns nil unless a swap is, or may be, in play.
func observeAlias(ctx context.Context, api *sfn.Client, reads *flow.Reads, t flow.Target) (*alias, error) {
	name := t.Wanted.Get("AutoPublishAlias")
	maySwap := t.Hotswap && isEdited(t)
	needed := maySwap || t.Marked(aliasMark)
	isWorthReading := needed || t.Tree.Record.Incomplete
	if name.Scalar() == "" || !stack.Known(name) || !isWorthReading {
		return nil, nil
	}
	arn := t.PhysicalID + ":" + name.Text
	found, err := flow.Once(reads, aliasKey(arn), func() (*alias, error) { return readAlias(ctx, api, arn) })
	if !needed && awsclient.Denied(err) { // then no swap of this user's has moved it
		return nil, nil
	}
	return found, err
}

func readAlias(ctx context.Context, api *sfn.Client, arn string) (*alias, error) {
	reply, err := api.DescribeStateMachineAlias(ctx, &sfn.DescribeStateMachineAliasInput{StateMachineAliasArn: &arn})
	if awsclient.Is(err, "ResourceNotFound") {
		return nil, nil
	} else if err != nil || len(reply.RoutingConfiguration) == 0 {
		return nil, err
	}
	definition, err := readDefinition(ctx, api, *reply.RoutingConfiguration[0].StateMachineVersionArn)
	return &alias{arn: arn, isSplit: len(reply.RoutingConfiguration) > 1, definition: definition}, err
}

// obstacle says why skiff must not move the alias itself, if it must not.
func (a *alias) obstacle(t flow.Target) string {
	switch {
	case a == nil:
		return "only a deploy moves its alias"
	case a.isSplit:
		return "its alias is shifting traffic"
	case t.Wanted.Get("DeploymentPreference") != nil:
		return "its DeploymentPreference leaves its alias to a deploy"
	}
	if uses := t.Tree.Uses(t.Path + ".Version"); len(uses) > 0 {
		return uses[0].Path + " holds its version"
	}
	return ""
}

// diffAlias returns the verdict that gives the machine and its alias a definition.
func (m machine) diffAlias(t flow.Target, wanted *template.Node) flow.Verdict {
	v := flow.InSync()
	if !wanted.Equal(m.definition) || !wanted.Equal(m.alias.definition) {
		if t.DuringDeploy != nil && t.DeployWrites(t.Path) {
			return flow.Wait("the running deploy may publish a version of it")
		}
		v = flow.Push(m.aliasStep(t, wanted))
	}
	if t.StackAgrees(inline()...) {
		v.Remember = state.Mark(nil, []string{aliasMark})
	}
	return v
}

func (m machine) aliasStep(t flow.Target, definition *template.Node) flow.Step {
	// A stack's version fails if the machine's revision is published already. With
	// blanks that no template has, the definition that a deploy sends is a new revision.
	text := definition.String() + "\n\t \n"
	move := func(ctx context.Context, _ flow.Save) (string, error) {
		revision, err := m.update(ctx, t.PhysicalID, text)
		if err != nil {
			return "", err
		}
		publish := &sfn.PublishStateMachineVersionInput{StateMachineArn: &t.PhysicalID, RevisionId: revision}
		version, err := m.api.PublishStateMachineVersion(ctx, publish)
		if err != nil {
			return "", err
		}
		route := types.RoutingConfigurationListItem{StateMachineVersionArn: version.StateMachineVersionArn, Weight: 100}
		_, err = m.api.UpdateStateMachineAlias(ctx, &sfn.UpdateStateMachineAliasInput{
			StateMachineAliasArn: &m.alias.arn,
			RoutingConfiguration: []types.RoutingConfigurationListItem{route},
		})
		return "definition updated, and its alias moved", err
	}
	step := t.Step("definition changed", "update definition", move)
	step.Intent = state.Mark([]string{aliasMark}, nil)
	step.Swaps = true
	step.Undoes = m.undoes(t, definition)
	return step
}
