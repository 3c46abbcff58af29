package change

import (
	"cmp"
	"slices"
	"strings"

	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/telemetry"
	"skiff/template"
)

// An access is one thing that a resource allows, denies or exposes. Those that
// differ only in their action are shown as one.
type access struct {
	effect, action string // of a statement
	words          string
	public         bool
}

// accessChanges returns what a resource's change removes and adds.
func accessChanges(r *stack.Resource) (permissions, exposure []telemetry.Edit) {
	before := accesses(r, r.Deployed)
	after := accesses(r, r.Wanted)
	add := func(a access, e telemetry.Edit) {
		if a.public {
			exposure = append(exposure, e)
		} else {
			permissions = append(permissions, e)
		}
	}
	for _, a := range merge(without(before, after)) {
		add(a, telemetry.Edit{Old: a.String()})
	}
	for _, a := range merge(without(after, before)) {
		add(a, telemetry.Edit{New: a.String()})
	}
	return permissions, exposure
}

func (a access) String() string { return strings.TrimSpace(a.effect + " " + a.action + " " + a.words) }

func without(all, others []access) []access {
	seen := map[access]bool{}
	for _, a := range others {
		seen[a] = true
	}
	var left []access
	for _, a := range all {
		if !seen[a] {
			seen[a] = true
			left = append(left, a)
		}
	}
	return left
}

func merge(all []access) []access {
	var merged []access
	for _, a := range all {
		i := slices.IndexFunc(merged, func(other access) bool { return other.effect == a.effect && other.words == a.words })
		if i < 0 {
			merged = append(merged, a)
		} else {
			merged[i].action += ", " + a.action
		}
	}
	return merged
}

// A reader collects the accesses in one side of a resource.
type reader struct {
	found []access
	when  string // the conditions around the value at hand
}

func accesses(r *stack.Resource, properties *template.Node) []access {
	var rd reader
	shown := readable(r.Stack.Path, properties)
	resourceType := sam.Type(r.Type)
	if shown == nil || resourceType == stackType {
		return nil
	}
	rd.statements(shown)
	rd.grants(resourceType, shown)
	rd.exposure(resourceType, shown)
	return rd.found
}

func (rd *reader) add(public bool, words string) {
	rd.found = append(rd.found, access{words: words + rd.when, public: public})
}

// each visits a value or the items of a list, in both branches of a condition that is not known.
func (rd *reader) each(n *template.Node, visit func(*template.Node)) {
	choice := n.Get("Fn::If")
	switch {
	case n == nil:
	case n.Is(template.List):
		for _, item := range n.Items {
			rd.each(item, visit)
		}
	case len(choice.Elements()) > 1:
		outer := rd.when
		name := choice.Items[0].Text
		// AWS::NoValue has dropped out, so a single branch may be either.
		for i, branch := range choice.Items[1:] {
			rd.when = outer + ", depending on " + name
			if len(choice.Items) == 3 {
				rd.when = outer + []string{", if ", ", unless "}[i] + name
			}
			rd.each(branch, visit)
		}
		rd.when = outer
	default:
		visit(n)
	}
}

// statements finds the policy statements at any depth, also in JSON text.
func (rd *reader) statements(n *template.Node) {
	rd.each(n, func(n *template.Node) {
		if document := strings.TrimPrefix(n.Text, "!Sub "); strings.Contains(document, `"Effect"`) {
			n, _ = template.ParseValue("a policy", []byte(document))
		}
		if n.Get("Effect") != nil && cmp.Or(n.Get("Action"), n.Get("NotAction")) != nil {
			rd.statement(n)
			return
		}
		for _, field := range n.Entries() {
			rd.statements(field.Value)
		}
	})
}

func (rd *reader) statement(n *template.Node) {
	effect := text(n.Get("Effect"))
	var condition string
	if given := n.Get("Condition"); given != nil {
		condition = " when " + text(given)
	}
	for _, principal := range rd.parts(n, "Principal", " to ") {
		who, _, _ := strings.Cut(principal, ",") // a condition may follow
		isAnyone := who == " to *" || who == " to AWS *" || n.Get("NotPrincipal") != nil
		for _, resource := range rd.parts(n, "Resource", " on ") {
			for _, action := range rd.parts(n, "Action", "") {
				words := strings.TrimSpace(resource + principal + condition + rd.when)
				rd.found = append(rd.found, access{effect, action, words, isAnyone && effect != "Deny"})
			}
		}
	}
}

