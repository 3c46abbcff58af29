package cloudformation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

const (
	bodyLimit     = 51_200
	urlLimit      = 1_000_000
	resourceLimit = 500
)

// A revision is all that one creation or update asks for.
type revision struct {
	Body         string
	Parameters   []types.Parameter
	NoEcho       []string `json:"Secret"` // names of parameters
	Capabilities []types.Capability
	Tags         []types.Tag
	Role         *string
	Topics       []string
	Fingerprint  string `json:"Essence"` // equal if an update has nothing to do; empty if it runs anyway
}

// newRevision checks a request, and fills what it leaves out from the stack.
func newRevision(r *wire.Region, s *stack, in *sdk.UpdateStackInput) (revision, error) {
	old := s.Revision
	body, err := templateBody(r, in, old)
	if err != nil {
		return revision{}, err
	}
	t, err := template.Parse("template", []byte(body))
	if err != nil {
		return revision{}, invalid("Template format error: %v", err)
	}
	rev := revision{
		Body:         body,
		Capabilities: in.Capabilities,
		Tags:         in.Tags,
		Role:         cmp.Or(in.RoleARN, old.Role),
		Topics:       in.NotificationARNs,
	}
	if in.Tags == nil {
		rev.Tags = old.Tags
	}
	if in.NotificationARNs == nil {
		rev.Topics = old.Topics
	}
	if err := rev.bindParameters(r, t, in.Parameters, old.Parameters); err != nil {
		return revision{}, err
	}
	p, err := process(r, s, rev)
	if err != nil {
		return revision{}, invalid("%v", err)
	}
	if count := len(p.template.Resources()); count > resourceLimit {
		const format = "Template format error: Number of resources, %d, is greater than maximum allowed, %d"
		return revision{}, invalid(format, count, resourceLimit)
	}
	rev.Fingerprint = p.fingerprint()
	return rev, p.checkCapabilities()
}

func templateBody(r *wire.Region, in *sdk.UpdateStackInput, old revision) (string, error) {
	if wire.Value(in.UsePreviousTemplate) {
		if in.TemplateBody != nil || in.TemplateURL != nil {
			return "", invalid("You cannot specify both usePreviousTemplate and Template Body/Template URL.")
		}
		return old.Body, nil
	}
	location := wire.Value(in.TemplateURL)
	if location == "" {
		body := wire.Value(in.TemplateBody)
		if len(body) > bodyLimit {
			return "", invalid("Template must have length less than or equal to %d", bodyLimit)
		}
		return body, nil
	}
	if !strings.HasPrefix(location, "http") {
		return "", invalid("TemplateURL must be a supported URL.")
	}
	data, err := s3.ReadURL(r.Account, location)
	if len(data) > urlLimit {
		return "", invalid("Template may not exceed %d bytes in size.", urlLimit)
	}
	return string(data), err
}

// fingerprint covers what CloudFormation counts as a change. It is empty with a
// transform or a nested stack, since such an update always runs.
func (p *processed) fingerprint() string {
	isNested := func(res template.Resource) bool { return res.Type == stackType }
	if p.transformed || slices.ContainsFunc(p.template.Resources(), isNested) {
		return ""
	}
	return p.stackFingerprint(p.activeEntries("Resources"))
}

// stackFingerprint covers resources, and what belongs to the stack as a whole.
func (p *processed) stackFingerprint(resources *template.Node) string {
	tags := template.NewMap()
	for _, tag := range p.revision.Tags {
		tags = tags.With(text(wire.Value(tag.Value)), wire.Value(tag.Key))
	}
	topics := text(fmt.Sprint(p.revision.Topics))
	return wire.Fingerprint(topics, resources, p.activeEntries("Outputs"), tags)
}

// activeEntries returns the entries of a section whose conditions hold.
func (p *processed) activeEntries(section string) *template.Node {
	var active []template.Field
	scope := p.earlyScope()
	for _, f := range p.template.Root.Get(section).Entries() {
		if holds, _ := scope.Holds(f.Value.Get("Condition").Scalar()); holds {
			active = append(active, template.Field{Key: f.Key, Value: p.resolveEarly(f.Value)})
		}
	}
	return template.NewMap(active...)
}

func (p *processed) checkCapabilities() error {
	if missing := p.missingCapability(); missing != "" {
		return wire.BadRequest("InsufficientCapabilitiesException", "Requires capabilities : [%s]", missing)
	}
	return nil
}

func (p *processed) missingCapability() (missing types.Capability) {
	given := p.revision.Capabilities
	if p.transformed && !slices.Contains(given, types.CapabilityCapabilityAutoExpand) {
		return types.CapabilityCapabilityAutoExpand
	}
	if slices.Contains(given, types.CapabilityCapabilityNamedIam) {
		return ""
	}
	for _, res := range p.template.Resources() {
		kind, isIAM := strings.CutPrefix(res.Type, "AWS::IAM::")
		if isIAM && kind != "Policy" && res.Properties.Get(kind+"Name") != nil {
			return types.CapabilityCapabilityNamedIam
		}
		if isIAM && !slices.Contains(given, types.CapabilityCapabilityIam) {
			missing = types.CapabilityCapabilityIam
		}
	}
	return missing
}
