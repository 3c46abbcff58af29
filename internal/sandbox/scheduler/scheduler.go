// Package scheduler is the sandbox's EventBridge Scheduler. It keeps schedules, and runs none.
package scheduler

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/scheduler/types"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:      "scheduler",
		Protocol:  wire.RESTJSON,
		Router:    router{},
		Providers: map[string]wire.Provider{"AWS::Scheduler::Schedule": {Apply: applySchedule, Delete: removeSchedule}},
	}
}

// A schedule is spelled as on the wire, since the SDK has no schemas for this service.
type schedule struct {
	Name, GroupName            string
	Description, KmsKeyArn     *string
	StartDate, EndDate         *float64 // in seconds
	FlexibleTimeWindow         *types.FlexibleTimeWindow
	ScheduleExpression         string
	ScheduleExpressionTimezone string
	State                      string
	Target                     types.Target
}

// schedules has them by group and name.
func schedules(r *wire.Region) wire.Table[schedule] {
	return wire.RegionalTable[schedule](r, "Schedules")
}

func (s schedule) key() string { return cmp.Or(s.GroupName, "default") + "/" + s.Name }

// store replaces the whole schedule.
func store(r *wire.Region, s schedule) {
	s.GroupName = cmp.Or(s.GroupName, "default")
	s.State = cmp.Or(s.State, "ENABLED")
	s.ScheduleExpressionTimezone = cmp.Or(s.ScheduleExpressionTimezone, "UTC")
	retries := wire.Value(s.Target.RetryPolicy)
	retries.MaximumEventAgeInSeconds = cmp.Or(retries.MaximumEventAgeInSeconds, new(int32(86400)))
	retries.MaximumRetryAttempts = cmp.Or(retries.MaximumRetryAttempts, new(int32(185)))
	s.Target.RetryPolicy = &retries
	schedules(r)[s.key()] = s
}

type router struct{}

// Route implements wire.Router.
func (router) Route(_ wire.Protocol, req *http.Request, body []byte) (wire.Request, error) {
	verb := map[string]string{http.MethodGet: "Get", http.MethodPut: "Update", http.MethodDelete: "Delete"}[req.Method]
	name, isSchedule := strings.CutPrefix(req.URL.Path, "/schedules/")
	if verb == "" || !isSchedule {
		return wire.Request{}, wire.Unsupported("the call " + req.Method + " " + req.URL.Path)
	}
	given := schedule{Name: name, GroupName: req.URL.Query().Get("groupName")}
	if len(body) > 0 {
		if err := json.Unmarshal(body, &given); err != nil {
			return wire.Request{}, wire.BadRequest("SerializationException", "%v", err)
		}
	}
	run := func(r *wire.Region) (http.Handler, error) { return serve(r, verb, given) }
	return wire.Request{Operation: verb + "Schedule", Target: name, Run: run}, nil
}

func serve(r *wire.Region, verb string, given schedule) (http.Handler, error) {
	found, exists := schedules(r)[given.key()]
	switch {
	case !exists:
		return nil, wire.NotFound("ResourceNotFoundException", "Schedule %s does not exist.", given.Name)
	case verb == "Update":
		store(r, given)
	case verb == "Delete":
		delete(schedules(r), given.key())
	}
	reply, err := json.Marshal(found)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(reply) }), err
}

func applySchedule(c wire.Change) (wire.Resource, error) {
	s := wire.Decode[schedule](c.Properties)
	s.Name = c.Name("Name")
	s.StartDate = seconds(c.Text("StartDate"))
	s.EndDate = seconds(c.Text("EndDate"))
	store(c.Region, s)
	attributes := wire.Table[string]{"Arn": c.Region.ARN("scheduler", "schedule/"+s.key())}
	return wire.Resource{PhysicalID: s.Name, Attributes: attributes}, nil
}

func seconds(text string) *float64 {
	date, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil
	}
	return new(float64(date.Unix()))
}

func removeSchedule(r *wire.Region, res wire.Resource) {
	delete(schedules(r), strings.TrimPrefix(res.Attributes["Arn"], r.ARN("scheduler", "schedule/")))
}
