package sam

import (
	"cmp"

	"skiff/internal/nodes"
	"skiff/template"
)

// function expands an AWS::Serverless::Function. The settings that it does not
// name are spelled as in CloudFormation.
func (r *resource) function() {
	role := &role{expansion: r.expansion}
	tags := r.tags("lambda:createdBy")
	r.made.set("Tags", tags)

	durable := r.left.get("DurableConfig")
	if isSet(durable) {
		role.attachFor(durable, "AWSLambdaBasicDurableExecutionRolePolicy")
	} else {
		role.attach("AWSLambdaBasicExecutionRole")
	}
	role.attachFor(r.left.get("VpcConfig"), "AWSLambdaVPCAccessExecutionRole")
	r.tracing(role)
	r.deadLetterQueue(role)
	invoke := r.left.get("EventInvokeConfig")
	if invoke.Get("DestinationConfig") != nil || nodes.IsCall(invoke) { // each destination asks for a policy
		role.inline = append(role.inline, unknown(invoke))
	}
	r.appendCodeHash()
	r.events(r.functionTarget(role))
	r.functionRole(role, tags)
}

// appendCodeHash appends AutoPublishCodeSha256 to the description, as SAM does so that the function changes.
func (r *resource) appendCodeHash() {
	hash := r.left.get("AutoPublishCodeSha256")
	if hash == nil {
		return
	}
	description := cmp.Or(r.left.take("Description"), text(""))
	parts := template.NewList(description, hash)
	switch isPlain := r.left.get("AutoPublishAlias").Is(template.String) && description.Is(template.String); {
	case !isPlain || !hash.Is(template.String) || hash.Text == "":
		r.made.set("Description", unknown(parts))
	case description.Text == "":
		r.made.set("Description", hash)
	default:
		r.made.set("Description", text(description.Text+" "+hash.Text))
	}
}

// functionTarget returns what the function's events invoke: its alias, if any.
func (r *resource) functionTarget(role *role) target {
	alias := r.left.get("AutoPublishAlias")
	if !isSet(alias) {
		return target{name: ref(r.ID), arn: arn(r.ID), role: role}
	}
	aliasARN := unknown(alias)
	if alias.Is(template.String) {
		aliasARN = ref(AliasID(r.ID, alias.Text))
	}
	return target{name: aliasARN, arn: aliasARN, role: role}
}

// tracing expands Tracing. SAM looks for "Disabled" in a parameter, but in no
// other intrinsic function.
func (r *resource) tracing(role *role) {
	mode := r.left.take("Tracing")
	if !isSet(mode) || mode.Scalar() == "Disabled" {
		return
	}
	config := object(field("Mode", mode))
	parameter, isParameter := r.template.Parameter(mode.Get("Ref").Scalar())
	evaluatedEarly := r.macros && nodes.IsCall(mode)
	switch {
	case isParameter && !parameter.FromSSM():
		none := ref("AWS::NoValue")
		config = r.whenEqual(parameter.Name, "Disabled", none, config)
		role.managed = append(role.managed, r.whenEqual(parameter.Name, "Disabled", none, r.xrayPolicy()))
	case isParameter || evaluatedEarly:
		config = unknown(mode)
		role.managed = append(role.managed, config)
	default:
		role.attachXRay()
	}
	r.made.set("TracingConfig", config)
}

var deadLetterActions = map[string]string{"SQS": "sqs:SendMessage", "SNS": "sns:Publish"}

func (r *resource) deadLetterQueue(role *role) {
	queue := r.left.get("DeadLetterQueue")
	if !isSet(queue) {
		return
	}
	action := deadLetterActions[queue.Get("Type").Scalar()]
	targetARN := queue.Get("TargetArn")
	if action == "" || targetARN == nil {
		role.inline = append(role.inline, unknown(queue))
		return
	}
	r.left.take("DeadLetterQueue")
	r.made.set("DeadLetterConfig", object(field("TargetArn", targetARN)))
	document := allow(action, targetARN).With(text(policyVersion), "Version")
	role.inline = append(role.inline, inlinePolicy("DeadLetterQueuePolicy", document))
}

// functionRole generates the role, unless the function always has another.
func (r *resource) functionRole(role *role, tags *template.Node) {
	given := r.left.take("Role")
	value := arn(r.ID + "Role")
	condition := r.Node.Get("Condition")
	test := given.Get("Fn::If", "0")
	then := given.Get("Fn::If", "1")
	otherwise := given.Get("Fn::If", "2")
	switch {
	case given == nil, isNoValue(then) && isNoValue(otherwise):
	case isChoice(given) && isNoValue(then):
		value = choice(test, value, otherwise)
		condition = test
	case isChoice(given) && isNoValue(otherwise):
		value = choice(test, then, value)
		condition = text("NOT" + test.Scalar())
		r.conditions[condition.Text] = call("Fn::Not", template.NewList(call("Condition", test)))
	case !r.mayVanish(given):
		r.made.set("Role", given)
		return
	}
	if r.mayVanish(given) {
		value = unknown(given)
	}
	r.made.set("Role", value)
	trust := r.left.take("AssumeRolePolicyDocument")
	if r.mayVanish(trust) {
		trust = unknown(trust)
	}
	if trust == nil {
		trust = r.lambdaTrust
	}
	generated := r.executionRole(role, trust, tags)
	generated.Value = generated.Value.With(condition, "Condition")
	r.generated = append(r.generated, generated)
}
