package stack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"skiff/internal/blob"
	"skiff/internal/state"
	"skiff/template"
)

// A Reference names a value from outside the stack, which is not in the
// templates: "ssm:/name", "ssm-secure:/name", "secretsmanager:id:SecretString:key",
// "import:name", or "output:" and the JSON of Fn::GetStackOutput's argument.
type Reference string

// A Value is what a Reference stands for now.
type Value struct {
	Text     string
	Secret   bool      // so that Text only tells one value from another
	Modified time.Time // zero if that is not known
	Err      error
}

// A Referral is one use of a Reference.
type Referral struct {
	Reference
	Resource *Resource // nil for an output
}

// ErrNoValue is a Value's Err if its reference names nothing.
var ErrNoValue = errors.New("does not exist")

var dynamicReference = regexp.MustCompile(`\{\{resolve:((?:ssm|ssm-secure|secretsmanager):[^{}]+)\}\}`)

// references returns what a call that needs AWS refers to.
func references(function string, argument *template.Node) []Reference {
	var all []Reference
	switch function {
	case "Fn::ImportValue":
		all = append(all, Reference("import:"+argument.Text))
	case "Fn::GetStackOutput":
		all = append(all, Reference("output:"+argument.String()))
	case template.DynamicReference:
		for _, match := range dynamicReference.FindAllStringSubmatch(argument.Text, -1) {
			all = append(all, Reference(match[1]))
		}
	}
	return all
}

// call evaluates a call that needs AWS, with the values that have been read and are not secret.
func (s Snapshot) call(function string, argument *template.Node) (*template.Node, error) {
	text := argument.Scalar()
	for _, reference := range references(function, argument) {
		value, read := s.Values[reference]
		if !read || value.Err != nil || value.Secret {
			return nil, errUnknown
		}
		if function != template.DynamicReference {
			return template.NewString(value.Text), nil
		}
		text = strings.ReplaceAll(text, "{{resolve:"+string(reference)+"}}", value.Text)
	}
	if function != template.DynamicReference {
		return nil, errUnknown
	}
	return template.NewString(text), nil // which may be the start of a reference, on its way to Fn::Join
}

// referDeployed is call for the deployed side, which takes note of each reference.
func (r *resolver) referDeployed(function string, argument *template.Node) (*template.Node, error) {
	for _, reference := range references(function, argument) {
		r.deployedReferences[reference] = true
		r.fixedReferences[reference] = reference.isFixed()
	}
	return r.call(function, argument)
}

// refer is call for the local side, which takes note of each reference.
func (r *resolver) refer(function string, argument *template.Node) (*template.Node, error) {
	for _, reference := range references(function, argument) {
		referral := Referral{reference, r.referrer}
		r.fixedReferences[reference] = reference.isFixed()
		if !reference.isFixed() && !slices.Contains(r.References, referral) {
			r.References = append(r.References, referral)
		}
	}
	return r.call(function, argument)
}

var pinned = regexp.MustCompile(`^ssm(-secure)?:.*:\d+$`)

// isFixed reports whether the value cannot change: it has a version, or is an export, which an import locks.
func (r Reference) isFixed() bool {
	if id, ok := strings.CutPrefix(string(r), "secretsmanager:"); ok {
		return parseSecret(id).version != ""
	}
	return strings.HasPrefix(string(r), "import:") || pinned.MatchString(string(r))
}

// Unread returns the references that the tree needs, and that its snapshot
// lacks. Those that cannot change are needed only to swap, or to check a swap.
func (t *Tree) Unread(hotswap bool) []Reference {
	unread := map[Reference]bool{}
	maySwap := hotswap && slices.ContainsFunc(t.Resources, func(r *Resource) bool { return r.Edited() })
	recordLost := t.Record.Incomplete && t.Stack.Created()
	mayHaveSwapped := len(t.Record.Swapped) > 0 || recordLost
	if maySwap || mayHaveSwapped {
		for reference, fixed := range t.fixedReferences {
			if fixed && !strings.HasPrefix(string(reference), "secretsmanager:") {
				unread[reference] = true
			}
		}
		for _, a := range t.Arguments {
			if t.resolvesAnew(a) {
				unread[Reference("ssm:"+a.Text)] = true
			}
		}
	}
	for _, referral := range t.References {
		unread[referral.Reference] = true
	}
	for _, p := range t.SSMParameters() {
		unread[p.Reference] = true
	}
	maps.DeleteFunc(unread, func(r Reference, _ bool) bool {
		_, read := t.Values[r]
		return read || r == ""
	})
	return slices.Sorted(maps.Keys(unread))
}

