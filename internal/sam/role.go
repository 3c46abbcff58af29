package sam

import (
	"slices"
	"strconv"
	"strings"

	"skiff/internal/nodes"
	"skiff/template"
)

const (
	policyVersion = "2012-10-17"
	// awsPolicies starts the ARN of each policy that AWS manages.
	awsPolicies = "arn:${AWS::Partition}:iam::aws:policy/"
)

// policyPaths has the managed policies that SAM itself attaches. It looks up
// the path of any other that is given by name.
var policyPaths = map[string]string{
	"AWSLambdaBasicDurableExecutionRolePolicy": "service-role/",
	"AWSLambdaBasicExecutionRole":              "service-role/",
	"AWSLambdaDynamoDBExecutionRole":           "service-role/",
	"AWSLambdaKinesisExecutionRole":            "service-role/",
	"AWSLambdaSQSQueueExecutionRole":           "service-role/",
	"AWSLambdaVPCAccessExecutionRole":          "service-role/",
	"AWSXRayDaemonWriteAccess":                 "",
	"AWSXrayWriteOnlyAccess":                   "",
}

// A role collects the policies of an execution role.
type role struct {
	*expansion
	managed, inline []*template.Node
	attached        []string // the names of those in managed that are in policyPaths
}

func policyARNs() map[string]*template.Node {
	arns := map[string]*template.Node{}
	for name, path := range policyPaths {
		arns[name] = call("Fn::Sub", text(awsPolicies+path+name))
	}
	return arns
}

// xrayPolicy returns the policy for tracing, which depends on the partition.
func (e *expansion) xrayPolicy() *template.Node {
	if e.xray == nil {
		commercial := e.policyARNs["AWSXrayWriteOnlyAccess"]
		e.xray = e.whenEqual("AWS::Partition", "aws", commercial, e.policyARNs["AWSXRayDaemonWriteAccess"])
	}
	return e.xray
}

func (r *role) attach(name string) {
	if !slices.Contains(r.attached, name) {
		r.attached = append(r.attached, name)
		r.managed = append(r.managed, r.policyARNs[name])
	}
}

// attachFor attaches the policy that a setting needs, if it is given.
func (r *role) attachFor(setting *template.Node, name string) {
	switch {
	case r.mayVanish(setting):
		r.managed = append(r.managed, unknown(setting))
	case isSet(setting):
		r.attach(name)
	}
}

func (r *role) attachXRay() {
	r.attached = append(r.attached, "AWSXrayWriteOnlyAccess")
	r.managed = append(r.managed, r.xrayPolicy())
}

// addUnknown notes that a written value may add policies of either kind.
func (r *role) addUnknown(written *template.Node) {
	r.managed = append(r.managed, unknown(written))
	r.inline = append(r.inline, unknown(written))
}

// addPolicies adds the entries of a Policies property. An inline policy is
// named for its index among them all.
func (r *role) addPolicies(prefix string, written *template.Node) {
	entries := written.Elements()
	if isSet(written) && !written.Is(template.List) {
		entries = []*template.Node{written}
	}
	shifted := false
	for i, entry := range entries {
		switch {
		case slices.ContainsFunc(entry.Entries(), isMacro):
			r.addUnknown(entry)
			shifted = true
		case !isInline(entry):
			r.addManaged(entry)
		case shifted:
			r.inline = append(r.inline, unknown(template.NewList(entries[:i+1]...)))
		default:
			name := prefix + strconv.Itoa(i)
			r.inline = append(r.inline, inBranches(entry, func(document *template.Node) *template.Node {
				if document.Get("Statement") == nil { // a policy template
					document = unknown(document)
				}
				return inlinePolicy(name, document)
			}))
		}
		shifted = shifted || r.mayVanish(entry)
	}
}

