package validate

import (
	"fmt"

	"skiff/internal/nodes"
	"skiff/internal/sam"
	"skiff/internal/suggest"
	"skiff/nested"
	"skiff/template"
)

// A checker checks the template of one stack.
type checker struct {
	stack  *nested.Stack
	lookup nested.Lookup
	scope  template.Scope
	known  names

	parameters, resources, conditions, mappings section
	generated                                   sam.Names

	uses     map[string]use // by condition
	needs    graph
	findings []Finding
}

// A use says whether CloudFormation comes to a part of a template, as far as its conditions are known.
type use int

const (
	used use = iota
	maybeUsed
	unused
)

func (u use) opposite() use {
	switch u {
	case used:
		return unused
	case unused:
		return used
	}
	return maybeUsed
}

// A place is the part of a template that is being checked.
type place struct {
	subject string
	use     use
	// owner is the resource or condition that has to wait for what is named here, if any.
	owner       string
	inCondition bool
}

func newChecker(stack *nested.Stack, lookup nested.Lookup, known names) *checker {
	root := stack.Template.Root
	return &checker{
		stack:      stack,
		lookup:     lookup,
		scope:      stack.Scope(lookup),
		known:      known,
		parameters: readSection(root.Get("Parameters")),
		resources:  readSection(root.Get("Resources")),
		conditions: readSection(root.Get("Conditions")),
		mappings:   readSection(root.Get("Mappings")),
		generated:  sam.Generated(stack.Template),
		uses:       map[string]use{},
		needs:      graph{},
	}
}

func (c *checker) check() []Finding {
	root := c.stack.Template.Root
	top := place{subject: "the template", use: c.stackUse(c.stack)}
	c.checkKeys(top, "section", root, "Template")
	c.checkKeys(top.at("Globals"), "property", root.Get("Globals"), "Globals")
	for _, p := range c.stack.Template.Parameters() {
		at := top.at("Parameters." + p.Name)
		c.checkKeys(at, "key", p.Node, "Parameter")
		c.checkConstraints(at, p)
	}
	for name, condition := range entries(root.Get("Conditions")) {
		at := top.at("Conditions." + name)
		at.owner = at.subject
		at.inCondition = true
		c.walk(at, condition)
	}
	for name, rule := range entries(root.Get("Rules")) {
		c.walk(top.at("Rules."+name), rule)
	}
	for id := range entries(root.Get("Resources")) {
		r, _ := c.stack.Template.Resource(id)
		c.checkResource(top.at(nested.Join(c.stack.Path, id)), r)
	}
	for name, output := range entries(root.Get("Outputs")) {
		at := c.under(top.at("Outputs."+name), output.Get("Condition"), true)
		c.checkKeys(at, "key", output, "Output")
		c.walk(at, output)
	}
	c.checkCycles()
	return c.findings
}

func (c *checker) checkResource(at place, r template.Resource) {
	at = c.under(at, r.Node.Get("Condition"), true)
	c.checkResourceKeys(at, r)
	c.checkPassed(at, r)
	at.owner = r.ID
	for _, name := range nodes.OneOrMore(r.Node.Get("DependsOn")) {
		c.checkDependsOn(at, name)
	}
	for _, key := range []string{"Metadata", "CreationPolicy", "UpdatePolicy", "DeletionPolicy", "UpdateReplacePolicy"} {
		c.walk(at, r.Node.Get(key))
	}
	if sam.IsType(r.Type) {
		c.walkSAM(at, r)
	} else {
		c.walk(at, r.Properties)
	}
	at.owner = ""
	c.walk(at, r.Node.Get("Connectors"))
}

func (p place) at(subject string) place {
	p.subject = subject
	return p
}

// under checks the name of a condition, and returns the place that is used if the condition is as wanted.
func (c *checker) under(at place, condition *template.Node, want bool) place {
	if condition == nil {
		return at
	}
	c.checkCondition(at, condition)
	u, ok := c.uses[condition.Text]
	if !ok {
		u = useOf(c.scope, condition)
		c.uses[condition.Text] = u
	}
	if !want {
		u = u.opposite()
	}
	at.use = max(at.use, u)
	return at
}

func useOf(scope template.Scope, condition *template.Node) use {
	if condition == nil {
		return used
	}
	holds, err := scope.Holds(condition.Text)
	switch {
	case err != nil || condition.Text == "":
		return maybeUsed
	case holds:
		return used
	}
	return unused
}

// stackUse returns unused for a nested stack that is switched off, or lies in one.
func (c *checker) stackUse(s *nested.Stack) use {
	if s.Parent == nil {
		return used
	}
	condition := s.Parent.Template.Root.Get("Resources", s.ID(), "Condition")
	if useOf(s.Parent.Scope(c.lookup), condition) == unused {
		return unused
	}
	return c.stackUse(s.Parent)
}

// errorf notes a mistake. It is only a warning where a condition is known to switch it off.
func (c *checker) errorf(at place, line int, format string, args ...any) {
	c.findings = append(c.findings, Finding{
		File:    c.stack.Template.Name,
		Line:    max(line, 1),
		Subject: at.subject,
		Message: fmt.Sprintf(format, args...),
		Warning: at.use == unused,
	})
}

func (c *checker) warnf(at place, line int, format string, args ...any) {
	at.use = unused
	c.errorf(at, line, format, args...)
}

// undeclared notes a name that the template would have to declare.
func (c *checker) undeclared(at place, line int, kind, name string, choices []string) {
	hint, _ := c.hint(name, choices)
	c.errorf(at, line, "there is no %s %s%s", kind, name, hint)
}

// unknown notes a name that AWS would have to know. AWS adds names, so only a likely typo is an error.
func (c *checker) unknown(at place, line int, kind, name string, choices []string) {
	if hint, isTypo := c.hint(name, choices); isTypo {
		c.errorf(at, line, "there is no %s %s%s", kind, name, hint)
	} else {
		c.warnf(at, line, "skiff knows no %s %s%s", kind, name, hint)
	}
}

// hint names the nearest choice, as long as the search stays quick.
func (c *checker) hint(name string, choices []string) (hint string, isTypo bool) {
	const maxName, maxHints = 255, 1000
	if len(choices) == 0 || len(name) > maxName || len(c.findings) >= maxHints {
		return "", false
	}
	if hint := suggest.Hint(name, choices); hint != "" {
		return hint, true
	}
	return " (the nearest is " + suggest.Nearest(name, choices) + ")", false
}
