package direct

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/template"
)

// Parse checks all of a block that can be checked with no value from AWS, and
// returns its resources, each after those that it needs. The block may be nil.
func Parse(t *template.Template, block *template.Node, types Types) ([]Resource, error) {
	unknown := func(string, string) (*template.Node, error) { return nil, errNotYetKnown }
	p := &parser{Scope: template.Scope{Template: t, Lookup: unknown}, block: block, types: types}
	p.refuseUnread()
	if block == nil {
		return nil, errors.Join(p.problems...)
	}
	if !block.Is(template.Map) && !block.Is(template.Null) {
		p.errorf(block, "the block must be a map from logical ids to resources")
	}
	for _, field := range block.Fields {
		p.visit(field.Key, nil)
	}
	p.refuseUsesByStack()
	return p.resources, errors.Join(p.problems...)
}

type parser struct {
	template.Scope
	block *template.Node
	types Types

	resources []Resource
	problems  []error
}

func (p *parser) errorf(at *template.Node, format string, args ...any) {
	p.problems = append(p.problems, fmt.Errorf("%s: %s", p.Template.Position(at), fmt.Sprintf(format, args...)))
}

// visit parses a resource after those that it needs. Dependents are the ones that led to it.
func (p *parser) visit(id string, dependents []string) {
	if i := slices.Index(dependents, id); i >= 0 {
		cycle := strings.Join(dependents[i:], " → ") + " → " + id
		p.errorf(p.block.Get(id), "resources refer to each other in a cycle: %s; remove one link", cycle)
		return
	}
	if slices.ContainsFunc(p.resources, func(r Resource) bool { return r.ID == id }) {
		return
	}
	r := p.parseResource(id, p.block.Get(id))
	for _, need := range r.Needs {
		p.visit(need, append(dependents, id))
	}
	p.resources = append(p.resources, r)
}

func (p *parser) parseResource(id string, n *template.Node) Resource {
	r := Resource{
		Resource: template.Resource{
			ID:         id,
			Type:       n.Get("Type").Scalar(),
			Condition:  n.Get("Condition").Scalar(),
			Properties: n.Get("Properties"),
			Node:       n,
		},
		Position: p.Template.Position(n),
		Retain:   n.Get("DeletionPolicy").Scalar() == "Retain",
	}
	p.checkID(r)
	definition, known := p.types[r.Type]
	if !known {
		names := slices.Sorted(maps.Keys(p.types))
		p.errorf(cmp.Or(n.Get("Type"), n), "%s: Type must be one of %s", id, strings.Join(names, ", "))
		return r
	}
	schema, err := definition.parseSchema()
	if err != nil {
		p.errorf(n.Get("Type"), "%s: %v", id, err)
		return r
	}
	r.Definition = definition
	r.schema = schema
	p.checkKeys(r)
	r.replaceOnChanges = p.parseReplaceOnChanges(r)

	isMap := !nodes.IsCall(r.Properties) && r.Properties.Is(template.Map)
	if r.Properties != nil && !isMap {
		p.errorf(r.Properties, "%s: Properties must be a map", id)
		return r
	}
	_, err = r.Evaluate(p.Scope)
	p.problems = append(p.problems, err)
	r.Needs = p.parseNeeds(r)
	return r
}

func (p *parser) checkID(r Resource) {
	if other := p.stackDeclaration(r.ID); other != nil {
		p.errorf(r.Node, "%s is also declared at %s; rename one", r.ID, p.Template.Position(other))
	} else if !regexp.MustCompile(`^[A-Za-z0-9]{1,255}$`).MatchString(r.ID) {
		p.errorf(r.Node, "%q is not a logical id; use only letters and digits", r.ID)
	}
}

// stackDeclaration returns the stack's own resource or parameter of a name, or nil.
func (p *parser) stackDeclaration(name string) *template.Node {
	return cmp.Or(p.Template.Root.Get("Resources", name), p.Template.Root.Get("Parameters", name))
}

// checkKeys checks the keys that stand beside Properties.
func (p *parser) checkKeys(r Resource) {
	keys := []string{"Type", "Condition", "DependsOn"}
	if r.IsDataSource() {
		keys = append(keys, "Read")
	} else {
		keys = append(keys, "Properties", "Import", "DeletionPolicy", "ReplaceOnChanges")
	}
	if r.IsDataSource() && !r.Definition.DataSource {
		p.errorf(r.Node.Get("Read"), "%s: an %s cannot be a data source; use Import to manage it", r.ID, r.Type)
	}
	for _, field := range r.Node.Fields {
		if !slices.Contains(keys, field.Key) {
			p.errorf(field.Value, "%s: %s has no meaning here; use %s", r.ID, field.Key, strings.Join(keys, ", "))
		}
	}
	if policy := r.Node.Get("DeletionPolicy"); policy != nil && !r.Retain && policy.Text != "Delete" {
		p.errorf(policy, "%s: DeletionPolicy must be Delete or Retain", r.ID)
	}
	condition := r.Node.Get("Condition")
	if condition != nil && p.Template.Root.Get("Conditions", r.Condition) == nil {
		p.errorf(condition, "%s: Condition must name one of the template's Conditions", r.ID)
	}
}

func (p *parser) parseReplaceOnChanges(r Resource) []string {
	var paths []string
	for _, path := range nodes.OneOrMore(r.Node.Get("ReplaceOnChanges")) {
		if !r.schema.hasPath(path.Text) {
			const advice = "give a dotted path that enters no list"
			p.errorf(path, "%s: ReplaceOnChanges: there is no property %q; %s", r.ID, path.Text, advice)
		}
		paths = append(paths, path.Text)
	}
	return paths
}
