package sync

import (
	"cmp"
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"skiff/internal/awsclient"
	"skiff/nested"
	"skiff/template"
)

// An ssmValue is what a parameter of an SSM type stood for at the last deploy,
// and what it stands for now.
type ssmValue struct {
	stack             string
	parameter         template.Parameter
	deployed, current string
	untracked         string // why a deploy would not help
	err               error
}

// observeSSM reads the values behind the SSM parameters of every deployed stack.
func (e *Executor) observeSSM(ctx context.Context, root *nested.Stack, r *remote) []*ssmValue {
	var values []*ssmValue
	var reads sync.WaitGroup
	for s := range root.All() {
		twin := r.deployed.At(s.Path)
		if s.Template == nil || twin == nil {
			continue
		}
		for _, p := range s.Template.Parameters() {
			if !p.FromSSM() {
				continue
			}
			value := &ssmValue{stack: s.Path, parameter: p}
			values = append(values, value)
			reads.Go(func() {
				stack := r.stack
				if s.Parent != nil {
					stack, value.err = e.stacks.Describe(ctx, twin.ID)
				}
				// A new name, or a new parameter, is a difference of its own.
				if stack == nil || stack.Parameters[p.Name] == "" {
					return
				}
				name := stack.Parameters[p.Name]
				if given := cmp.Or(e.options.Parameters[p.Name], p.Default.Scalar()); name == mask && s.Parent == nil && r.isSecret(p.Name, given) {
					name = given
				}
				if value.deployed = stack.Resolved[p.Name]; name == mask || p.NoEcho && cmp.Or(value.deployed, mask) == mask {
					value.untracked = "is secret, and cannot be compared"
				} else if value.current, value.err = e.readSSM(ctx, name); awsclient.Is(value.err, "ParameterNotFound") {
					value.untracked = "does not exist"
				}
			})
		}
	}
	reads.Wait()
	return values
}

func (e *Executor) readSSM(ctx context.Context, name string) (string, error) {
	reply, err := ssm.NewFromConfig(e.cfg).GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
	if err != nil || reply.Parameter == nil {
		return "", err
	}
	return aws.ToString(reply.Parameter.Value), nil
}
