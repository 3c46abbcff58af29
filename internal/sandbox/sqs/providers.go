package sqs

import (
	"cmp"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

func applyQueue(c wire.Change) (wire.Resource, error) {
	name := c.Name("QueueName")
	url := "https://sqs." + c.Region.Name + ".amazonaws.com/" + wire.AccountID + "/" + name
	if c.IsNew() || url != c.PhysicalID {
		c.Previous = nil
		queues(c.Region)[url] = &queue{}
	}
	err := edit(c.Region, &url, func(q *queue) {
		c.Update(&q.Attributes, attributes)
		c.Update(&q.Tags, wire.Tags)
	})
	known := wire.Table[string]{"Arn": c.Region.ARN("sqs", name), "QueueName": name, "QueueUrl": url}
	return wire.Resource{PhysicalID: url, Attributes: known}, err
}

func attributes(properties *template.Node) wire.Table[string] {
	all := wire.Table[string]{}
	for _, f := range properties.With(nil, "QueueName").With(nil, "Tags").Entries() {
		all[f.Key] = wire.Document(f.Value)
	}
	return all
}

// applyPolicy passes over a queue that the sandbox lacks, which may be one from a real account.
func applyPolicy(c wire.Change) (wire.Resource, error) {
	made := wire.Resource{PhysicalID: cmp.Or(c.PhysicalID, c.GeneratedName)}
	removePolicy(c.Region, made)
	for _, url := range c.Properties.Get("Queues").Elements() {
		if q := queues(c.Region)[url.Text]; q != nil {
			q.Attributes.Put("Policy", wire.Document(c.Properties.Get("PolicyDocument")))
			q.PolicyOwner = made.PhysicalID
		}
	}
	return made, nil
}

func removePolicy(r *wire.Region, res wire.Resource) {
	for _, q := range queues(r) {
		if q.PolicyOwner == res.PhysicalID {
			delete(q.Attributes, "Policy")
			q.PolicyOwner = ""
		}
	}
}
