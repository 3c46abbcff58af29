package sync

import (
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/cdk"
	"skiff/internal/deploy"
	"skiff/internal/workspace"
)

// What an engine does for a stack from a cloud assembly.

// synthesized returns the stack as its assembly has it, or nil.
func (e *engine) synthesized() *cdk.Stack {
	if e.member == nil {
		return nil
	}
	return e.member.Stack.CDK
}

// deployer returns the client for the stack's operations. The CDK's deploy role
// cannot update a resource, so all else keeps the caller's credentials.
func (e *engine) deployer(cfg aws.Config) *deploy.Client {
	if s := e.synthesized(); s != nil {
		cfg = e.publisher.Assume(s.Role, s.Region)
	}
	return deploy.NewClient(cfg, e.events)
}

// tellUnprotected warns of termination protection that the app asks for, and that the stack lacks.
func (r *round) tellUnprotected() {
	s := r.synthesized()
	live := r.findings.Tree.Stack
	if s == nil || !s.Protected || (live != nil && live.Protected) {
		return
	}
	const command = "aws cloudformation update-termination-protection --enable-termination-protection"
	r.warn(fmt.Sprintf(`skiff does not turn on the stack's termination protection; run "%s --stack-name %s --region %s"`,
		command, s.StackName, s.Region))
}

// publish puts every asset where the manifest says, and beside them a request's template, if that is large.
func (r *round) publish(ctx context.Context, request *deploy.Request) error {
	s := r.project.CDK
	if s == nil {
		return nil
	}
	if err := r.publisher.Assets(ctx, s.Assets, r.workspace.BuildAsset); err != nil {
		return err
	}
	return r.publisher.Template(ctx, s, request)
}

// preferPublished gives each deployed asset the zip that is published for it, if that has the same
// files as skiff's. Otherwise all code would count as changed after each "cdk deploy".
func (r *round) preferPublished(ctx context.Context, assembly *workspace.Assembly) {
	var reads sync.WaitGroup
	for _, a := range assembly.Artifacts {
		isDeployed := a.Asset != nil && a.Published.Equal(r.view.Deployed.At(a.Stack.Path).Written(a.Path...))
		if isDeployed && a.Ready && a.Asset.Source.Packaging == "zip" {
			reads.Go(func() { a.Blob = r.publisher.Twin(ctx, a.Asset, a.Blob) })
		}
	}
	reads.Wait()
}
