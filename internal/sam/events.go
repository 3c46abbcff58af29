package sam

import (
	"cmp"
	"slices"

	"skiff/internal/nodes"
	"skiff/template"
)

// A target is what events invoke.
type target struct {
	arn  *template.Node
	name *template.Node // of a function; nil for a state machine
	role *role          // of a function
}

func (t target) isFunction() bool { return t.name != nil }

// An event is an entry of Events that is being expanded.
type event struct {
	*resource
	id     string
	target target
	unread properties
}

// sources are the events that become an event source mapping.
var sources = map[string]struct{ property, policy string }{
	"DynamoDB": {"Stream", "AWSLambdaDynamoDBExecutionRole"},
	"Kinesis":  {"Stream", "AWSLambdaKinesisExecutionRole"},
	"SQS":      {"Queue", "AWSLambdaSQSQueueExecutionRole"},
}

// needNoPolicy lists the events that add nothing to a function's role, unless
// they go through a queue.
var needNoPolicy = []string{
	"AlexaSkill", "Api", "CloudWatchEvent", "CloudWatchLogs", "Cognito", "EventBridgeRule", "HttpApi", "IoTRule", "S3",
	"SNS", "Schedule", "ScheduleV2",
}

// apiProperties has the property by which an event names its API.
var apiProperties = map[string]string{"Api": "RestApiId", "HttpApi": "ApiId"}

// events expands each event whose every property is understood, and leaves the others.
func (r *resource) events(to target) {
	written := r.left.take("Events")
	if !written.Is(template.Map) {
		r.left.set("Events", written)
		return
	}
	var left properties
	for _, entry := range written.Fields {
		eventType := entry.Value.Get("Type").Scalar()
		given := entry.Value.Get("Properties")
		e := &event{resource: r, id: r.ID + entry.Key, target: to, unread: propertiesOf(given)}
		generated := e.expand(eventType)
		if generated != nil && len(e.unread) == 0 && len(entry.Value.Entries()) == 2 {
			r.generated = append(r.generated, generated...)
			continue
		}
		left = append(left, entry)
		needsPolicy := !slices.Contains(needNoPolicy, eventType) || given.Get("SqsSubscription") != nil
		if needsPolicy && to.isFunction() {
			to.role.addUnknown(entry.Value)
		}
		// An implicit API has Globals too, and no resource here to hold them.
		if api := apiProperties[eventType]; api != "" && e.unread.get(api) == nil {
			r.left.set("SAM.Globals."+eventType, r.template.Root.Get("Globals", eventType))
		}
	}
	if left != nil {
		r.left.set("Events", template.NewMap(left...))
	}
}

// expand returns the event's resources. They count only if nothing stays unread.
func (e *event) expand(eventType string) []template.Field {
	for _, defaulted := range []string{"FlexibleTimeWindow", "Name", "RoleArn"} {
		if e.mayVanish(e.unread.get(defaulted)) {
			return nil
		}
	}
	var rule, target properties
	switch source, isSource := sources[eventType]; {
	case isSource && e.target.isFunction():
		e.target.role.attach(source.policy)
		return e.mapping(e.unread.take(source.property))
	case eventType == "ScheduleV2":
		return e.schedule()
	case eventType == "Schedule":
		rule.set("ScheduleExpression", e.unread.take("Schedule"))
		rule.move(&e.unread, "Name", "Description")
		e.takeState(&rule, true)
		if !e.target.isFunction() {
			target.move(&e.unread, "RoleArn")
			e.takeTargetID(&target)
		}
	case eventType == "EventBridgeRule" || eventType == "CloudWatchEvent":
		rule.set("EventPattern", e.unread.take("Pattern"))
		rule.set("Name", e.unread.take("RuleName"))
		rule.move(&e.unread, "EventBusName")
		e.takeState(&rule, e.target.isFunction())
		target.move(&e.unread, "InputPath", "InputTransformer")
		e.takeTargetID(&target)
	default:
		return nil
	}
	return e.rule(rule, target)
}

func (e *event) mapping(source *template.Node) []template.Field {
	mapping := properties{
		field("FunctionName", e.target.name),
		field("EventSourceArn", source),
		field("Tags", e.propagatedTags()),
	}
	mapping.move(&e.unread,
		"BatchSize", "BisectBatchOnFunctionError", "Enabled", "FilterCriteria", "FunctionResponseTypes", "KmsKeyArn",
		"LoggingConfig", "MaximumBatchingWindowInSeconds", "MaximumRecordAgeInSeconds", "MaximumRetryAttempts",
		"MetricsConfig", "ParallelizationFactor", "ProvisionedPollerConfig", "ScalingConfig", "StartingPosition",
		"StartingPositionTimestamp", "TumblingWindowInSeconds",
	)
	// A destination's Type asks for a policy.
	destination := e.unread.take("DestinationConfig")
	evaluated := nodes.IsCall(destination) || nodes.IsCall(destination.Get("OnFailure"))
	typed := destination.Get("OnFailure", "Type") != nil
	if typed || evaluated {
		e.target.role.inline = append(e.target.role.inline, unknown(destination))
	}
	if evaluated {
		destination = unknown(destination)
	}
	if isSet(destination) {
		mapping.set("DestinationConfig", destination.With(nil, "OnFailure", "Type"))
	}
	return []template.Field{e.child(e.id, "AWS::Lambda::EventSourceMapping", mapping...)}
}

