package emr

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"skiff/internal/sandbox"
	"skiff/template"
)

func TestLaggingList(t *testing.T) {
	properties, err := template.ParseValue("job.json", []byte(`{"Name": "one", "JobTemplateData": {
		"ExecutionRoleArn": "role",
		"ReleaseLabel": "emr-7.1",
		"JobDriver": {"SparkSqlJobDriver": {"EntryPoint": "q.sql"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	tests := []struct {
		lag   int
		waits time.Duration // for the create and the delete together
		fails bool
	}{
		{lag: 0},
		{lag: 10, waits: time.Minute},
		{lag: 11, waits: time.Minute, fails: true},
	}
	for _, test := range tests {
		t.Run(fmt.Sprint(test.lag), func(t *testing.T) {
			cloud, err := sandbox.Open("")
			if err != nil {
				t.Fatal(err)
			}
			defer cloud.Close()
			cloud.SetListLag(test.lag)
			synctest.Test(t, func(t *testing.T) {
				cfg := cloud.Config("")
				// An idle connection would stop the fake clock.
				cfg.HTTPClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
				client := newClient(cfg, nil)
				began := time.Now()

				made, createErr := client.Create(t.Context(), properties, "token")
				deleteErr := client.Delete(t.Context(), made, "")
				if test.fails {
					checkConsistencyError(t, createErr, ConsistencyError{made.ID, "one", "create"})
					checkConsistencyError(t, deleteErr, ConsistencyError{made.ID, "one", "delete"})
				} else if err := errors.Join(createErr, deleteErr); err != nil {
					t.Error(err)
				}
				if waited := time.Since(began); waited != test.waits {
					t.Errorf("the fake clock moved %s, want %s", waited, test.waits)
				}
			})
		})
	}
}

func checkConsistencyError(t *testing.T, err error, want ConsistencyError) {
	t.Helper()
	if got, ok := errors.AsType[*ConsistencyError](err); !ok || *got != want {
		t.Errorf("got %v, want %v", err, &want)
	}
}
