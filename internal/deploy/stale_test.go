package deploy_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/deploy"
)

const second = time.Second

// outcome words what a wait returned: "UPDATE_COMPLETE 2", with the stack's read.changed.
func outcome(stack *deploy.Stack, err error) string {
	switch {
	case err != nil:
		return "error: " + err.Error()
	case stack == nil:
		return "gone"
	}
	return fmt.Sprint(stack.Status, " ", stack.Changed.Year()-1990)
}

func TestDeployTakesNoStaleReadForTheEnd(t *testing.T) {
	var (
		old        = read{status: "UPDATE_COMPLETE", changed: 1}
		began      = event{status: "UPDATE_IN_PROGRESS", reason: "User Initiated"}
		rolledBack = read{from: 40 * second, status: "UPDATE_ROLLBACK_COMPLETE", changed: 2}
	)
	const failure = "is UPDATE_ROLLBACK_COMPLETE; fix the cause"
	for name, test := range map[string]struct {
		cloud fake
		want  string
	}{
		"from before, with no events yet": {
			fake{before: old, reads: []read{rolledBack}},
			failure,
		},
		"from before, for as long as events show progress": {
			fake{
				before: old,
				reads:  []read{{from: time.Hour, status: "UPDATE_ROLLBACK_COMPLETE", changed: 2}},
				events: []event{began, {at: time.Hour, status: "UPDATE_ROLLBACK_COMPLETE"}},
			},
			failure,
		},
		"from before, after progress, with events denied": {
			fake{before: old, denyEvents: true, reads: []read{
				{status: "UPDATE_IN_PROGRESS", changed: 2},
				{from: second, status: "UPDATE_COMPLETE", changed: 1},
				rolledBack,
			}},
			failure,
		},
		"from an earlier operation still": {
			fake{before: old, denyEvents: true, reads: []read{{status: "CREATE_COMPLETE"}, rolledBack}},
			failure,
		},
		"from an operation that was never seen": {
			fake{
				before: read{status: "CREATE_COMPLETE"},
				reads:  []read{old, rolledBack},
				events: []event{began, {at: 40 * second, status: "UPDATE_ROLLBACK_COMPLETE"}},
			},
			failure,
		},
		"from before, after the end": {
			fake{
				before: old,
				reads:  []read{{from: 20 * second, status: "UPDATE_COMPLETE", changed: 2}},
				events: []event{began, {at: second, status: "UPDATE_COMPLETE"}},
			},
			"UPDATE_COMPLETE 2",
		},
		"no stack yet, before and after progress": {
			fake{reads: []read{
				{from: 5 * second, status: "CREATE_IN_PROGRESS"},
				{from: 10 * second},
				{from: 20 * second, status: "CREATE_COMPLETE"},
			}},
			"CREATE_COMPLETE 0",
		},
		"nothing ever shows": {
			fake{before: old, denyEvents: true},
			"has not shown how it ended",
		},
		"someone deletes it": {
			fake{before: old, reads: []read{{status: "DELETE_COMPLETE", changed: 2}}},
			"someone else",
		},
		"only events show the end": {
			fake{before: old, events: []event{{status: "UPDATE_COMPLETE"}}},
			"UPDATE_COMPLETE 1",
		},
		"an emulator shows no more": {
			fake{before: old, emulator: true},
			"UPDATE_COMPLETE 1",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, before := test.cloud.start(t)
			got := outcome(client.Deploy(t.Context(), before, deploy.Request{Name: "app", Body: "{}"}))
			if !strings.Contains(got, test.want) {
				t.Errorf("%s: got %q, want %q", name, got, test.want)
			}
		})
	}
}

func TestSettleTakesNoStaleReadForTheEnd(t *testing.T) {
	for name, test := range map[string]struct {
		cloud fake
		want  string
	}{
		"an update": {
			fake{before: read{status: "UPDATE_IN_PROGRESS", changed: 2}, denyEvents: true, reads: []read{
				{status: "UPDATE_COMPLETE", changed: 1},
				{from: 30 * second, status: "UPDATE_COMPLETE", changed: 2},
			}},
			"UPDATE_COMPLETE 2",
		},
		"a create": {
			fake{
				before: read{status: "CREATE_IN_PROGRESS"},
				reads:  []read{{}, {from: 30 * second, status: "CREATE_COMPLETE"}},
			},
			"CREATE_COMPLETE 0",
		},
		"a delete, which keeps the time": {
			fake{
				before: read{status: "DELETE_IN_PROGRESS"},
				reads:  []read{{status: "CREATE_COMPLETE"}, {from: 30 * second}},
				events: []event{{status: "DELETE_IN_PROGRESS"}, {status: "DELETE_COMPLETE", resource: "Queue"}},
			},
			"gone",
		},
		"a delete that is refused": {
			fake{
				before: read{status: "DELETE_IN_PROGRESS"},
				reads:  []read{{status: "CREATE_COMPLETE"}},
				events: []event{{status: "DELETE_IN_PROGRESS"}, {status: "CREATE_COMPLETE"}},
			},
			"CREATE_COMPLETE 0",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, before := test.cloud.start(t)
			if got := outcome(client.Settle(t.Context(), before)); got != test.want {
				t.Errorf("%s: got %q, want %q", name, got, test.want)
			}
		})
	}
}

func TestOlderThan(t *testing.T) {
	at := func(changed int64, status types.StackStatus) *deploy.Stack {
		return &deploy.Stack{ID: stackID, Status: status, Changed: time.Unix(changed, 0)}
	}
	for _, test := range []struct {
		a, b  *deploy.Stack
		older bool // a than b; b is never older than a
	}{
		{at(1, "UPDATE_COMPLETE"), at(2, "UPDATE_IN_PROGRESS"), true},
		{at(1, "UPDATE_COMPLETE"), at(2, "UPDATE_COMPLETE"), true},
		{at(1, "REVIEW_IN_PROGRESS"), at(1, "CREATE_IN_PROGRESS"), true},
		{at(1, "UPDATE_IN_PROGRESS"), at(1, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"), true},
		{at(1, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"), at(1, "UPDATE_COMPLETE"), true},
		{at(1, "UPDATE_ROLLBACK_FAILED"), at(1, "UPDATE_ROLLBACK_COMPLETE"), true},
		{at(1, "CREATE_COMPLETE"), at(1, "DELETE_FAILED"), true},
		{at(1, "UPDATE_COMPLETE"), at(1, "UPDATE_COMPLETE"), false},
		{at(1, "UPDATE_ROLLBACK_FAILED"), at(1, "UPDATE_ROLLBACK_IN_PROGRESS"), false},
		{at(1, "CREATE_COMPLETE"), at(1, "DELETE_IN_PROGRESS"), false},
		{nil, at(1, "CREATE_COMPLETE"), false},
	} {
		if test.a.OlderThan(test.b) != test.older || test.b.OlderThan(test.a) {
			t.Errorf("%+v is older than %+v: want %v, and never the reverse", test.a, test.b, test.older)
		}
	}
}
