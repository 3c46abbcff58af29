package direct

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	emr "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers/types"

	"skiff/internal/awsclient"
	"skiff/template"
)

type jobTemplate struct {
	Name            *string
	KmsKeyArn       *string
	Tags            map[string]string
	JobTemplateData *types.JobTemplateData
}

func jobTemplateType() Type {
	return Type{
		Client:     func(cfg aws.Config) Client { return jobTemplates{emr.NewFromConfig(cfg)} },
		properties: reflect.TypeFor[jobTemplate](),
		attributes: []string{"Id", "Name", "Arn"},
		immutable:  []string{""}, // tags too, since the tagging API rejects its ARN
		rules: map[string]rule{
			"jobTemplate.Name":                    {pattern: `[.\-_/#A-Za-z0-9]{1,64}`, means: "1 to 64 letters, digits and . - _ / #"},
			"jobTemplate.JobTemplateData":         {required: true},
			"JobTemplateData.ExecutionRoleArn":    {required: true},
			"JobTemplateData.ReleaseLabel":        {required: true},
			"JobTemplateData.JobDriver":           {required: true},
			"JobDriver":                           {union: true},
			"SparkSubmitJobDriver.EntryPoint":     {required: true},
			"Configuration.Classification":        {required: true},
			"TemplateParameterConfiguration.Type": oneOf("", "STRING", "NUMBER"),

			"ParametricMonitoringConfiguration.PersistentAppUI": {pattern: `ENABLED|DISABLED|\$\{\w+\}`, means: "ENABLED, DISABLED or a ${placeholder}"},
		},
	}
}

// jobTemplates is the client of EMR on EKS job templates, whose listing lags.
type jobTemplates struct{ api *emr.Client }

func (c jobTemplates) Read(ctx context.Context, id string) (*Instance, error) {
	t, err := c.describe(ctx, id)
	if t == nil {
		return nil, err
	}
	if t.DecryptionError != nil {
		return nil, fmt.Errorf("job template %s cannot be decrypted: %s; allow kms:Decrypt on its key", id, *t.DecryptionError)
	}
	return jobTemplate{t.Name, t.KmsKeyArn, t.Tags, t.JobTemplateData}.instance(id, t.Arn)
}

func (p jobTemplate) instance(id string, arn *string) (*Instance, error) {
	return newInstance(jobTemplateType(), id, p, map[string]string{"Id": id, "Name": aws.ToString(p.Name), "Arn": aws.ToString(arn)})
}

func (c jobTemplates) describe(ctx context.Context, id string) (*types.JobTemplate, error) {
	reply, err := c.api.DescribeJobTemplate(ctx, &emr.DescribeJobTemplateInput{Id: &id})
	if awsclient.Is(err, "ResourceNotFoundException", "ValidationException") {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return reply.JobTemplate, nil
}

// list returns the ids that are listed under a name.
func (c jobTemplates) list(ctx context.Context, name string) (ids []string, err error) {
	for pages := emr.NewListJobTemplatesPaginator(c.api, &emr.ListJobTemplatesInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, t := range page.Templates {
			if aws.ToString(t.Name) == name {
				ids = append(ids, aws.ToString(t.Id))
			}
		}
	}
	return ids, nil
}

func (c jobTemplates) Find(ctx context.Context, name string) (found []*Instance, err error) {
	ids, err := c.list(ctx, name)
	for _, id := range ids {
		if instance, err := c.Read(ctx, id); err != nil {
			return nil, err
		} else if instance != nil {
			found = append(found, instance)
		}
	}
	return found, err
}

func (c jobTemplates) Create(ctx context.Context, properties *template.Node, token string) (*Instance, error) {
	p, err := decode[jobTemplate](properties)
	if err != nil {
		return nil, err
	}
	reply, err := c.api.CreateJobTemplate(ctx, &emr.CreateJobTemplateInput{
		ClientToken: &token, Name: p.Name, KmsKeyArn: p.KmsKeyArn, Tags: p.Tags, JobTemplateData: p.JobTemplateData,
	})
	if err != nil {
		return nil, err
	}
	made, err := p.instance(aws.ToString(reply.Id), reply.Arn)
	return made, cmp.Or(err, c.await(ctx, made, "create", true))
}

func (c jobTemplates) Delete(ctx context.Context, instance *Instance) error {
	if _, err := c.api.DeleteJobTemplate(ctx, &emr.DeleteJobTemplateInput{Id: &instance.ID}); err != nil && !awsclient.Is(err, "ValidationException") {
		return err
	}
	return c.await(ctx, instance, "delete", false)
}

// await waits until both the description and the listing agree with exists.
func (c jobTemplates) await(ctx context.Context, instance *Instance, operation string, exists bool) error {
	const retries, pause = 10, 3 * time.Second
	for try := 0; ; try++ {
		described, err := c.describe(ctx, instance.ID)
		if err != nil {
			return err
		}
		listed, err := c.list(ctx, instance.Name())
		if err != nil || (described != nil) == exists && slices.Contains(listed, instance.ID) == exists {
			return err
		}
		if try == retries {
			return &ConsistencyError{instance.ID, instance.Name(), operation}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A ConsistencyError says that AWS accepted a change, but did not show it in time.
type ConsistencyError struct{ ID, Name, Operation string }

func (e *ConsistencyError) Error() string {
	return fmt.Sprintf("AWS accepted the %s of %s (%s), but does not show it yet; run the command again", e.Operation, e.ID, e.Name)
}
