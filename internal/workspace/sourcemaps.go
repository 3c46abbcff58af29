package workspace

import (
	"strings"

	"skiff/template"
)

const sourceMapsFlag = "--enable-source-maps"

// nodeOptionsPath is where NODE_OPTIONS is in a function's properties.
func nodeOptionsPath() []string { return []string{"Environment", "Variables", "NODE_OPTIONS"} }

// enableSourceMaps adds Node's flag to a function's NODE_OPTIONS.
func (a *Artifact) enableSourceMaps() {
	// Globals merge into plain maps, so the edit starts as deep as those reach.
	path := nodeOptionsPath()
	depth := 1
	for depth < len(path) && !isCall(a.Resource.Properties.Get(path[:depth]...)) {
		depth++
	}
	old := a.Resource.Properties.Get(path[:depth]...)
	global := a.Stack.Template.Root.Get("Globals", "Function").Get(path[:depth]...)
	if isNoValue(old) && global.Is(template.Map) && depth < len(path) {
		// A plain map in its place would let in the globals that it keeps out.
		return
	}
	if edited := withSourceMaps(old, path[depth:]); !edited.Equal(old) {
		a.set(edited, path[:depth]...)
	}
}

// withSourceMaps returns n with the flag in the text at path, in every branch of Fn::If.
func withSourceMaps(n *template.Node, path []string) *template.Node {
	function, args := n.Intrinsic()
	switch {
	case function == "Fn::If":
		return n.
			With(withSourceMaps(args.Get("1"), path), function, "1").
			With(withSourceMaps(args.Get("2"), path), function, "2")
	case isNoValue(n):
		return withSourceMaps(nil, path)
	case len(path) > 0 && function != "": // a map that only CloudFormation can make
		return n
	case len(path) > 0:
		return n.With(withSourceMaps(n.Get(path[0]), path[1:]), path[0])
	case strings.Contains(n.String(), sourceMapsFlag):
		return n
	case function != "":
		words := template.NewList(n, template.NewString(sourceMapsFlag))
		return template.NewMap(template.Field{Key: "Fn::Join", Value: template.NewList(template.NewString(" "), words)})
	}
	return template.NewString(strings.TrimSpace(n.Scalar() + " " + sourceMapsFlag))
}

func isCall(n *template.Node) bool {
	function, _ := n.Intrinsic()
	return function != ""
}

func isNoValue(n *template.Node) bool { return n.Get("Ref").Scalar() == "AWS::NoValue" }
