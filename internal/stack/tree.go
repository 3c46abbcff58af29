package stack

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"skiff/internal/nodes"
	"skiff/internal/sam"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/template"
)

// A Tree is a snapshot beside the working tree, both resolved through every nested stack.
type Tree struct {
	Snapshot
	*workspace.Assembly

	Arguments []Argument
	// Lookup gives the values of the local templates.
	Lookup nested.Lookup
	// Resources has those of either side, parents first, in the order written.
	Resources []*Resource
	Outputs   []Output
	// References has the values from outside the stack that the local templates use.
	References []Referral
	// Overridden has the parameters of nested stacks that are not what their deployed parents pass.
	Overridden []NestedParameter
	// Opaque says that a macro, an include or a loop hides part of what the templates make.
	Opaque bool
	// Expanded says that what SAM makes comes from CloudFormation's processed templates.
	Expanded bool

	options            Options
	byPath             map[string]*Resource
	deployedReferences map[Reference]bool
	fixedReferences    map[Reference]bool // of either side
	uses               func() map[string][]Use
}

// An Output is one output of any stack, resolved. A side that lacks it is nil.
type Output struct {
	Stack            *nested.Stack
	Key              string
	Deployed, Wanted *template.Node
}

// Options say how to resolve the local side.
type Options struct {
	Overrides map[string]string
	// JustDeployed says that the assembly is what skiff has just deployed.
	JustDeployed bool
	// Expansion, if set, shows what SAM makes beyond what skiff works out itself.
	Expansion *Expansion

	mask *mask
}

// Resolve sets an assembly beside a snapshot. It does no I/O.
func Resolve(s Snapshot, assembly *workspace.Assembly, o Options) (*Tree, error) {
	t := &Tree{Snapshot: s, Assembly: assembly, Lookup: s.Lookup(o.Overrides), byPath: map[string]*Resource{}}
	t.options = o
	t.fixedReferences = map[Reference]bool{}
	t.deployedReferences = map[Reference]bool{}
	t.uses = sync.OnceValue(t.findUses)
	var err error
	t.Arguments, err = s.arguments(assembly.Root.Template, o.Overrides)
	if err != nil {
		return nil, err
	}
	t.Expanded = o.Expansion != nil
	r := &resolver{Tree: t}
	r.wanted = &side{lookup: t.Lookup, call: r.refer, scopes: map[*nested.Stack]*scope{}}
	r.deployed = &side{lookup: s.lookup(t.deployedArgument), call: r.referDeployed, scopes: map[*nested.Stack]*scope{}}
	twins := t.deployedTwins(o.JustDeployed)
	if o.mask != nil {
		o.mask.apply(r, twins[assembly.Root])
	}
	for in := range assembly.Root.All() {
		if in.Template != nil {
			r.addStack(in, twins[in])
		}
	}
	if o.mask != nil && twins[assembly.Root] != nil {
		r.addRemoved(twins[assembly.Root])
	}
	t.link()
	return t, nil
}

// link gives the resources their artifacts and layers.
func (t *Tree) link() {
	for _, a := range t.Artifacts {
		t.addArtifact(a)
	}
	t.linkLayers()
}

// Resource returns the resource at a path, or nil.
func (t *Tree) Resource(path string) *Resource { return t.byPath[path] }

// deployedArgument returns the value that the stack has for one of its parameters.
func (t *Tree) deployedArgument(_ *template.Template, p template.Parameter) (Argument, error) {
	for _, a := range t.Arguments {
		if _, deployed := t.parameter(p.Name); deployed && a.Name == p.Name && !a.Changed {
			a.Parameter = p
			return a, nil
		}
	}
	return Argument{Parameter: p, Text: t.Stack.Parameters[p.Name], Kept: true}, nil
}

// A resolver fills a tree.
type resolver struct {
	*Tree
	wanted, deployed *side
	// referrer is the resource whose wanted properties are being resolved, if any.
	referrer *Resource
}

