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
	Stack  string
	Status types.StackStatus // "" if the operation never began
	Causes []Cause           // the root cause first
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
	switch f.Status {
	case "":
		lines = append(lines, "CloudFormation refused the template; fix it and sync again")
	case types.StackStatusRollbackFailed, types.StackStatusDeleteFailed:
		lines = append(lines, fmt.Sprintf(`stack %s is %s and can only be deleted; remove what blocks that and run "skiff delete"`, f.Stack, f.Status))
	default:
		lines = append(lines, fmt.Sprintf("stack %s is %s; fix the cause and sync again", f.Stack, f.Status))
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
		early := op.validationFailures(ctx, &cfn.DescribeEventsInput{OperationId: op.id})
		for i := range early {
			early[i].Reason = op.redact(early[i].Reason)
		}
		causes = append(early, causes...)
	}
	return &Failure{Stack: stack.Name, Status: stack.Status, Causes: causes}
}

// validationFailures returns what early validation found. Stack events say only that it failed.
func (c *Client) validationFailures(ctx context.Context, input *cfn.DescribeEventsInput) (causes []Cause) {
	for pages := cfn.NewDescribeEventsPaginator(c.api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return append(causes, Cause{Reason: "the details could not be read: " + err.Error()})
		}
		for _, event := range page.OperationEvents {
			if reason := aws.ToString(event.ValidationStatusReason); reason != "" && event.ValidationFailureMode != types.HookFailureModeWarn {
				reason = strings.TrimSpace(reason + " " + aws.ToString(event.ValidationPath))
				causes = append(causes, Cause{Path: aws.ToString(event.LogicalResourceId), Type: aws.ToString(event.ResourceType), Reason: reason})
			}
		}
	}
	return causes
}
