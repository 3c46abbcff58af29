package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// A Failure is an operation that CloudFormation refused or could not complete.
type Failure struct {
	Stack  *Stack  // as it was left; nil if the operation never began
	Causes []Cause // the root cause first
	// Locate, if set, returns the file and line of a resource path, or "".
	Locate func(path string) string

	deleting bool
}

// A Cause is the failure of one resource, or of a stack as a whole.
type Cause struct {
	Path, Type, Reason string
	at                 time.Time
}

func (f *Failure) Error() string {
	var lines []string
	for _, cause := range f.Causes {
		lines = append(lines, f.describe(cause))
	}
	return strings.Join(append(lines, f.nextStep()), "\n")
}

func (f *Failure) describe(cause Cause) string {
	if cause.Path == "" {
		return cause.Reason
	}
	line := fmt.Sprintf("%s (%s): %s", cause.Path, cause.Type, cause.Reason)
	if f.Locate != nil && f.Locate(cause.Path) != "" {
		return f.Locate(cause.Path) + ": " + line
	}
	return line
}

func (f *Failure) nextStep() string {
	if f.Stack == nil {
		return "CloudFormation refused the template; fix it and sync again"
	}
	state := fmt.Sprintf("stack %s is %s", f.Stack.Name, f.Stack.Status)
	const deleteAgain = `remove what blocks that and run "skiff delete"`
	switch status := f.Stack.Status; {
	case status == types.StackStatusRollbackFailed || status == types.StackStatusDeleteFailed:
		return state + " and can only be deleted; " + deleteAgain
	case f.deleting:
		return state + " and was not deleted; " + deleteAgain
	// With rollback off, nothing can be replaced.
	case status == types.StackStatusUpdateFailed && f.Stack.Express:
		return state + "; fix the cause and sync again, " +
			"after a sync of the last template that worked if a resource has to be replaced"
	case status == types.StackStatusUpdateFailed:
		return state + "; fix the cause and sync again, " +
			`after "aws cloudformation rollback-stack" if a resource has to be replaced`
	}
	return state + "; fix the cause and sync again"
}

// failure describes an operation that ended badly, by what failed of itself.
func (op *operation) failure(ctx context.Context, stack *Stack) *Failure {
	slices.SortStableFunc(op.causes, func(a, b Cause) int { return a.at.Compare(b.at) })
	causes := slices.DeleteFunc(slices.Clone(op.causes), op.isConsequence)
	if len(causes) == 0 {
		causes = op.causes
	}
	resourceFailed := slices.ContainsFunc(causes, func(c Cause) bool { return c.Type != stackType })
	if !resourceFailed && op.id != nil {
		causes = append(op.validationFailures(ctx, &cfn.DescribeEventsInput{OperationId: op.id}), causes...)
	}
	if op.eventErr != nil {
		causes = append(causes, Cause{Reason: "some events could not be read: " + op.eventErr.Error()})
	}
	return &Failure{Stack: stack, Causes: causes, deleting: op.deleting}
}

// isConsequence reports whether something failed only because something else did.
func (op *operation) isConsequence(c Cause) bool {
	if strings.HasSuffix(c.Reason, " cancelled") {
		return true
	}
	return c.Type == stackType && slices.ContainsFunc(op.causes, func(other Cause) bool {
		inside := c.Path == "" || strings.HasPrefix(other.Path, c.Path+"/")
		return inside && other.Path != c.Path
	})
}

// validationFailures returns what early validation found. Stack events say only that it failed.
func (op *operation) validationFailures(ctx context.Context, input *cfn.DescribeEventsInput) (causes []Cause) {
	pages := cfn.NewDescribeEventsPaginator(op.api, input)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return append(causes, Cause{Reason: "the details could not be read: " + err.Error()})
		}
		for _, event := range page.OperationEvents {
			reason := aws.ToString(event.ValidationStatusReason)
			if reason == "" || event.ValidationFailureMode == types.HookFailureModeWarn {
				continue
			}
			causes = append(causes, Cause{
				Path:   aws.ToString(event.LogicalResourceId),
				Type:   aws.ToString(event.ResourceType),
				Reason: strings.TrimSpace(op.redact(reason) + " " + aws.ToString(event.ValidationPath)),
			})
		}
	}
	return causes
}
