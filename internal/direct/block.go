package direct

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/deploy"
	"skiff/nested"
	"skiff/template"
)

// Parse checks all of a block that can be checked with no value from AWS, and
// returns its resources, each after those that it needs. The block may be nil.
func Parse(t *template.Template, block *template.Node) ([]Resource, error) {
	if block == nil {
		return nil, nil
	}
	unknown := func(string, string) (*template.Node, error) { return nil, ErrLater }
	p := &parser{Scope: template.Scope{Template: t, Lookup: unknown}, block: block}
	if !block.Is(template.Map) && !block.Is(template.Null) {
		p.complain(block, "the block must be a map from logical ids to resources")
	}
	for _, warning := range t.Warnings {
		p.refuseRepeat(warning)
	}
	for _, field := range block.Fields {
		p.visit(field.Key, nil)
	}
	for _, section := range []string{"Globals", "Conditions", "Resources", "Outputs"} {
		for _, field := range t.Root.Get(section).Entries() {
			p.refuseUses(field)
		}
	}
	return p.resources, errors.Join(p.problems...)
}

type parser struct {
	template.Scope
	block     *template.Node
	resources []Resource
	problems  []error
}

func (p *parser) complain(at *template.Node, format string, args ...any) {
	p.problems = append(p.problems, fmt.Errorf("%s: %s", p.Template.Position(at), fmt.Sprintf(format, args...)))
}

// visit parses a resource after those that it needs. Users are the ones that led to it.
func (p *parser) visit(id string, users []string) {
	if i := slices.Index(users, id); i >= 0 {
		p.complain(p.block.Get(id), "resources refer to each other in a cycle: %s → %s; remove one link", strings.Join(users[i:], " → "), id)
	} else if !slices.ContainsFunc(p.resources, func(r Resource) bool { return r.ID == id }) {
		r := p.resource(id, p.block.Get(id))
		for _, need := range r.Needs {
			p.visit(need, append(users, id))
		}
		p.resources = append(p.resources, r)
	}
}

func (p *parser) resource(id string, n *template.Node) Resource {
	r := Resource{
		Resource: template.Resource{ID: id, Type: n.Get("Type").Scalar(), Condition: n.Get("Condition").Scalar(), Properties: n.Get("Properties"), Node: n},
		Position: p.Template.Position(n), Retain: n.Get("DeletionPolicy").Scalar() == "Retain",
	}
	if twin := cmp.Or(p.Template.Root.Get("Resources", id), p.Template.Root.Get("Parameters", id)); twin != nil {
		p.complain(n, "%s is also declared at %s; rename one", id, p.Template.Position(twin))
	} else if !regexp.MustCompile(`^[A-Za-z0-9]{1,255}$`).MatchString(id) {
		p.complain(n, "%q is not a logical id; use only letters and digits", id)
	}
	t, known := Types()[r.Type]
	if !known {
		p.complain(cmp.Or(n.Get("Type"), n), "%s: Type must be one of %s", id, strings.Join(slices.Sorted(maps.Keys(Types())), ", "))
		return r
	}
	keys := []string{"Type", "Condition", "DependsOn", "Properties", "Import", "DeletionPolicy", "ReplaceOnChanges"}
	if r.IsSource() {
		keys = append(keys[:3], "Read")
		if _, readable := t.Client(aws.Config{}).(Source); !readable {
			p.complain(n.Get("Read"), "%s: an %s cannot be a data source; use Import to manage it", id, r.Type)
		}
	}
	for _, field := range n.Fields {
		if !slices.Contains(keys, field.Key) {
			p.complain(field.Value, "%s: %s has no meaning here; use %s", id, field.Key, strings.Join(keys, ", "))
		}
	}
	if policy := n.Get("DeletionPolicy"); policy != nil && !r.Retain && policy.Text != "Delete" {
		p.complain(policy, "%s: DeletionPolicy must be Delete or Retain", id)
	}
	if condition := n.Get("Condition"); condition != nil && p.Template.Root.Get("Conditions", r.Condition) == nil {
		p.complain(condition, "%s: Condition must name one of the template's Conditions", id)
	}
	for _, path := range oneOrMore(n.Get("ReplaceOnChanges")) {
		if r.replaceOn = append(r.replaceOn, path.Text); !hasPath(t.properties, path.Text) {
			p.complain(path, "%s: ReplaceOnChanges: there is no property %q; give a dotted path that enters no list", id, path.Text)
		}
	}
	if call, _ := r.Properties.Intrinsic(); call != "" || r.Properties != nil && !r.Properties.Is(template.Map) {
		p.complain(r.Properties, "%s: Properties must be a map", id)
		return r
	}
	_, err := r.Evaluate(p.Scope)
	p.problems = append(p.problems, err)
	p.references(n, func(at *template.Node, ref template.Reference) {
		if problem := p.check(ref); problem != "" {
			p.complain(at, "%s: %s", id, problem)
		} else if p.block.Get(ref.Name) != nil && !slices.Contains(r.Needs, ref.Name) {
			r.Needs = append(r.Needs, ref.Name)
		}
	})
	return r
}