func (r *role) addManaged(entry *template.Node) {
	name := entry.Scalar()[strings.LastIndex(entry.Scalar(), "/")+1:]
	path, known := policyPaths[name]
	if known && entry.Text == name {
		r.attach(name)
		return
	}
	repeated := slices.Contains(r.attached, name) && entry.Text == "arn:aws:iam::aws:policy/"+path+name
	policy := inBranches(entry, r.managedPolicy)
	if !repeated && !slices.ContainsFunc(r.managed, policy.Equal) {
		r.managed = append(r.managed, policy)
	}
}

// managedPolicy returns the ARN of a policy. SAM passes an intrinsic function
// through, unless another transform has made a name of it.
func (r *role) managedPolicy(written *template.Node) *template.Node {
	function, argument := written.Intrinsic()
	_, isParameter := r.template.Parameter(argument.Scalar())
	mayBeName := isParameter || function == "Fn::FindInMap" || function == "Fn::If"
	evaluatedEarly := r.macros && mayBeName
	passed := function != "" && !evaluatedEarly
	if passed || strings.HasPrefix(written.Scalar(), "arn:") {
		return written
	}
	return unknown(written)
}

func isMacro(f template.Field) bool {
	return f.Key == "Fn::Transform" || strings.HasPrefix(f.Key, "Fn::ForEach")
}

// isInline reports whether an entry of Policies is a document or a policy template.
func isInline(entry *template.Node) bool {
	if isChoice(entry) {
		return isInline(entry.Get("Fn::If", "1")) || isInline(entry.Get("Fn::If", "2"))
	}
	return entry.Is(template.Map) && !nodes.IsCall(entry)
}

// inBranches converts n or, if it is an Fn::If, each branch that has a value.
func inBranches(n *template.Node, convert func(*template.Node) *template.Node) *template.Node {
	if !isChoice(n) {
		return convert(n)
	}
	for _, index := range []string{"1", "2"} {
		if branch := n.Get("Fn::If", index); !isNoValue(branch) {
			n = n.With(convert(branch), "Fn::If", index)
		}
	}
	return n
}

// executionRole takes the properties that describe the resource's own role, and returns it.
func (r *resource) executionRole(role *role, trust, tags *template.Node) template.Field {
	role.addPolicies(r.ID+"RolePolicy", r.left.take("Policies"))
	var inline *template.Node
	if len(role.inline) > 0 {
		inline = template.NewList(role.inline...)
	}
	return r.child(r.ID+"Role", "AWS::IAM::Role",
		field("AssumeRolePolicyDocument", trust),
		field("ManagedPolicyArns", template.NewList(role.managed...)),
		field("Policies", inline),
		field("Path", r.left.take("RolePath")),
		field("PermissionsBoundary", r.left.take("PermissionsBoundary")),
		field("Tags", tags),
	)
}

// eventRole returns the role with which a service invokes an event's target.
func (r *resource) eventRole(id, service string, boundary *template.Node, policies ...*template.Node) template.Field {
	return r.child(id+"Role", "AWS::IAM::Role",
		field("AssumeRolePolicyDocument", trustPolicy(service)),
		field("Policies", template.NewList(policies...)),
		field("PermissionsBoundary", boundary),
		field("Tags", r.propagatedTags()),
	)
}

func trustPolicy(service string) *template.Node {
	statement := object(
		field("Action", template.NewList(text("sts:AssumeRole"))),
		field("Effect", text("Allow")),
		field("Principal", object(field("Service", template.NewList(text(service+".amazonaws.com"))))),
	)
	return object(field("Version", text(policyVersion)), field("Statement", template.NewList(statement)))
}

// allow returns a policy document with one statement.
func allow(action string, resource *template.Node) *template.Node {
	statement := object(field("Action", text(action)), field("Effect", text("Allow")), field("Resource", resource))
	return object(field("Statement", template.NewList(statement)))
}

func inlinePolicy(name string, document *template.Node) *template.Node {
	return object(field("PolicyName", text(name)), field("PolicyDocument", document))
}
