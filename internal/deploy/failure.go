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
}

// A Cause is the failure of one resource, or of a stack as a whole.
type Cause struct {
	Path, Type, Reason string
	at                 time.Time
}

func (f *Failure) Error() string {
	var lines []string
	for _, cause := range f.Causes {
		line := cause.Reason
		if cause.Path != "" {
			line = fmt.Sprintf("%s (%s): %s", cause.Path, cause.Type, line)
			if f.Locate != nil && f.Locate(cause.Path) != "" {
				line = f.Locate(cause.Path) + ": " + line
			}
		}
		lines = append(lines, line)
	}
	switch s := f.Stack; {
	case s == nil:
		lines = append(lines, "CloudFormation refused the template; fix it and sync again")
	case s.Status == types.StackStatusRollbackFailed || s.Status == types.StackStatusDeleteFailed:
		lines = append(lines, fmt.Sprintf(`stack %s is %s and can only be deleted; remove what blocks that and run "skiff delete"`, s.Name, s.Status))
	case s.Status == types.StackStatusUpdateFailed: // with rollback off, nothing can be replaced
		lines = append(lines, fmt.Sprintf(`stack %s is %s; fix the cause and sync again, after "aws cloudformation rollback-stack" if a resource has to be replaced`, s.Name, s.Status))
	default:
		lines = append(lines, fmt.Sprintf("stack %s is %s; fix the cause and sync again", s.Name, s.Status))
	}
	return strings.Join(lines, "\n")
}

// failure picks, from all that failed, what failed of itself.
func (op *operation) failure(ctx context.Context, stack *Stack) *Failure {
	slices.SortStableFunc(op.causes, func(a, b Cause) int { return a.at.Compare(b.at) })
	causes := slices.DeleteFunc(slices.Clone(op.causes), func(c Cause) bool {
		below := func(other Cause) bool {
			return other.Path != c.Path && (c.Path == "" || strings.HasPrefix(other.Path, c.Path+"/"))
		}
		return strings.HasSuffix(c.Reason, " cancelled") || c.Type == stackType && slices.ContainsFunc(op.causes, below)
	})
	if len(causes) == 0 {
		causes = op.causes
	}
	if !slices.ContainsFunc(causes, func(c Cause) bool { return c.Type != stackType }) && op.id != nil {
		causes = append(op.validationFailures(ctx, &cfn.DescribeEventsInput{OperationId: op.id}), causes...)
	}
	if op.eventErr != nil {
		causes = append(causes, Cause{Reason: "some events could not be read: " + op.eventErr.Error()})
	}
	return &Failure{Stack: stack, Causes: causes}
}

// validationFailures returns what early validation found. Stack events say only that it failed.
func (op *operation) validationFailures(ctx context.Context, input *cfn.DescribeEventsInput) (causes []Cause) {
	for pages := cfn.NewDescribeEventsPaginator(op.api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return append(causes, Cause{Reason: "the details could not be read: " + err.Error()})
		}
		for _, event := range page.OperationEvents {
			if reason := aws.ToString(event.ValidationStatusReason); reason != "" && event.ValidationFailureMode != types.HookFailureModeWarn {
				reason = strings.TrimSpace(op.redact(reason) + " " + aws.ToString(event.ValidationPath))
				causes = append(causes, Cause{Path: aws.ToString(event.LogicalResourceId), Type: aws.ToString(event.ResourceType), Reason: reason})
			}
		}
	}
	return causes
}