func oneOrMore(n *template.Node) []*template.Node {
	if n == nil || n.Is(template.List) {
		return n.Elements()
	}
	return []*template.Node{n}
}

// references reports all that a resource or an output refers to, and where.
func (p *parser) references(entry *template.Node, found func(*template.Node, template.Reference)) {
	for _, name := range oneOrMore(entry.Get("DependsOn")) {
		found(name, template.Reference{Name: name.Text})
	}
	var walk func(*template.Node)
	walk = func(n *template.Node) {
		if call, _ := n.Intrinsic(); call != "" {
			for _, ref := range p.References(n) {
				if ref.Name != "" { // else it is computed
					found(n, ref)
				}
			}
			return
		}
		for _, item := range n.Elements() {
			walk(item)
		}
		for _, field := range n.Entries() {
			walk(field.Value)
		}
	}
	walk(entry)
}

// check says why a reference can never have a value, if that is plain already.
func (p *parser) check(ref template.Reference) string {
	if target := p.block.Get(ref.Name); target != nil {
		if t, known := Types()[target.Get("Type").Scalar()]; known && ref.Attribute != "" && !slices.Contains(t.attributes, ref.Attribute) {
			return fmt.Sprintf("%s has no attribute %s; use %s", ref.Name, ref.Attribute, strings.Join(t.attributes, ", "))
		}
		return ""
	}
	if r, declared := p.Template.Resource(ref.Name); declared {
		made := strings.NewReplacer("Serverless::Function", "Lambda::Function", "Serverless::StateMachine", "StepFunctions::StateMachine").Replace(r.Type)
		_, err := deploy.Account{}.Attribute(nested.Physical{Type: made}, ref.Attribute, "")
		if err == nil || ref.Attribute == "Alias" || strings.HasPrefix(ref.Attribute, "Outputs.") || strings.HasPrefix(made, "AWS::Serverless::") {
			return ""
		}
		return fmt.Sprintf("%s.%s: %v; build it with Fn::Sub, or put it in an SSM parameter of the stack and Read that", ref.Name, ref.Attribute, err)
	}
	_, isParameter := p.Template.Parameter(ref.Name)
	generated := slices.ContainsFunc(p.Template.Resources(), func(r template.Resource) bool {
		return strings.HasPrefix(r.Type, "AWS::Serverless::") && (strings.HasPrefix(ref.Name, r.ID) || strings.HasPrefix(ref.Name, "Serverless"))
	})
	if isParameter || generated || strings.HasPrefix(ref.Name, "AWS::") {
		return ""
	}
	return fmt.Sprintf("there is no parameter or resource %s; correct it, or in Fn::Sub write ${!%[1]s} for a placeholder", ref.Name)
}

// refuseUses keeps what is deployed from referring to what is not.
func (p *parser) refuseUses(entry template.Field) {
	p.references(entry.Value, func(at *template.Node, ref template.Reference) {
		if p.block.Get(ref.Name) != nil && p.Template.Root.Get("Resources", ref.Name) == nil && p.Template.Root.Get("Parameters", ref.Name) == nil {
			p.complain(at, "%s refers to %s, a direct resource, which CloudFormation cannot see; pass it the name of an SSM parameter that holds the value", entry.Key, ref.Name)
		}
	})
}

// refuseRepeat turns the warning about a repeated key into an error, if the key is one of the block's ids.
func (p *parser) refuseRepeat(warning string) {
	var id string
	var first int
	position, text, _ := strings.Cut(warning, ": key ")
	if _, err := fmt.Sscanf(text, "%q repeats line %d", &id, &first); err != nil {
		return
	}
	if last := p.block.Get(id); last != nil && p.block.Line <= first && first <= last.Line {
		p.problems = append(p.problems, fmt.Errorf("%s: %s is also declared on line %d; rename one", position, id, first))
	}
}
