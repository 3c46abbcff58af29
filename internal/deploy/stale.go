package deploy

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// DescribeStacks is eventually consistent: any read may show an earlier status
// than the read before it did. AWS publishes no bound; staleLimit is skiff's.
const staleLimit = time.Minute

// OlderThan reports whether s is certainly an earlier description than other,
// and so a stale read if it came later. It is false where the two cannot tell:
// if either is nil, and around a delete or a continued rollback, which may
// leave Changed as it was and end in the status that they began with.
func (s *Stack) OlderThan(other *Stack) bool {
	switch {
	case s == nil || other == nil:
		return false
	case !s.Changed.Equal(other.Changed):
		return s.Changed.Before(other.Changed)
	case s.ID != other.ID:
		return false
	case s.Status == types.StackStatusDeleteInProgress || other.Status == types.StackStatusDeleteInProgress:
		return false // a delete that is refused puts the old status back
	}
	return stage(s.Status) < stage(other.Status)
}

// stage orders the statuses that follow one create, update or import.
func stage(status types.StackStatus) int {
	switch status {
	case types.StackStatusReviewInProgress:
		return 0
	case types.StackStatusCreateInProgress, types.StackStatusUpdateInProgress, types.StackStatusImportInProgress:
		return 1
	case types.StackStatusDeleteFailed:
		return 4
	case types.StackStatusDeleteComplete:
		return 5
	}
	if strings.HasSuffix(string(status), "_COMPLETE") {
		return 3
	}
	return 2 // a cleanup, a rollback or a failure, which can follow each other in either order
}

// A stackReader describes one stack again and again, and passes over stale reads.
type stackReader struct {
	client   *Client
	id       string
	deleting bool      // so "does not exist" is to be expected
	newest   *Stack    // nil until a new stack shows
	believed time.Time // when a read was last taken as it came
}

func (c *Client) newStackReader(id string, known *Stack) *stackReader {
	return &stackReader{client: c, id: id, newest: known, believed: time.Now()}
}

// read returns the newest description so far. A stack that is gone is DELETE_COMPLETE.
func (r *stackReader) read(ctx context.Context) (*Stack, error) {
	stack, err := r.client.describe(ctx, r.id)
	if err != nil {
		return nil, err
	}
	stale := stack.OlderThan(r.newest)
	if stack == nil {
		stack = &Stack{ID: r.id, Status: types.StackStatusDeleteComplete}
		stale = !r.deleting
	}
	if !stale || time.Since(r.believed) > staleLimit {
		r.newest = stack
		r.believed = time.Now()
	}
	return r.newest, nil
}
