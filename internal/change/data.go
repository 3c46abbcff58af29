package change

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/telemetry"
	"skiff/template"
)

// holds returns the stored data that goes with a resource of a type, or "".
func holds(resourceType string) string { return types[sam.Type(resourceType)].holds }

func policy(properties *template.Node, name string) string {
	return properties.Get(stack.Attributes, name).Scalar()
}

func retains(policy string) bool { return policy == "Retain" || policy == "RetainExceptOnCreate" }

// ends reports whether a change does away with the deployed resource.
func ends(c telemetry.Change) bool {
	return c.Action == telemetry.Delete || c.Action == telemetry.Replace
}

// addLosses adds what is at risk only because a swap has made a resource keep more than its deployed template says.
func (l *lister) addLosses() {
	for _, loss := range l.Plan.Losses {
		if c := l.find(loss.Resource); c != nil && c.DataLoss == "" {
			c.DataLoss = loss.What
		}
	}
}

// assess says what a change does to the data in a resource.
func (l *lister) assess(r *stack.Resource, c *telemetry.Change) {
	verb := "deletes"
	kept := policy(r.Deployed, "DeletionPolicy")
	if c.Action == telemetry.Replace {
		verb = "replaces"
		// A policy counts only if it is deployed, and this deploy does not drop it.
		kept = policy(r.Deployed, "UpdateReplacePolicy")
		if kept != policy(r.Wanted, "UpdateReplacePolicy") {
			kept = ""
		}
	}
	if c.Uncertain {
		verb = "may " + strings.TrimSuffix(verb, "s")
	}
	name := r.PhysicalID
	if strings.HasPrefix(name, "http") && r.Type == "AWS::SQS::Queue" {
		name = path.Base(name)
	}
	holdsData := holds(r.Type) != "" && r.PhysicalID != ""
	goes := ends(*c)
	switch {
	case goes && retains(kept):
		c.Notes = append(c.Notes, "its policy retains it, outside the stack")
	case c.Action == telemetry.Delete && l.isInRetainedStack(r.Path):
		c.Notes = append(c.Notes, "it stays, in a nested stack that is retained")
	case goes && holdsData:
		c.DataLoss = fmt.Sprintf("the deploy %s %s, with the loss of its %s", verb, name, holds(r.Type))
		if kept == "Snapshot" {
			c.DataLoss += "; a snapshot is kept"
		}
		return
	}
	mayStay := !goes || c.Uncertain
	if !holdsData || !mayStay || r.Wanted == nil {
		return
	}
	if why := expiresSooner(r); len(why) > 0 {
		c.DataLoss = fmt.Sprintf("%s keeps less data: %s", name, strings.Join(why, "; "))
	}
}

func (l *lister) isInRetainedStack(resource string) bool {
	for at := path.Dir(resource); at != "."; at = path.Dir(at) {
		holder := l.view.Resource(at)
		change := l.find(at)
		goes := change != nil && change.Action == telemetry.Delete
		if goes && holder != nil && retains(policy(holder.Deployed, "DeletionPolicy")) {
			return true
		}
	}
	return false
}

// expiresSooner returns the edits by which a resource that stays deletes data that it has kept so far.
func expiresSooner(r *stack.Resource) []string {
	var why []string
	limit := types[r.Type].retention
	property := strings.Split(limit.property, ".")
	before := r.Deployed.Get(property...)
	after := r.Wanted.Get(property...)
	if limit.isShorter(before, after) {
		why = append(why, limit.property+" "+limit.spell(r, before)+" → "+limit.spell(r, after))
	}
	const ttl = "TimeToLiveSpecification"
	if r.Edited(ttl) && r.Wanted.Get(ttl) != nil && r.Wanted.Get(ttl, "Enabled").Scalar() != "false" {
		why = append(why, "items expire by "+text(readable(r.Stack.Path, r.Wanted.Get(ttl, "AttributeName"))))
	}
	const imageRules = "LifecyclePolicy"
	if r.Edited(imageRules) && r.Wanted.Get(imageRules) != nil {
		why = append(why, "images expire by another lifecycle policy")
	}
	const recipe = "GenerateSecretString"
	if r.Edited(recipe) && r.Wanted.Get(recipe) != nil {
		why = append(why, "a new value is generated in place of its own")
	}
	for _, replica := range r.Deployed.Get("Replicas").Elements() {
		stays := func(other *template.Node) bool { return other.Get("Region").Equal(replica.Get("Region")) }
		if !slices.ContainsFunc(r.Wanted.Get("Replicas").Elements(), stays) {
			why = append(why, "its replica in "+text(readable(r.Stack.Path, replica.Get("Region")))+" goes")
		}
	}
	return append(why, lifecycle(r)...)
}

// isShorter reports whether a retention gets shorter, or may, where a value is not known.
func (limit retention) isShorter(before, after *template.Node) bool {
	length := func(n *template.Node) (float64, bool) {
		value, err := strconv.ParseFloat(n.Scalar(), 64)
		if n == nil {
			value = float64(limit.byDefault)
		}
		if value == 0 && limit.byDefault == 0 {
			value = math.Inf(1)
		}
		return value, n == nil || err == nil
	}
	from, knowsFrom := length(before)
	to, knowsTo := length(after)
	isEndless := knowsTo && math.IsInf(to, 1)
	mayBeShorter := !knowsFrom || !knowsTo || to < from
	return !before.Equal(after) && !isEndless && mayBeShorter
}

func (limit retention) spell(r *stack.Resource, n *template.Node) string {
	switch {
	case n != nil:
		return text(readable(r.Stack.Path, n))
	case limit.byDefault == 0:
		return "for ever"
	}
	return strconv.Itoa(limit.byDefault)
}

// lifecycle returns the rules by which a bucket's objects expire sooner than by any deployed one.
func lifecycle(r *stack.Resource) []string {
	rules := func(properties *template.Node) []*template.Node {
		isOff := func(rule *template.Node) bool { return rule.Get("Status").Scalar() == "Disabled" }
		return slices.DeleteFunc(slices.Clone(properties.Get("LifecycleConfiguration", "Rules").Elements()), isOff)
	}
	expirations := []string{
		"ExpirationInDays", "ExpirationDate", "NoncurrentVersionExpirationInDays",
		"NoncurrentVersionExpiration.NoncurrentDays", "NoncurrentVersionExpiration.NewerNoncurrentVersions",
	}
	wanted := r.Wanted.Get("LifecycleConfiguration").String()
	if r.Edited("LifecycleConfiguration") && strings.Contains(wanted, `"Fn::If"`) {
		return []string{"its lifecycle rules change, and depend on a condition that only CloudFormation can compute"}
	}
	var why []string
	for _, rule := range rules(r.Wanted) {
		for _, expiration := range expirations {
			property := strings.Split(expiration, ".")
			after := rule.Get(property...)
			covers := func(old *template.Node) bool {
				return selectsSame(old, rule) && !(retention{}).isShorter(old.Get(property...), after)
			}
			if after != nil && !slices.ContainsFunc(rules(r.Deployed), covers) {
				why = append(why, "a lifecycle rule has "+expiration+" "+text(readable(r.Stack.Path, after)))
			}
		}
	}
	return why
}

func selectsSame(a, b *template.Node) bool {
	filters := []string{"Prefix", "TagFilters", "ObjectSizeGreaterThan", "ObjectSizeLessThan"}
	return !slices.ContainsFunc(filters, func(filter string) bool { return !a.Get(filter).Equal(b.Get(filter)) })
}