// takeState reads State or, where the event has it, a plain Enabled.
func (e *event) takeState(rule *properties, hasEnabled bool) {
	rule.move(&e.unread, "State")
	if rule.get("State") != nil || !hasEnabled || !e.unread.get("Enabled").Is(template.Bool) {
		return
	}
	state := "DISABLED"
	enabled := e.unread.take("Enabled")
	if isSet(enabled) {
		state = "ENABLED"
	}
	rule.set("State", text(state))
}

func (e *event) takeTargetID(target *properties) {
	if id := e.unread.get("Target").Get("Id"); id != nil {
		e.unread.take("Target")
		target.set("Id", id)
	}
}

// takeDelivery reads what the targets of rules and schedules have in common.
// A dead-letter queue that SAM would create stays unread.
func (e *event) takeDelivery(target *properties) {
	target.set("Arn", e.target.arn)
	target.move(&e.unread, "Input", "RetryPolicy")
	if queue := e.unread.get("DeadLetterConfig"); queue.Get("Arn") != nil && len(queue.Fields) == 1 {
		target.move(&e.unread, "DeadLetterConfig")
	}
}

const maxTargetID = 64

// rule completes a rule, and adds the permission or role that lets it invoke.
func (e *event) rule(rule, target properties) []template.Field {
	var generated []template.Field
	suffix := "StepFunctionsTarget"
	switch {
	case e.target.isFunction():
		suffix = "LambdaTarget"
		generated = append(generated, e.child(e.id+"Permission", "AWS::Lambda::Permission",
			field("Action", text("lambda:InvokeFunction")),
			field("FunctionName", e.target.name),
			field("Principal", text("events.amazonaws.com")),
			field("SourceArn", arn(e.id)),
		))
	case target.get("RoleArn") == nil:
		target.set("RoleArn", arn(e.id+"Role"))
		policy := e.invokePolicy(e.id + "Role")
		generated = append(generated, e.eventRole(e.id, "events", e.Properties.Get("PermissionsBoundary"), policy))
	}
	if target.get("Id") == nil {
		target.set("Id", text(e.id[:min(len(e.id), maxTargetID-len(suffix))]+suffix))
	}
	e.takeDelivery(&target)
	rule.set("Targets", template.NewList(object(target...)))
	return append(generated, e.child(e.id, "AWS::Events::Rule", rule...))
}

// schedule expands a ScheduleV2 event.
func (e *event) schedule() []template.Field {
	var schedule, target properties
	schedule.move(&e.unread,
		"Description", "EndDate", "GroupName", "KmsKeyArn", "ScheduleExpression", "ScheduleExpressionTimezone",
		"StartDate", "State",
	)
	schedule.set("FlexibleTimeWindow", cmp.Or(e.unread.take("FlexibleTimeWindow"), object(field("Mode", text("OFF")))))
	omitName := e.unread.get("OmitName")
	if omitName.Is(template.Bool) {
		e.unread.take("OmitName")
	}
	if !isSet(omitName) {
		schedule.set("Name", cmp.Or(e.unread.take("Name"), text(e.id)))
	}
	e.takeDelivery(&target)
	target.move(&e.unread, "RoleArn")
	var generated []template.Field
	if target.get("RoleArn") == nil {
		target.set("RoleArn", arn(e.id+"Role"))
		policies := []*template.Node{e.invokePolicy(e.id)}
		if queue := target.get("DeadLetterConfig").Get("Arn"); queue != nil {
			policies = append(policies, inlinePolicy(e.id+"SQSPolicy", allow("sqs:SendMessage", queue)))
		}
		generated = append(generated, e.eventRole(e.id, "scheduler", e.unread.take("PermissionsBoundary"), policies...))
	}
	schedule.set("Target", object(target...))
	return append(generated, e.child(e.id, "AWS::Scheduler::Schedule", schedule...))
}

func (e *event) invokePolicy(prefix string) *template.Node {
	if e.target.isFunction() {
		return inlinePolicy(prefix+"LambdaPolicy", allow("lambda:InvokeFunction", e.target.arn))
	}
	return inlinePolicy(prefix+"StartExecutionPolicy", allow("states:StartExecution", e.target.arn))
}
