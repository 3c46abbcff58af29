package sam

import (
	"slices"
	"strings"

	"skiff/template"
)

const typePrefix = "AWS::Serverless::"

// IsType reports whether a resource type is one of SAM's.
func IsType(resourceType string) bool { return strings.HasPrefix(resourceType, typePrefix) }

// AliasID returns the logical id that the transform gives a function's alias.
func AliasID(function, alias string) string {
	return function + "Alias" + strings.NewReplacer("-", "D", "_", "U").Replace(alias)
}

// Names are what the transform may add to a template, whether or not Expand does. They err towards yes.
type Names struct {
	// Common has the logical ids that are worth suggesting.
	Common []string

	prefixes []string        // any id that begins with one of these may be made
	written  map[string]bool // the ids of SAM's resources
}

const (
	// sharedPrefixes begin the ids that SAM names after no resource, apart from the implicit APIs.
	sharedPrefixes = "ApiGatewayDomainName CodeDeployServiceRole DomainNameAccessAssociation RecordSetGroup " +
		"ServerlessApiKey ServerlessDeploymentApplication ServerlessUsagePlan"
	// suffixWords are what SAM adds to the id of a resource, maybe with a name or a hash, for the others that it makes.
	suffixWords = "Alias ApiKey Authorizer Deployment EventInvokeConfig Integration Mapping Permission Policy " +
		"Role Route Stage URL Url UsagePlan Version"

	implicitRESTAPI = "ServerlessRestApi"
	implicitHTTPAPI = "ServerlessHttpApi"
)

// Generated returns the names that the transform may add to a template.
func Generated(t *template.Template) Names {
	n := Names{written: map[string]bool{}}
	for _, entry := range t.Root.Get("Resources").Entries() {
		n.addResource(entry.Key, entry.Value)
	}
	if len(n.written) > 0 || t.Root.Get("Transform") != nil {
		n.prefixes = append(n.prefixes, strings.Fields(sharedPrefixes)...)
	}
	slices.Sort(n.Common)
	n.Common = slices.Compact(n.Common)
	return n
}

// MayHave reports whether the transform may add a resource with a logical id.
func (n Names) MayHave(id string) bool {
	for end := range len(id) {
		if !n.written[id[:end]] {
			continue
		}
		suffix := id[end:]
		isHash := len(suffix) == 10 && strings.Trim(suffix, "0123456789abcdef") == ""
		if isHash || containsAny(suffix, suffixWords) {
			return true
		}
	}
	return slices.ContainsFunc(n.prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}

// MayHaveCondition reports whether the transform may add a condition of a name.
func (n Names) MayHaveCondition(name string) bool {
	return len(n.written) > 0 && containsAny(name, "AND NOT Serverless SharedUsagePlan")
}

func (n *Names) addResource(id string, resource *template.Node) {
	resourceType := resource.Get("Type").Scalar()
	properties := resource.Get("Properties")
	events := properties.Get("Events")
	n.addNamedAfter(id, resource.Get("Connectors"))
	if IsType(resourceType) {
		n.written[id] = true
		n.addNamedAfter(id, events)
	}
	switch resourceType {
	case typePrefix + "Function", typePrefix + "StateMachine":
		n.Common = append(n.Common, id+"Role")
	case typePrefix + "GraphQLApi":
		n.prefixes = append(n.prefixes, id)
	}
	hasMacro := resource.Get("Fn::Transform") != nil || properties.Get("Fn::Transform") != nil
	if hasMacro || strings.HasPrefix(id, "Fn::ForEach::") {
		n.prefixes = append(n.prefixes, id, implicitRESTAPI, implicitHTTPAPI)
	}
	for _, event := range events.Entries() {
		n.addEvent(event.Value)
	}
}

// addNamedAfter adds what SAM makes for each event or connector of a resource.
func (n *Names) addNamedAfter(id string, parts *template.Node) {
	for _, part := range parts.Entries() {
		if isMacro(part) { // which may make parts of any name
			part.Key = ""
		}
		n.prefixes = append(n.prefixes, id+part.Key)
	}
}

// addEvent adds what SAM makes for an event, and does not name after it.
func (n *Names) addEvent(event *template.Node) {
	if !event.Get("Type").Is(template.String) {
		n.prefixes = append(n.prefixes, implicitRESTAPI, implicitHTTPAPI)
	}
	for _, option := range event.Get("Properties").Entries() {
		for _, key := range []string{"QueueLogicalId", "QueuePolicyLogicalId"} {
			if chosen := option.Value.Get(key); chosen != nil {
				n.prefixes = append(n.prefixes, chosen.Text)
			}
		}
	}
	if api := EventSource(event); strings.HasPrefix(api, "Serverless") {
		n.Common = append(n.Common, api)
		n.prefixes = append(n.prefixes, api)
	}
}

// EventSource returns the resource that SAM changes to call the target of an event, or "".
func EventSource(event *template.Node) string {
	var key, implicit string
	switch event.Get("Type").Scalar() {
	case "Api":
		key = "RestApiId"
		implicit = implicitRESTAPI
	case "HttpApi":
		key = "ApiId"
		implicit = implicitHTTPAPI
	case "S3":
		key = "Bucket"
	case "Cognito":
		key = "UserPool"
	default:
		return ""
	}
	source := event.Get("Properties", key)
	if source == nil || source.Is(template.Null) {
		return implicit
	}
	return source.Text + source.Get("Ref").Scalar()
}

func containsAny(text, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(text, word) })
}
