package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/sync/errgroup"

	"skiff/internal/awsclient"
	"skiff/internal/deploy"
	"skiff/template"
)

// WithValues returns a snapshot that also has the values of some references.
func (r *Reader) WithValues(ctx context.Context, s Snapshot, references []Reference) Snapshot {
	values := make([]Value, len(references))
	exports := sync.OnceValues(func() (map[string]string, error) { return r.Stacks.Exports(ctx) })
	var reads errgroup.Group
	reads.SetLimit(20)
	for i, reference := range references {
		reads.Go(func() error {
			if name, isImport := strings.CutPrefix(string(reference), "import:"); isImport {
				values[i] = export(exports, name)
			} else {
				values[i] = r.Value(ctx, reference)
			}
			return nil
		})
	}
	_ = reads.Wait() // each value has its own error
	all := map[Reference]Value{}
	maps.Copy(all, s.Values)
	for i, reference := range references {
		all[reference] = values[i]
	}
	s.Values = all
	return s
}

// Value reads what a reference stands for now, unless it is an import.
func (r *Reader) Value(ctx context.Context, reference Reference) Value {
	var value Value
	switch service, name, _ := strings.Cut(string(reference), ":"); service {
	case "secretsmanager":
		value = r.secret(ctx, parseSecret(name))
	case "output":
		value = r.output(ctx, name)
	default:
		value = r.parameter(ctx, name)
		value.Secret = value.Secret || service == "ssm-secure"
	}
	if awsclient.Is(value.Err, "ParameterNotFound", "ResourceNotFoundException") {
		value.Err = ErrNoValue
	}
	return value
}

func (r *Reader) parameter(ctx context.Context, name string) Value {
	reply, err := ssm.NewFromConfig(r.Config).GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
	if err != nil || reply.Parameter == nil {
		return Value{Err: cmp.Or(err, ErrNoValue)}
	}
	found := reply.Parameter
	value := Value{Text: aws.ToString(found.Value), Modified: aws.ToTime(found.LastModifiedDate)}
	if found.Type == types.ParameterTypeSecureString { // which is not decrypted
		value.Text = fmt.Sprint("version ", found.Version)
		value.Secret = true
	}
	return value
}

// A secretName is the parts of id:SecretString:key:stage:version.
type secretName struct{ id, key, stage, version string }

func parseSecret(text string) secretName {
	idParts := 1
	if strings.HasPrefix(text, "arn:") {
		idParts = 7
	}
	parts := strings.Split(text, ":")
	idParts = min(idParts, len(parts))
	rest := append(parts[idParts:], "", "", "", "")
	return secretName{id: strings.Join(parts[:idParts], ":"), key: rest[1], stage: rest[2], version: rest[3]}
}

func (r *Reader) secret(ctx context.Context, name secretName) Value {
	input := &secretsmanager.GetSecretValueInput{SecretId: &name.id}
	if name.stage != "" {
		input.VersionStage = &name.stage
	}
	reply, err := secretsmanager.NewFromConfig(r.Config).GetSecretValue(ctx, input)
	if err != nil {
		return Value{Secret: true, Err: err}
	}
	value := Value{Text: aws.ToString(reply.SecretString), Secret: true, Modified: aws.ToTime(reply.CreatedDate)}
	var fields map[string]json.RawMessage
	if name.key != "" && json.Unmarshal([]byte(value.Text), &fields) == nil {
		value.Text = string(fields[name.key])
	}
	return value
}

// output reads another stack's output, given the argument of Fn::GetStackOutput.
func (r *Reader) output(ctx context.Context, argument string) Value {
	wanted, err := template.ParseValue("Fn::GetStackOutput", []byte(argument))
	if err != nil {
		return Value{Err: err}
	}
	cfg := r.Config.Copy()
	cfg.Region = cmp.Or(wanted.Get("Region").Scalar(), cfg.Region)
	if role := wanted.Get("RoleArn").Scalar(); role != "" {
		cfg.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(r.Config), role)
	}
	other, err := deploy.NewClient(cfg, nil).Describe(ctx, wanted.Get("StackName").Scalar())
	if err != nil || other == nil {
		return Value{Err: cmp.Or(err, ErrNoValue)}
	}
	for _, output := range other.Outputs {
		if output.Key != wanted.Get("OutputName").Scalar() {
			continue
		}
		return Value{Text: output.Value, Secret: mayBeAltered(output.Value), Modified: other.Changed}
	}
	return Value{Err: ErrNoValue}
}

func export(list func() (map[string]string, error), name string) Value {
	all, err := list()
	text, exported := all[name]
	if !exported {
		return Value{Err: cmp.Or(err, ErrNoValue)}
	}
	return Value{Text: text, Secret: mayBeAltered(text)}
}

// mayBeAltered reports whether an output has a ?, which may stand for any letter
// beyond ASCII. Like a secret, such a value is never written anywhere.
func mayBeAltered(text string) bool { return strings.Contains(text, "?") }
