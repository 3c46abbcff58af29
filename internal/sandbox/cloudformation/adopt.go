package cloudformation

import (
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// Adopt gives their state to the resources for which format 1 kept only an id.
// One that cannot be worked out from its template gets it at the stack's next update.
func Adopt(a *wire.Account) {
	for _, r := range a.Regions() {
		var adoptions []*adoption
		for _, id := range stacks(r).Keys() {
			if source, err := process(r, stacks(r)[id], stacks(r)[id].Revision); err == nil {
				adoptions = append(adoptions, &adoption{processed: source, seen: wire.Table[bool]{}})
			}
		}
		for _, d := range adoptions { // first, since a policy may be for another stack's role or queue
			d.adoptAll("AWS::IAM::Role")
			d.adoptAll("AWS::SQS::Queue")
		}
		for _, d := range adoptions {
			d.adoptAll("")
		}
	}
}

type adoption struct {
	*processed
	seen wire.Table[bool]
}

// adoptAll adopts the resources of a type, or of any.
func (d *adoption) adoptAll(resourceType string) {
	for _, spec := range d.template.Resources() {
		if resourceType == "" || spec.Type == resourceType {
			d.adopt(spec.ID)
		}
	}
}

func (d *adoption) lookup(id, attribute string) (*template.Node, error) {
	d.adopt(id)
	res := d.stack.Resources[id]
	if res == nil {
		res = d.stack.madeUp(id)
	}
	return res.attribute(d.region, attribute)
}

func (d *adoption) adopt(id string) {
	res := d.stack.Resources[id]
	if res == nil || d.seen[id] || !d.region.Account.Providers[res.Type].Adopts {
		return
	}
	d.seen[id] = true
	spec, _ := d.template.Resource(id)
	properties, err := d.scope(d.lookup).Evaluate(spec.Properties)
	if err != nil {
		return
	}
	made, err := d.region.Account.Providers[res.Type].Apply(wire.Change{
		Region:        d.region,
		LogicalID:     id,
		Type:          res.Type,
		PhysicalID:    res.PhysicalID,
		GeneratedName: res.GeneratedName,
		Properties:    properties,
		Changed:       fingerprints(properties).Keys(),
	})
	if err != nil {
		return
	}
	res.Resolved = properties.String()
	for name, value := range made.Attributes {
		if _, given := res.Attributes[name]; !given {
			res.Attributes.Put(name, value)
		}
	}
}
