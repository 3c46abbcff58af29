package flow

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"skiff/internal/archive"
	"skiff/internal/state"
	"skiff/internal/textfile"
	"skiff/template"
)

// A machine is in sync when its live definition is the wanted one or, where
// that cannot be computed, is the one that the record ties to the file.
type machine struct {
	definition *template.Node
	revision   string // a digest of the definition
}

func observeMachine(ctx context.Context, c *Cloud, w *World, t *Target) (live, error) {
	if t.artifact == nil && (inlineDefinition(t.Properties) == nil || !w.Hotswap && w.Record.Hotswapped[t.path] == nil) {
		return nil, nil
	}
	return once(c, "machine "+t.physical, func() (live, error) {
		reply, err := c.sfn.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &t.physical})
		if err != nil {
			return nil, err
		}
		definition, err := template.ParseValue("the live definition", []byte(aws.ToString(reply.Definition)))
		return machine{definition, archive.Sum([]byte(definition.String())).String()}, err
	})
}

func inlineDefinition(properties *template.Node) *template.Node {
	return cmp.Or(properties.Get("Definition"), properties.Get("DefinitionString"))
}

func machineSwappable(t *Target) bool {
	if inlineDefinition(t.old).Equal(inlineDefinition(t.Properties)) {
		return true
	}
	_, oldErr := computeInline(t, t.old)
	_, newErr := computeInline(t, t.Properties)
	return oldErr == nil && newErr == nil && t.Properties.Get("AutoPublishAlias") == nil
}

func (m machine) diff(p *Plan, t *Target) verdict {
	if t.artifact == nil {
		return m.diffInline(p, t)
	}
	source := t.artifact.Blob
	if tie := (state.Definition{Source: source.Digest, Revision: m.revision}); p.justDeployed(t) || p.Record.Deploy.Definitions[t.path] == tie {
		return verdict{remember: func(r *state.Record) { state.Set(&r.Deploy.Definitions, t.path, tie) }}
	}
	definition, unknown, err := substitute(t, t.artifact.File, source.Data)
	switch {
	case err != nil:
		return verdict{err: err}
	case unknown != nil:
		return verdict{deploy: "definition may have changed, and " + unknown.Error(), rewrite: true}
	case definition.Equal(m.definition):
		return verdict{}
	case t.Properties.Get("AutoPublishAlias") != nil:
		return verdict{deploy: "definition changed, and only a deploy moves its alias", rewrite: true}
	}
	return verdict{rewrite: true, steps: []Step{t.step("definition changed", "update definition", func(ctx context.Context, c *Cloud) (string, error) {
		return c.define(ctx, t, definition)
	})}}
}

func (m machine) diffInline(p *Plan, t *Target) verdict {
	var edited []string
	if !inlineDefinition(t.old).Equal(inlineDefinition(t.Properties)) {
		edited = []string{"Definition"}
	}
	swap := p.swap(t, edited)
	v := verdict{remember: swap.remember}
	if definition, err := computeInline(t, t.Properties); len(swap.managed) > 0 && err == nil && !definition.Equal(m.definition) {
		v.steps = []Step{t.step("definition changed", "update definition", swap.marking(func(ctx context.Context, c *Cloud) (string, error) {
			return c.define(ctx, t, definition)
		}))}
	}
	return v
}

func (c *Cloud) define(ctx context.Context, t *Target, definition *template.Node) (string, error) {
	_, err := c.sfn.UpdateStateMachine(ctx, &sfn.UpdateStateMachineInput{StateMachineArn: &t.physical, Definition: aws.String(definition.String())})
	return "definition updated", err
}

func computeInline(t *Target, properties *template.Node) (*template.Node, error) {
	written, err := t.scope.Evaluate(inlineDefinition(properties))
	if err != nil || written == nil {
		return nil, cmp.Or(err, errors.New("it has no inline definition"))
	}
	definition, unknown, err := substitute(t, t.path, []byte(cmp.Or(written.Text, written.String())))
	return definition, cmp.Or(err, unknown)
}

var substitution = regexp.MustCompile(`\$\{[^{}"]+\}`)

// substitute reads a definition, with DefinitionSubstitutions applied to its
// text as CloudFormation does. If one cannot be computed, unknown says why.
func substitute(t *Target, name string, source []byte) (definition *template.Node, unknown, err error) {
	// JSON may have a placeholder outside quotes, so it need not parse yet.
	text := textfile.Decode(source)
	if parsed, err := template.ParseValue(name, source); err == nil && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = parsed.String()
	}
	values, unknown := t.scope.Choose(t.Properties.Get("DefinitionSubstitutions"))
	text = substitution.ReplaceAllStringFunc(text, func(placeholder string) string {
		key := placeholder[2 : len(placeholder)-1]
		if call, _ := values.Intrinsic(); call != "" || values != nil && strings.Contains(key, ",") {
			unknown = errors.New("only CloudFormation can compute " + placeholder)
		} else if values.Get(key) == nil {
			return placeholder
		} else if value, err := t.scope.Text(values.Get(key)); err != nil {
			unknown = errors.New(placeholder + " cannot be computed: " + err.Error())
		} else {
			return value
		}
		return "0"
	})
	if definition, err = template.ParseValue(name, []byte(text)); err == nil && definition.Get("States") == nil {
		err = errors.New(name + ": not a state machine's definition, since it has no States")
	}
	return definition, unknown, err
}
