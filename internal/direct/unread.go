package direct

import (
	"strings"

	"skiff/internal/suggest"
	"skiff/internal/workspace"
	"skiff/template"
)

// refuseUnread refuses a declaration that is written where it would not be
// read. Nothing else would notice, and its resource would be deleted.
func (p *parser) refuseUnread() {
	for _, lost := range p.Template.Shadowed {
		p.refuseShadowed(lost)
	}
	root := p.Template.Root
	p.refuseBlockIn(root)
	for _, field := range root.Get("Metadata").Entries() {
		p.refuseBlockIn(field.Value)
		if _, isDirect := p.types[field.Value.Get("Type").Scalar()]; isDirect && p.block != nil {
			p.errorAtKeyf(field.Value, "%s stands beside %s; indent it", field.Key, workspace.DirectBlock)
		}
		hint := suggest.Hint(field.Key, []string{workspace.DirectBlock})
		if hint != "" && field.Key != workspace.DirectBlock && len(field.Key) > len("Skiff::") {
			p.errorAtKeyf(field.Value, "skiff does not read %s%s", field.Key, hint)
		}
	}
	for _, field := range root.Get("Resources").Entries() {
		p.refuseBlockIn(field.Value.Get("Metadata"))
		if typeName := field.Value.Get("Type").Scalar(); strings.HasPrefix(typeName, "Skiff::") {
			const problem = "%s: CloudFormation has no %s; move it to %s, in the template's Metadata"
			p.errorAtKeyf(field.Value, problem, field.Key, typeName, workspace.DirectBlock)
		}
	}
}

func (p *parser) refuseShadowed(lost template.Shadowed) {
	declared := p.block.Get(lost.Key)
	switch {
	case lost.Key == workspace.DirectBlock, lost.Value.Get(workspace.DirectBlock) != nil:
		const problem = "%s hides the direct resources under the one on line %d; merge the two"
		p.errorAtKeyf(lost.By, problem, lost.Key, lost.Value.KeyLine)
	case declared != nil && declared.KeyLine == lost.By.KeyLine && lost.Value.Get("Type") != nil:
		p.errorAtKeyf(lost.By, "%s is also declared on line %d; rename one", lost.Key, lost.Value.KeyLine)
	}
}

func (p *parser) refuseBlockIn(n *template.Node) {
	if block := n.Get(workspace.DirectBlock); block != nil {
		p.errorAtKeyf(block, "%s is read only right under the template's Metadata; move it there", workspace.DirectBlock)
	}
}

// errorAtKeyf is errorf for the line of a value's key.
func (p *parser) errorAtKeyf(value *template.Node, format string, args ...any) {
	p.errorf(&template.Node{Line: value.KeyLine}, format, args...)
}
