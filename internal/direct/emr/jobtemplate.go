// Package emr provides EMR on EKS job templates as direct resources.
package emr

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers/types"

	"skiff/internal/awsclient"
	"skiff/internal/direct"
	"skiff/telemetry"
	"skiff/template"
)

//go:embed jobtemplate.schema.json
var schema string

// JobTemplate returns the type AWS::EMRContainers::JobTemplate.
func JobTemplate() direct.Type {
	return direct.Type{
		Schema:     []byte(schema),
		Attributes: []string{"Id", "Name", "Arn"},
		Immutable:  []string{""}, // tags too, since the tagging API rejects its ARN
		NewClient:  newClient,
	}
}

// A jobTemplate holds the properties that the schema describes.
type jobTemplate struct {
	Name            *string
	KmsKeyArn       *string
	Tags            map[string]string
	JobTemplateData *types.JobTemplateData
}

func (p jobTemplate) instance(id string, arn *string) (*direct.Instance, error) {
	attributes := map[string]string{"Id": id, "Name": aws.ToString(p.Name), "Arn": aws.ToString(arn)}
	return direct.NewInstance(JobTemplate(), id, p, attributes)
}

type client struct{ api *emrcontainers.Client }

func newClient(cfg aws.Config, _ *telemetry.Stream) direct.Client {
	return client{emrcontainers.NewFromConfig(cfg)}
}

func (c client) Read(ctx context.Context, id string) (*direct.Instance, error) {
	live, err := c.describe(ctx, id)
	if live == nil {
		return nil, err
	}
	if cause := live.DecryptionError; cause != nil {
		return nil, fmt.Errorf("job template %s cannot be decrypted: %s; allow kms:Decrypt on its key", id, *cause)
	}
	p := jobTemplate{Name: live.Name, KmsKeyArn: live.KmsKeyArn, Tags: live.Tags, JobTemplateData: live.JobTemplateData}
	return p.instance(id, live.Arn)
}

func (c client) Find(ctx context.Context, name string) ([]*direct.Instance, error) {
	ids, err := c.list(ctx, name)
	if err != nil {
		return nil, err
	}
	var found []*direct.Instance
	for _, id := range ids {
		instance, err := c.Read(ctx, id)
		if err != nil {
			return nil, err
		}
		if instance != nil {
			found = append(found, instance)
		}
	}
	return found, nil
}

func (c client) Create(ctx context.Context, properties *template.Node, token string) (*direct.Instance, error) {
	p, err := direct.Decode[jobTemplate](properties)
	if err != nil {
		return nil, err
	}
	reply, err := c.api.CreateJobTemplate(ctx, &emrcontainers.CreateJobTemplateInput{
		ClientToken:     &token,
		Name:            p.Name,
		KmsKeyArn:       p.KmsKeyArn,
		Tags:            p.Tags,
		JobTemplateData: p.JobTemplateData,
	})
	if err != nil {
		return nil, err
	}
	created, err := p.instance(aws.ToString(reply.Id), reply.Arn)
	if err != nil {
		return created, err
	}
	return created, c.await(ctx, created, "create", true)
}

func (c client) Delete(ctx context.Context, instance *direct.Instance, _ string) error {
	_, err := c.api.DeleteJobTemplate(ctx, &emrcontainers.DeleteJobTemplateInput{Id: &instance.ID})
	if err != nil && !awsclient.Is(err, "ValidationException") {
		return err
	}
	return c.await(ctx, instance, "delete", false)
}

// describe returns nil if there is no such job template.
func (c client) describe(ctx context.Context, id string) (*types.JobTemplate, error) {
	reply, err := c.api.DescribeJobTemplate(ctx, &emrcontainers.DescribeJobTemplateInput{Id: &id})
	if awsclient.Is(err, "ResourceNotFoundException", "ValidationException") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return reply.JobTemplate, nil
}

// list returns the ids that are listed under a name.
func (c client) list(ctx context.Context, name string) ([]string, error) {
	var ids []string
	pages := emrcontainers.NewListJobTemplatesPaginator(c.api, &emrcontainers.ListJobTemplatesInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Templates {
			if aws.ToString(listed.Name) == name {
				ids = append(ids, aws.ToString(listed.Id))
			}
		}
	}
	return ids, nil
}

// await waits until both the description and the listing, which lags, agree with exists.
func (c client) await(ctx context.Context, instance *direct.Instance, operation string, exists bool) error {
	const (
		retries = 10
		pause   = 3 * time.Second
	)
	for try := 0; ; try++ {
		live, err := c.describe(ctx, instance.ID)
		if err != nil {
			return err
		}
		ids, err := c.list(ctx, instance.Name())
		if err != nil {
			return err
		}
		described := live != nil
		listed := slices.Contains(ids, instance.ID)
		if described == exists && listed == exists {
			return nil
		}
		if try == retries {
			return &ConsistencyError{ID: instance.ID, Name: instance.Name(), Operation: operation}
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
	const format = "AWS accepted the %s of %s (%s), but does not show it yet; run the command again"
	return fmt.Sprintf(format, e.Operation, e.ID, e.Name)
}
