package flow

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
	"skiff/internal/textfile"
	"skiff/template"
)

// A machine is in sync when its live definition is the wanted one or, where
// that cannot be computed, is the one that the record ties to the file.
type machine struct{ definition *template.Node }

func (m machine) revision() string { return archive.Sum([]byte(m.definition.String())).String() }

func observeMachine(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
	if t.artifact == nil && inlineDefinition(t.Properties) == nil {
		return nil, nil
	}
	return once(c, "machine "+t.physical, func() (live, error) {
		reply, err := c.sfn.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &t.physical})
		if err != nil {
			return nil, err
		}
		definition, err := template.ParseValue("the live definition", []byte(aws.ToString(reply.Definition)))
		return machine{definition}, err
	})
}

func inlineDefinition(properties *template.Node) *template.Node {
	return cmp.Or(properties.Get("Definition"), properties.Get("DefinitionString"))
}

func machineSwappable(t *Target) bool {
	return computeInline(t, t.old) != nil && computeInline(t, t.Properties) != nil || !rewritten(inlineDefinition(t.old), inlineDefinition(t.Properties))
}

func (m machine) diff(p *Plan, t *Target) verdict {
	if t.artifact == nil {
		v, settled := inline(p, t, m, inlineDefinition(t.Properties), inlineDefinition(t.old))
		if definition := computeInline(t, t.Properties); !settled && definition != nil {
			return m.diffDefinition(p, t, definition)
		}
		return v
	}
	source := t.artifact.Blob
	if p.justDeployed(t) || p.tied(t, source.Digest, m.revision()) {
		return verdict{remember: t.tie(source.Digest, m.revision())}
	}
	text, unknown := substitute(t, source.Data)
	definition, err := parseDefinition(t.artifact.File, text)
	switch {
	case err != nil:
		return verdict{err: err}
	case unknown != "":
		return verdict{deploy: "definition may have changed, and " + unknown, rewrite: true}
	case !definition.Equal(m.definition) && t.Properties.Get("AutoPublishAlias") != nil:
		return verdict{deploy: "definition changed, and only a deploy moves its alias", rewrite: true}
	}
	return m.diffDefinition(p, t, definition)
}

func (m machine) diffDefinition(p *Plan, t *Target, definition *template.Node) verdict {
	if definition.Equal(m.definition) {
		return verdict{}
	}
	step := t.step("definition changed", "update definition", func(ctx context.Context, c *Cloud) (string, error) {
		updated, err := c.sfn.UpdateStateMachine(ctx, &sfn.UpdateStateMachineInput{StateMachineArn: &t.physical, Definition: aws.String(definition.String())})
		if err != nil {
			return "", err
		}
		// Until it reads back, the next sync would take the old definition for live.
		return "definition updated", awsclient.Poll(ctx, "the new definition", time.Minute, func() (bool, error) {
			now, err := c.sfn.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &t.physical})
			return err == nil && (aws.ToString(now.RevisionId) == aws.ToString(updated.RevisionId) || aws.ToString(now.Definition) == definition.String()), err
		})
	})
	return verdict{steps: []Step{step}, rewrite: true, notes: p.pinned(t, "AWS::StepFunctions::StateMachineVersion")}
}

// computeInline returns an inline definition, if it is known and may be pushed.
func computeInline(t *Target, properties *template.Node) *template.Node {
	written, err := t.scope.Evaluate(inlineDefinition(properties))
	if err != nil || written == nil || t.Properties.Get("AutoPublishAlias") != nil {
		return nil
	}
	text, unknown := substitute(t, []byte(cmp.Or(written.Text, written.String())))
	if definition, err := parseDefinition(t.path, text); err == nil && unknown == "" {
		return definition
	}
	return nil
}

var substitution = regexp.MustCompile(`\$\{[^{}"]+\}`)

// substitute applies DefinitionSubstitutions to a definition's text, as
// CloudFormation does. If one cannot be computed, unknown says why.
func substitute(t *Target, source []byte) (text, unknown string) {
	// JSON may have a placeholder outside quotes, so it need not parse yet.
	text = textfile.Decode(source)
	if parsed, err := template.ParseValue("", source); err == nil && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = parsed.String()
	}
	values, chooseErr := t.scope.Choose(t.Properties.Get("DefinitionSubstitutions"))
	call, _ := values.Intrinsic()
	text = substitution.ReplaceAllStringFunc(text, func(placeholder string) string {
		key := placeholder[2 : len(placeholder)-1]
		value, err := t.scope.Text(values.Get(key))
		switch {
		case chooseErr != nil || call != "" || values != nil && strings.Contains(key, ","):
			unknown = "only CloudFormation can compute " + placeholder
		case values.Get(key) == nil:
			return placeholder
		case err != nil:
			unknown = placeholder + " cannot be computed: " + err.Error()
		default:
			return value
		}
		return "0" // so that its syntax can still be checked
	})
	return text, unknown
}

func parseDefinition(name, text string) (*template.Node, error) {
	definition, err := template.ParseValue(name, []byte(text))
	if err == nil && definition.Get("States") == nil {
		err = errors.New(name + ": not a state machine's definition, since it has no States")
	}
	return definition, err
}
