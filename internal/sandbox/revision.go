package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/template"
)

const (
	bodyLimit     = 51_200
	urlLimit      = 1 << 20
	resourceLimit = 500
)

// A revision is all that one deployment asks for.
type revision struct {
	Body         string
	Parameters   []types.Parameter
	Secret       []string // the NoEcho parameters
	Capabilities []types.Capability
	Tags         []types.Tag
	Role         *string
	Topics       []string
	Essence      string // equal if an update has nothing to do; empty if it runs anyway
}

// revise checks a request, and fills what it leaves out from the stack.
func (r *region) revise(s *stack, in *cfn.UpdateStackInput) (rev revision, err error) {
	old := s.Revision
	rev = revision{Capabilities: in.Capabilities, Tags: in.Tags, Role: cmp.Or(in.RoleARN, old.Role), Topics: in.NotificationARNs}
	if in.Tags == nil {
		rev.Tags = old.Tags
	}
	if in.NotificationARNs == nil {
		rev.Topics = old.Topics
	}
	if rev.Body, err = r.templateBody(in, old); err != nil {
		return rev, err
	}
	t, err := template.Parse("template", []byte(rev.Body))
	if err != nil {
		return rev, invalid("Template format error: %v", err)
	}
	if err := r.bindParameters(&rev, t, in.Parameters, old); err != nil {
		return rev, err
	}
	p, err := r.process(s, rev)
	if err != nil {
		return rev, invalid("%v", err)
	}
	if count := len(p.template.Resources()); count > resourceLimit {
		return rev, invalid("Template format error: Number of resources, %d, is greater than maximum allowed, %d", count, resourceLimit)
	}
	rev.Essence = p.essence()
	return rev, p.checkCapabilities()
}

func (r *region) templateBody(in *cfn.UpdateStackInput, old revision) (string, error) {
	if value(in.UsePreviousTemplate) {
		return old.Body, nil
	}
	body, limit := value(in.TemplateBody), bodyLimit
	if location := value(in.TemplateURL); location != "" {
		if !strings.HasPrefix(location, "http") {
			return "", invalid("TemplateURL must be a supported URL.")
		}
		data, err := r.readObject(splitS3URL(location))
		if err != nil {
			return "", err
		}
		body, limit = string(data), urlLimit
	}
	if len(body) > limit {
		return "", invalid("Template must have length less than or equal to %d", limit)
	}
	return body, nil
}