// addStack adds what a local template and its deployed twin make. The twin may be nil.
func (r *resolver) addStack(in, twin *nested.Stack) {
	opaque := in.Err != nil || isOpaque(in.Template)
	r.Opaque = r.Opaque || opaque
	wanted := r.wanted.scope(in)
	artifacts := r.In(in)
	if r.isSwitchedOff(in) {
		return
	}
	written := byID(in.Template)
	wanted.Template = overlay(in.Template, expand(in.Template, artifacts), r.options.Expansion.wanted(in.Path))
	for _, entry := range wanted.Template.Resources() {
		resource := r.add(in, entry)
		resource.Written = written[entry.ID]
		resource.Opaque = opaque || entry.Properties.Get("Fn::Transform") != nil
		r.referrer = resource
		resource.Wanted = wanted.properties(entry, resource.PhysicalID != "")
	}
	r.referrer = nil
	outputs := wanted.outputs()
	var deployedOutputs *template.Node
	if twin != nil {
		deployed := r.deployed.scope(twin)
		deployed.Template = overlay(twin.Template, expand(twin.Template, artifacts), r.options.Expansion.deployed(in.Path))
		for _, entry := range deployed.Template.Resources() {
			resource := r.add(in, entry)
			if entry.Type == resource.Type {
				resource.Deployed = deployed.properties(entry, resource.PhysicalID != "")
			}
			if !resource.Edited() { // so that later comparisons take no time
				resource.Deployed = resource.Wanted
			}
		}
		r.checkParameters(deployed)
		deployedOutputs = deployed.outputs()
	}
	for _, key := range keys(outputs, deployedOutputs) {
		r.Outputs = append(r.Outputs, Output{in, key, deployedOutputs.Get(key), outputs.Get(key)})
	}
}

// isSwitchedOff reports whether a condition leaves a nested stack out.
func (t *Tree) isSwitchedOff(in *nested.Stack) bool {
	holder := t.byPath[in.Path]
	return in.Parent != nil && (holder == nil || holder.Wanted == nil)
}

// add returns the resource of a template's entry, which the other side may have added.
func (t *Tree) add(in *nested.Stack, entry template.Resource) *Resource {
	path := nested.Join(in.Path, entry.ID)
	if resource := t.byPath[path]; resource != nil {
		return resource
	}
	physical, _ := t.Deployed.At(in.Path).Physical(entry.ID)
	resource := &Resource{Path: path, Type: entry.Type, PhysicalID: physical.ID, Stack: in}
	if physical.Type != entry.Type && sam.IsType(physical.Type) {
		resource.Type = physical.Type // an emulator left it unexpanded, so no flow serves it
	} else if physical.Type != entry.Type {
		resource.PhysicalID = ""
	}
	t.byPath[path] = resource
	t.Resources = append(t.Resources, resource)
	return resource
}

func (t *Tree) addArtifact(a *workspace.Artifact) {
	resource := t.byPath[a.ResourcePath]
	if resource == nil || !isProperty(a.Path) {
		return
	}
	if resource.Artifacts == nil {
		resource.Artifacts = map[string]Artifact{}
	}
	property := sam.Property(a.Resource.Type, a.Path[3])
	resource.Artifacts[property] = Artifact{a, t.Deployed.At(a.Stack.Path).Written(a.Path...)}
}

func isProperty(path []string) bool {
	return len(path) > 3 && path[0] == "Resources" && path[2] == "Properties"
}

// expand returns a template with SAM expanded, and with a stand-in for each local artifact's location.
func expand(t *template.Template, artifacts []*workspace.Artifact) *template.Template {
	fields := slices.Clone(t.Root.Get("Resources").Entries())
	index := map[string]int{}
	for i, field := range fields {
		index[field.Key] = i
	}
	for _, a := range artifacts {
		if i, ok := index[a.Resource.ID]; ok && isProperty(a.Path) {
			fields[i].Value = fields[i].Value.With(standIn(a, t), a.Path[2:]...)
		}
	}
	return sam.Expand(t.With(template.NewMap(fields...), "Resources"))
}

func byID(t *template.Template) map[string]template.Resource {
	all := map[string]template.Resource{}
	for _, resource := range t.Resources() {
		all[resource.ID] = resource
	}
	return all
}

// keys returns the keys of two maps, sorted, each once.
func keys(a, b *template.Node) []string {
	all := map[string]bool{}
	for _, field := range slices.Concat(a.Entries(), b.Entries()) {
		all[field.Key] = true
	}
	return slices.Sorted(maps.Keys(all))
}

// isOpaque reports whether a template may make more than its resources say.
func isOpaque(t *template.Template) bool {
	for _, transform := range nodes.OneOrMore(t.Root.Get("Transform")) {
		isMacro := transform.Scalar() != "" && !strings.HasPrefix(transform.Text, "AWS::")
		if isMacro || transform.Is(template.Map) {
			return true
		}
	}
	sections := []*template.Node{t.Root, t.Root.Get("Globals", "Function")}
	for _, name := range []string{"Globals", "Conditions", "Resources", "Outputs"} {
		sections = append(sections, t.Root.Get(name))
	}
	return slices.ContainsFunc(sections, func(section *template.Node) bool {
		return slices.ContainsFunc(section.Entries(), func(f template.Field) bool { return strings.HasPrefix(f.Key, "Fn::") })
	})
}