// parts spells each value of one element of a statement. The values of its Not form hold only together.
func (rd *reader) parts(statement *template.Node, element, lead string) []string {
	if excepted := statement.Get("Not" + element); excepted != nil {
		return []string{lead + "all but " + text(excepted)}
	}
	var parts []string
	outer := rd.when
	var visit func(lead string, n *template.Node)
	visit = func(lead string, n *template.Node) {
		rd.each(n, func(n *template.Node) {
			if !n.Is(template.Map) {
				parts = append(parts, lead+text(n)+strings.TrimPrefix(rd.when, outer))
			}
			for _, kind := range n.Fields { // of principal
				visit(lead+kind.Key+" ", kind.Value)
			}
		})
	}
	visit(lead, statement.Get(element))
	if parts == nil {
		return []string{""}
	}
	return parts
}

// attaching has, by type, the properties that say to whom or what some permissions apply.
var attaching = map[string]string{
	"AWS::Cognito::IdentityPoolRoleAttachment": "Roles RoleMappings",
	"AWS::IAM::GroupPolicy":                    "GroupName",
	"AWS::IAM::RolePolicy":                     "RoleName",
	"AWS::IAM::UserPolicy":                     "UserName",
	"AWS::IAM::UserToGroupAddition":            "GroupName",
	"AWS::SNS::TopicPolicy":                    "Topics",
	"AWS::SQS::QueuePolicy":                    "Queues",
}

// grants finds the permissions that are not written as statements.
func (rd *reader) grants(resourceType string, properties *template.Node) {
	list := func(n *template.Node, lead string) {
		rd.each(n, func(item *template.Node) { rd.add(false, lead+text(item)) })
	}
	for _, role := range []string{"Role", "RoleArn", "ServiceRoleArn", "TaskRoleArn", "ExecutionRoleArn"} {
		list(properties.Get(role), "runs as ")
	}
	list(properties.Get("PermissionsBoundary"), "boundary ")
	list(properties.Get(stack.Attributes, "Connectors"), "connectors ")
	rd.each(properties.Get("ManagedPolicyArns"), func(policy *template.Node) {
		if !policy.Is(template.Map) { // else it is an event, which is among the inline policies too
			rd.add(false, "managed policy "+text(policy))
		}
	})
	rd.each(properties.Get("Policies"), func(policy *template.Node) {
		document := cmp.Or(policy.Get("PolicyDocument"), policy)
		if document.Is(template.Map) && document.Get("Statement") == nil && resourceType == "AWS::IAM::Role" {
			rd.add(false, "SAM's policy for "+text(document))
		}
	})
	for property := range strings.FieldsSeq(attaching[resourceType]) {
		list(properties.Get(property), "applies with "+property+" ")
	}
	if strings.HasPrefix(resourceType, "AWS::IAM::") {
		for _, holders := range []string{"Roles", "Users", "Groups"} {
			list(properties.Get(holders), "applies with "+strings.ToLower(strings.TrimSuffix(holders, "s"))+" ")
		}
	}
	switch resourceType {
	case "AWS::Serverless::Connector":
		list(properties, "connector ")
	case "AWS::Events::EventBusPolicy":
		if properties.Get("Principal") != nil { // the older form, with no Statement
			statement := properties.With(template.NewString("Allow"), "Effect")
			rd.statement(statement.With(properties.Get("EventBusName"), "Resource"))
		}
	case "AWS::Lambda::Permission", "AWS::Lambda::LayerVersionPermission":
		limits := properties.With(nil, "Action").With(nil, "Principal").With(nil, stack.Attributes)
		limits = limits.With(nil, "FunctionName").With(nil, "LayerVersionArn")
		statement := properties.With(template.NewString("Allow"), "Effect")
		statement = statement.With(cmp.Or(properties.Get("FunctionName"), properties.Get("LayerVersionArn")), "Resource")
		if len(limits.Fields) > 0 {
			statement = statement.With(limits, "Condition")
		}
		rd.statement(statement)
	}
}
