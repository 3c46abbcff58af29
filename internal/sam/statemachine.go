package sam

import (
	"skiff/internal/nodes"
	"skiff/template"
)

// stateMachine expands an AWS::Serverless::StateMachine.
func (r *resource) stateMachine() {
	tracing := r.left.take("Tracing")
	tags := r.tags("stateMachine:createdBy")
	r.made.set("StateMachineName", r.left.take("Name"))
	r.made.set("StateMachineType", r.left.take("Type"))
	r.made.set("LoggingConfiguration", r.left.take("Logging"))
	r.made.set("TracingConfiguration", tracing)
	r.made.set("Tags", tags)

	machineARN := ref(r.ID)
	if useAlias := r.left.get("UseAliasAsEventTarget"); isSet(useAlias) {
		machineARN = unknown(object(field("Alias", r.left.get("AutoPublishAlias")), field("Used", useAlias)))
	}
	r.events(target{arn: machineARN})

	given := r.left.take("Role")
	if isSet(given) && !r.mayVanish(given) {
		r.made.set("RoleArn", given)
		return
	}
	role := &role{expansion: r.expansion}
	enabled := tracing.Get("Enabled")
	evaluated := nodes.IsCall(tracing) || nodes.IsCall(enabled)
	switch {
	case enabled.Is(template.Bool) && isSet(enabled):
		role.attachXRay()
	case evaluated && r.macros:
		role.managed = append(role.managed, unknown(tracing))
	}
	r.generated = append(r.generated, r.executionRole(role, trustPolicy("states"), tags))
	if isSet(given) {
		r.made.set("RoleArn", unknown(given))
	} else {
		r.made.set("RoleArn", arn(r.ID+"Role"))
	}
	if r.left.get("Events") != nil { // the roles of those events have it too
		r.left.set("PermissionsBoundary", r.Properties.Get("PermissionsBoundary"))
	}
}
