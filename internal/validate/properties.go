package validate

import (
	_ "embed"
	"slices"
	"strings"

	"skiff/internal/sam"
	"skiff/template"
)

//go:embed names.txt
var namesText string

// names are the rows of names.txt, by place.
type names struct{ allowed, required map[string][]string }

func readNames() names {
	known := names{map[string][]string{}, map[string][]string{}}
	for row := range strings.Lines(strings.ReplaceAll(namesText, "\n ", " ")) {
		places, words, _ := strings.Cut(row, " = ")
		for word := range strings.FieldsSeq(words) {
			name, isRequired := strings.CutSuffix(word, "!")
			for place := range strings.FieldsSeq(places) {
				known.allowed[place] = append(known.allowed[place], name)
				if isRequired {
					known.required[place] = append(known.required[place], name)
				}
			}
		}
	}
	return known
}

func (n names) has(place, name string) bool { return slices.Contains(n.allowed[place], name) }

// checkKeys checks the keys of a map, or of each map in a list, against a row of the table, and so on downwards.
func (c *checker) checkKeys(at place, kind string, n *template.Node, row string) {
	allowed := c.known.allowed[row]
	if allowed == nil {
		return
	}
	for _, item := range n.Elements() {
		c.checkKeys(at, kind, item, row)
	}
	if function, args := n.Intrinsic(); function == "Fn::If" && len(args.Items) == 3 {
		c.checkKeys(c.under(at, args.Items[0], true), kind, args.Items[1], row)
		c.checkKeys(c.under(at, args.Items[0], false), kind, args.Items[2], row)
	}
	if !isPlain(n) {
		return
	}
	allKnown := true
	for _, field := range n.Fields {
		if slices.Contains(allowed, field.Key) {
			c.checkKeys(at, kind, field.Value, row+"."+field.Key)
		} else {
			allKnown = false
			c.unknown(at, keyLine(field.Value), kind, field.Key, allowed)
		}
	}
	for _, name := range c.known.required[row] {
		if allKnown && n.Get(name) == nil { // else it may be the one that is misspelt
			c.warnf(at, keyLine(n), "the required %s %s is missing", kind, name)
		}
	}
}

func (c *checker) checkResourceKeys(at place, r template.Resource) {
	c.checkProperties(at, r.Node, r.Properties, r.Type)
	if !sam.IsType(r.Type) {
		c.checkKeys(at, "key", r.Node, "Resource")
		return
	}
	if !c.known.has("Types", r.Type) {
		c.unknown(at, r.Node.Get("Type").Line, "type", r.Type, c.known.allowed["Types"])
	}
	isZip := r.Type == "AWS::Serverless::Function" && r.Properties.Get("PackageType") == nil
	for _, name := range []string{"Handler", "Runtime"} {
		if isZip && isPlain(r.Properties) && r.Properties.Get(name) == nil {
			c.warnf(at, keyLine(r.Node), "the required property %s is missing", name)
		}
	}
	dropped := at
	dropped.use = unused // SAM drops these keys if it does not know them, so the deploy would succeed
	c.checkKeys(dropped, "key", r.Node, "Resource")
	for _, event := range entries(r.Properties.Get("Events")) {
		c.checkKeys(dropped, "key", event, "Event")
		c.checkKeys(dropped, "property", event.Get("Properties", "Auth"), "Event.Auth")
		kind := event.Get("Type")
		if kind.Is(template.String) && !c.known.has("Events", kind.Text) {
			c.unknown(at, kind.Line, "event type", kind.Text, c.known.allowed["Events"])
		}
		c.checkProperties(at, event, event.Get("Properties"), "Events."+kind.Scalar())
	}
}

// checkProperties is checkKeys for the properties of a resource or an event, which may have none.
func (c *checker) checkProperties(at place, owner, properties *template.Node, row string) {
	if properties == nil {
		properties = &template.Node{Kind: template.Map, Line: keyLine(owner)}
	}
	c.checkKeys(at, "property", properties, row)
}
