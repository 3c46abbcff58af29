package deploy_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/deploy"
)

func TestAFailureLeadsWithItsCause(t *testing.T) {
	for want, cloud := range map[string]*fake{
		"Jobs (AWS::SQS::Queue): bad key ****\nstack app is UPDATE_ROLLBACK_COMPLETE": {events: []event{
			{resource: "Queue", status: "CREATE_FAILED", reason: "Resource creation cancelled"},
			{resource: "Jobs", status: "CREATE_FAILED", reason: "bad key hunter2"},
			{status: "UPDATE_ROLLBACK_IN_PROGRESS", reason: "The following resource(s) failed: [Queue, Jobs]."},
		}},
		"Queue (AWS::SQS::Queue): Unsupported property [Dleay] /Resources/Queue/Properties\n": {
			events:     []event{{status: "UPDATE_ROLLBACK_IN_PROGRESS", reason: "The following hook(s) failed"}},
			validation: "Unsupported property [Dleay]",
		},
		"deploy: operation error CloudFormation: UpdateStack": {refusal: "LimitExceededException: too many: hunter2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			cloud.before = read{status: "UPDATE_COMPLETE"}
			cloud.reads = []read{{from: time.Second, status: "UPDATE_ROLLBACK_COMPLETE"}}
			cloud.events = append(cloud.events, event{at: time.Second, status: "UPDATE_ROLLBACK_COMPLETE"})
			client, before := cloud.start(t)
			request := deploy.Request{Name: "app", Body: "{}", Secrets: []string{"other, hunter2"}}
			_, err := client.Deploy(t.Context(), before, request)
			got := fmt.Sprint(err)
			if !strings.HasPrefix(got, want) || strings.Contains(got+cloud.shown.String(), "hunter2") {
				t.Errorf("got %s\nafter %s\nwant %s, and no secret", got, &cloud.shown, want)
			}
		})
	}
}

func TestRoleAndModeOfEachCall(t *testing.T) {
	const (
		standard = "mode= rollbackOff="
		express  = "mode=EXPRESS rollbackOff="
	)
	for _, test := range []struct {
		status              string
		wasExpress, express bool
		delete, noRollback  bool
		want                string
	}{
		{status: "UPDATE_COMPLETE", wasExpress: true, want: "UpdateStack " + standard},
		{status: "UPDATE_COMPLETE", express: true, want: "UpdateStack " + express + "false"},
		{status: "UPDATE_COMPLETE", noRollback: true, want: "UpdateStack " + standard + "true"},
		{status: "UPDATE_COMPLETE", noRollback: true, express: true, want: "UpdateStack " + express + "true"},
		{status: "UPDATE_FAILED", noRollback: true, wasExpress: true, want: "UpdateStack " + express + "true"},
		{status: "UPDATE_FAILED", want: "UpdateStack " + standard + "true"},
		{status: "UPDATE_FAILED", express: true, want: "UpdateStack " + standard + "true"},
		{status: "UPDATE_FAILED", wasExpress: true, want: "UpdateStack " + express + "true"},
		{status: "CREATE_FAILED", wasExpress: true, want: "UpdateStack " + express + "true"},
		{status: "UPDATE_ROLLBACK_FAILED", express: true, want: "ContinueUpdateRollback " + standard},
		{status: "ROLLBACK_COMPLETE", want: "DeleteStack " + standard},
		{status: "ROLLBACK_COMPLETE", express: true, want: "DeleteStack " + express},
		{status: "UPDATE_COMPLETE", delete: true, wasExpress: true, want: "DeleteStack " + standard},
		{status: "UPDATE_COMPLETE", delete: true, express: true, want: "DeleteStack " + express},
		{status: "UPDATE_FAILED", delete: true, wasExpress: true, want: "DeleteStack " + express},
		{status: "DELETE_FAILED", delete: true, wasExpress: true, want: "DeleteStack " + express},
	} {
		cloud := &fake{before: read{status: test.status, express: test.wasExpress}, refusal: "AccessDenied: enough"}
		client, before := cloud.start(t)
		if test.delete {
			_ = client.Delete(t.Context(), before, deploy.DeleteRequest{RoleARN: "role", Express: test.express})
		} else {
			request := deploy.Request{Name: "app", RoleARN: "role", Express: test.express, DisableRollback: test.noRollback}
			_, _ = client.Deploy(t.Context(), before, request)
		}
		sent := cloud.writes[0]
		got := fmt.Sprintf("%s mode=%s rollbackOff=%s as %s",
			sent.Get("Action"),
			sent.Get("DeploymentConfig.Mode"),
			sent.Get("DeploymentConfig.DisableRollback")+sent.Get("DisableRollback"),
			sent.Get("RoleARN"))
		if want := test.want + " as role"; got != want {
			t.Errorf("%+v: sent %q, want %q", test, got, want)
		}
	}
}

func TestARefusedDeleteSaysToDeleteAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := &fake{before: read{status: "UPDATE_COMPLETE"}, events: []event{
			{status: "DELETE_IN_PROGRESS", reason: "User Initiated"},
			{status: "UPDATE_COMPLETE", reason: "Export jobs is in use"},
		}}
		client, before := cloud.start(t)
		err := client.Delete(t.Context(), before, deploy.DeleteRequest{})
		const want = "Export jobs is in use\n" +
			`stack app is UPDATE_COMPLETE and was not deleted; remove what blocks that and run "skiff delete"`
		if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	})
}

func TestAFailureInExpressModeAdvisesNoRollback(t *testing.T) {
	for _, express := range []bool{false, true} {
		failure := &deploy.Failure{Stack: &deploy.Stack{Name: "app", Status: "UPDATE_FAILED", Express: express}}
		if advised := strings.Contains(failure.Error(), "rollback-stack"); advised == express {
			t.Errorf("express %v: %v", express, failure)
		}
	}
}
