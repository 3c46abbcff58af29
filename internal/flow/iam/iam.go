// Package iam has the flows that swap roles and policies.
package iam

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"golang.org/x/sync/errgroup"

	"skiff/internal/flow"
	"skiff/template"
)

const (
	roleType          = "AWS::IAM::Role"
	policyType        = "AWS::IAM::Policy"
	managedPolicyType = "AWS::IAM::ManagedPolicy"
)

type client struct{ api func() *iam.Client }

func newClient(cfg aws.Config) client {
	return client{flow.Lazy(iam.NewFromConfig, cfg)}
}

// newFlow adds what all of IAM's swappers share.
func newFlow(s flow.Swapper) flow.Flow {
	s.Delay = "IAM may take a few seconds to enforce it"
	s.Canonical = flow.CanonicalPolicies
	return s.Flow()
}

// decode returns a document that IAM has sent.
func decode(document *string) (*template.Node, error) {
	text, err := url.PathUnescape(aws.ToString(document))
	if err != nil {
		return nil, fmt.Errorf("decode a policy: %w", err)
	}
	return template.NewString(text), nil
}

// A reading gathers settings from calls that run in parallel.
type reading struct {
	errgroup.Group
	mu   sync.Mutex
	live flow.Settings
}

func (r *reading) add(settings flow.Settings) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live = r.live.With(settings)
}

// addInline starts to read an inline policy into a setting.
func (r *reading) addInline(ctx context.Context, c client, setting string, h holder, name string) {
	r.Go(func() error {
		document, err := c.getInline(ctx, h, name)
		if document != nil {
			r.add(flow.Settings{setting: document})
		}
		return err
	})
}

func (r *reading) wait() (flow.Settings, error) {
	err := r.Wait()
	return r.live, err
}

// split returns a setting's group and its own name.
func split(setting string) (group, name string) {
	group, name, _ = strings.Cut(setting, ".")
	return group, name
}