func findParameter(all []types.Parameter, name string) *types.Parameter {
	if i := slices.IndexFunc(all, func(p types.Parameter) bool { return value(p.ParameterKey) == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

func (r *region) bindParameters(rev *revision, t *template.Template, given []types.Parameter, old revision) error {
	for _, p := range given {
		if _, ok := t.Parameter(value(p.ParameterKey)); !ok {
			return invalid("Parameters: [%s] do not exist in the template", value(p.ParameterKey))
		}
	}
	for _, declared := range t.Parameters() {
		p, previous := findParameter(given, declared.Name), findParameter(old.Parameters, declared.Name)
		var chosen string
		switch {
		case p == nil && declared.Default == nil:
			return invalid("Parameters: [%s] must have values", declared.Name)
		case p == nil:
			chosen = joined(declared.Default)
		case !value(p.UsePreviousValue):
			chosen = value(p.ParameterValue)
		case previous == nil || value(p.ParameterValue) != "":
			return invalid("Invalid input for parameter key %s. Cannot specify usePreviousValue as true for a new key or beside a value", declared.Name)
		default:
			chosen = *previous.ParameterValue
		}
		bound := types.Parameter{ParameterKey: &declared.Name, ParameterValue: &chosen}
		if declared.FromSSM() {
			bound.ResolvedValue = new(r.parameterValue(chosen))
		}
		if declared.NoEcho {
			rev.Secret = append(rev.Secret, declared.Name)
		}
		rev.Parameters = append(rev.Parameters, bound)
	}
	return nil
}

// joined returns a value as the text of a parameter.
func joined(n *template.Node) string {
	return n.Scalar() + strings.Join(*decode[[]string](n), ",")
}

// A processed is a revision with its transforms applied.
type processed struct {
	*region
	revision
	stack       *stack
	template    *template.Template
	transformed bool
	renamed     table[string] // the logical ids that SAM gave to names such as Layer and Fn.Alias
	prefixes    []string      // of the logical ids that a transform may have made and the sandbox has not
}

func (r *region) process(s *stack, rev revision) (_ *processed, err error) {
	p := &processed{region: r, revision: rev, stack: s}
	if p.template, err = template.Parse("template", []byte(rev.Body)); err != nil {
		return nil, err
	}
	root, err := p.include(p.template.Root)
	if err != nil {
		return nil, err
	}
	p.template = p.template.With(root)
	if p.template, err = p.earlyScope().ExpandLoops(); err != nil {
		return nil, err
	}
	const sam = "AWS::Serverless-2016-10-31"
	transforms := joined(root.Get("Transform"))
	if p.transformed = p.transformed || root.Get("Transform") != nil; transforms != "" && transforms != sam {
		p.prefixes = []string{""}
	}
	if strings.Contains(transforms, sam) {
		if err := p.transformSAM(); err != nil {
			return nil, fmt.Errorf("transform %s failed with: %w", sam, err)
		}
	}
	return p, nil
}

// include replaces each AWS::Include by its snippet, and drops other macros.
func (p *processed) include(n *template.Node) (_ *template.Node, err error) {
	result := &template.Node{Kind: n.Kind, Text: n.Text, Line: n.Line, Items: slices.Clone(n.Items), Fields: slices.Clone(n.Fields)}
	for i := 0; i < len(n.Items) && err == nil; i++ {
		result.Items[i], err = p.include(n.Items[i])
	}
	for i := 0; i < len(n.Fields) && err == nil; i++ {
		result.Fields[i].Value, err = p.include(n.Fields[i].Value)
	}
	macro := n.Get("Fn::Transform")
	if err != nil || macro == nil {
		return result, err
	}
	result, p.transformed = result.With(nil, "Fn::Transform"), true
	if macro = cmp.Or(macro.Get("0"), macro); macro.Get("Name").Scalar() != "AWS::Include" {
		return result, nil
	}
	location, err := p.earlyScope().Text(macro.Get("Parameters", "Location"))
	if err != nil {
		return nil, err
	}
	data, err := p.readObject(splitS3URL(location))
	if err != nil {
		return nil, fmt.Errorf("transform AWS::Include of %s failed with: %w", location, err)
	}
	snippet, err := template.ParseValue(location, data)
	for _, f := range result.Fields {
		snippet = snippet.With(f.Value, f.Key)
	}
	return snippet, err
}

// essence leaves out what CloudFormation does not count as a change.
func (p *processed) essence() string {
	parts := []*template.Node{text(fmt.Sprint(p.Topics))}
	tags := object{}
	for _, tag := range p.Tags {
		tags[value(tag.Key)] = text(value(tag.Value))
	}
	scope := p.earlyScope()
	for _, res := range p.template.Resources() {
		if p.transformed || res.Type == stackType {
			return ""
		}
	}
	for _, section := range []string{"Resources", "Outputs"} {
		entries := object{}
		for _, f := range p.template.Root.Get(section).Entries() {
			if holds, _ := scope.Holds(f.Value.Get("Condition").Scalar()); holds {
				entries[f.Key] = p.early(f.Value)
			}
		}
		parts = append(parts, entries.node())
	}
	return fingerprint(append(parts, tags.node())...)
}

func (p *processed) checkCapabilities() error {
	lacks := func(c types.Capability) bool { return !slices.Contains(p.Capabilities, c) }
	var missing types.Capability
	for _, res := range p.template.Resources() {
		kind, iam := strings.CutPrefix(res.Type, "AWS::IAM::")
		switch {
		case !iam || !lacks(types.CapabilityCapabilityNamedIam):
		case res.Properties.Get(kind+"Name") != nil && kind != "Policy":
			missing = types.CapabilityCapabilityNamedIam
		case lacks(types.CapabilityCapabilityIam):
			missing = cmp.Or(missing, types.CapabilityCapabilityIam)
		}
	}
	if p.transformed && lacks(types.CapabilityCapabilityAutoExpand) {
		missing = types.CapabilityCapabilityAutoExpand
	}
	if missing != "" {
		return refuse(http.StatusBadRequest, "InsufficientCapabilitiesException", "Requires capabilities : [%s]", missing)
	}
	return nil
}
