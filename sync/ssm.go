package sync

import (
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
	missing           bool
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
				if stack != nil && stack.Parameters[p.Name] != "" {
					value.deployed = stack.Resolved[p.Name]
					value.current, value.err = e.readSSM(ctx, stack.Parameters[p.Name])
					value.missing = awsclient.Is(value.err, "ParameterNotFound")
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