// Moved reports whether a value that was read may not be the one that the last deploy saw.
func (t *Tree) Moved(r Reference) bool {
	value := t.Values[r]
	recorded, onRecord := t.Record.Deploy.Values[string(r)]
	switch {
	case !t.deployedReferences[r] || value.Err != nil:
		return false
	case value.Secret && t.hasSecret(resolvedSecrets):
		return !t.isSecret(resolvedSecrets, t.resolvedSecrets())
	case onRecord:
		return recorded != blob.Sum([]byte(value.Text))
	}
	return value.Modified.IsZero() || value.Modified.After(cmp.Or(t.Record.Deploy.Since, t.Stack.Changed))
}

// Digests returns what the record needs, after a deploy of the tree, to tell whether a plain value has moved.
func (t *Tree) Digests() map[string]blob.Digest {
	var digests map[string]blob.Digest
	for _, referral := range t.References {
		if value := t.Values[referral.Reference]; value.Err == nil && !value.Secret {
			state.Set(&digests, string(referral.Reference), blob.Sum([]byte(value.Text)))
		}
	}
	return digests
}

// resolvedSecrets is the name of the one slow hash that covers all the secrets that references name.
const resolvedSecrets = "{{resolve}}"

func (t *Tree) resolvedSecrets() string {
	var all []string
	for _, referral := range t.References {
		if value := t.Values[referral.Reference]; value.Err == nil && value.Secret {
			all = append(all, fmt.Sprintf("%q=%q", referral.Reference, value.Text))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

// An SSMParameter is a deployed parameter of an SSM type.
type SSMParameter struct {
	Stack, Name string
	Reference   Reference // "" if its name or its value is secret
	Deployed    string    // the value that it stood for
}

// SSMParameters returns those of every deployed stack. A new name, or a new
// parameter, is a difference of its own.
func (t *Tree) SSMParameters() []SSMParameter {
	var all []SSMParameter
	for in := range t.Root.All() {
		described := t.Describe(in.Path)
		if in.Template == nil || !described.Created() {
			continue
		}
		for _, p := range in.Template.Parameters() {
			name := described.Parameters[p.Name]
			if !p.FromSSM() || name == "" || t.retyped(in.Path, p) {
				continue
			}
			if name == Mask && in.Parent == nil {
				name = t.secretName(p)
			}
			found := SSMParameter{Stack: in.Path, Name: p.Name, Deployed: described.Resolved[p.Name]}
			hidden := p.NoEcho && (found.Deployed == "" || found.Deployed == Mask)
			if name != Mask && !hidden {
				found.Reference = Reference("ssm:" + name)
			}
			all = append(all, found)
		}
	}
	return all
}

// ReadsParameter reports whether the templates take a value from the SSM parameter of a name.
func (t *Tree) ReadsParameter(name string) bool {
	reference := Reference("ssm:" + name)
	return slices.ContainsFunc(t.References, func(r Referral) bool { return r.Reference == reference }) ||
		slices.ContainsFunc(t.SSMParameters(), func(p SSMParameter) bool { return p.Reference == reference })
}

// retyped reports whether a deployed stack has a parameter with another type.
func (t *Tree) retyped(path string, p template.Parameter) bool {
	deployed := t.Deployed.At(path).Written("Parameters", p.Name, "Type")
	return deployed != nil && deployed.Text != p.Type
}

// secretName returns the name that a NoEcho parameter of the root holds, if the record confirms it.
func (t *Tree) secretName(p template.Parameter) string {
	name := p.Default.Scalar()
	for _, a := range t.Arguments {
		if a.Name == p.Name && !a.Kept {
			name = a.Text
		}
	}
	if !t.isSecret(p.Name, name) {
		return Mask
	}
	return name
}
