package ui

import (
	"path"
	"slices"

	"skiff/telemetry"
)

// inApp rewords an event from one stack of an app, so that each of its lines names the stack.
func inApp(e telemetry.Event) telemetry.Event {
	if e.Stack == "" {
		return e
	}
	reason := func(r telemetry.Reason) telemetry.Reason {
		r.Resource = path.Join(e.Stack, r.Resource)
		return r
	}
	e.Resource = path.Join(e.Stack, e.Resource)
	if e.Type == telemetry.RoundEnd && e.Error != "" {
		e.Error = labeled(e.Stack, e.Error)
	}
	if e.Reason != nil {
		e.Reason = new(reason(*e.Reason))
	}
	if e.Plan != nil {
		e.Plan = &telemetry.Plan{Changes: slices.Clone(e.Plan.Changes)}
		for i, change := range e.Plan.Changes {
			e.Plan.Changes[i].Resource = path.Join(e.Stack, change.Resource)
		}
	}
	if e.Result != nil {
		result := *e.Result
		result.Left = nil
		for _, left := range e.Result.Left {
			result.Left = append(result.Left, reason(left))
		}
		result.Outputs = map[string]string{}
		for key, value := range e.Result.Outputs {
			result.Outputs[e.Stack+"."+key] = value
		}
		e.Result = &result
	}
	return e
}
