package sanitize_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skiff/sanitize"
	"skiff/template"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // a flag on the command line still wins
	m.Run()
}

var awkward = []string{
	"", "on", "No", "null", "~", "08", "0755", "012345670123", "1.10", "1e3", "1:30", "2012-10-17", "=", "<<", "? x",
	"a: b", "a #b", "!Ref", "*a", " lead", "trail ", "two\nlines", "kept\n\n", "\n lead\n", "a \nb", "tab\t",
	"cr\r\n", "é東😀", "\u0085", "${A}",
}

func genText(t *rapid.T) string {
	return rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringN(0, 8, -1)).Draw(t, "text")
}

func call(name string, argument *template.Node) *template.Node {
	return template.NewMap(template.Field{Key: name, Value: argument})
}

func genNode(t *rapid.T, depth int) *template.Node {
	switch rapid.IntRange(0, min(7, 4+3*depth)).Draw(t, "kind") {
	case 0:
		return &template.Node{Kind: template.Number, Text: strconv.Itoa(rapid.IntRange(-9, 999).Draw(t, "number"))}
	case 1:
		return &template.Node{Kind: template.Bool, Text: strconv.FormatBool(rapid.Bool().Draw(t, "bool"))}
	case 2:
		return call(rapid.SampledFrom([]string{"Ref", "Fn::Sub"}).Draw(t, "function"), template.NewString(genText(t)))
	case 3:
		return call("Fn::GetAtt", template.NewList(template.NewString("Child"), template.NewString("Outputs.Id")))
	case 5:
		return template.NewList(genNode(t, depth-1), genNode(t, depth-1))
	case 6:
		return call("Fn::If", template.NewList(template.NewString("C"), genNode(t, depth-1), genNode(t, depth-1)))
	case 7:
		n := template.NewMap()
		for range rapid.IntRange(0, 3).Draw(t, "fields") {
			n = n.With(genNode(t, depth-1), genText(t))
		}
		return n
	}
	return template.NewString(genText(t))
}

// genTemplates returns a local template, and the same as it is deployed.
func genTemplates(t *rapid.T) (local, deployed *template.Template) {
	local = &template.Template{Root: call("Outputs", genNode(t, 2))}
	local = local.With(template.NewString("AWS::Serverless::Function"), "Resources", "A", "Type")
	for _, name := range []string{"Environment", "Events", "Timeout"} {
		local = local.With(genNode(t, 3), "Resources", "A", "Properties", name)
	}
	code := []string{"Resources", "A", "Properties", "CodeUri"}
	return local.With(
			template.NewString("src"),
			code...), local.With(
			template.NewString("s3://b/"+strings.Repeat("0a", 32)),
			code...)
}

// respell writes a node in one of the many ways that mean the same.
func respell(t *rapid.T, n *template.Node) string {
	choose := func(ways ...string) string { return rapid.SampledFrom(ways).Draw(t, "spelling") }
	var parts []string
	switch function, argument := n.Intrinsic(); {
	case function == "Fn::GetAtt":
		return choose(
			"!GetAtt Child.Outputs.Id",
			"!GetAtt [Child, Outputs.Id]",
			"{'Fn::GetAtt': Child.Outputs.Id}",
			n.String(),
		)
	case function != "" && rapid.Bool().Draw(t, "short"):
		return "!" + strings.TrimPrefix(function, "Fn::") + " " + respell(t, argument)
	case n.Kind == template.Bool:
		return choose(map[string][]string{"true": {"true", "True", "yes", "ON"}, "false": {"false", "No", "off"}}[n.Text]...)
	case n.Kind == template.Number:
		return n.Text
	case n.Kind == template.String:
		return strconv.QuoteToASCII(n.Text)
	case n.Kind == template.List:
		for _, item := range n.Items {
			parts = append(parts, respell(t, item))
		}
		return "[" + strings.Join(parts, choose(", ", ", # a comment\r\n ")) + "]"
	}
	for _, field := range rapid.Permutation(n.Fields).Draw(t, "order") {
		parts = append(parts, strconv.QuoteToASCII(field.Key)+": "+respell(t, field.Value))
	}
	return "{" + strings.Join(parts, choose(", ", ",\n\n ")) + "}"
}

func read(t *rapid.T, text string) *template.Template {
	parsed, err := template.Parse("t", []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return parsed
}

func TestRespellingIsNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		local, deployed := genTemplates(t)
		for _, text := range []string{"---\n" + respell(t, local.Root), local.Root.String()} {
			if found := sanitize.Compare(deployed, read(t, text)); len(found) > 0 {
				t.Fatalf("%v in\n%s", found, text)
			}
		}
	})
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		local, _ := genTemplates(t)
		text, err := local.YAML()
		if err != nil || !read(t, string(text)).Root.Equal(local.Root) {
			t.Fatalf("%s was written as\n%s%v", local.Root, text, err)
		}
	})
}

func TestAnyOtherChangeIsADifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		local, deployed := genTemplates(t)
		path := rapid.SampledFrom(paths(local.Root.With(nil, "Resources", "A", "Properties", "CodeUri"), nil)).Draw(t, "path")
		var changed *template.Node
		if rapid.Bool().Draw(t, "replace") {
			changed = genNode(t, 1)
		}
		if changed.Equal(local.Root.Get(path...)) {
			t.Skip("no change")
		}
		if len(sanitize.Compare(deployed, local.With(changed, path...))) == 0 {
			t.Fatalf("%q became %s unnoticed", path, changed)
		}
	})
}

func paths(n *template.Node, prefix []string) (all [][]string) {
	children := slices.Clone(n.Fields)
	for i, item := range n.Items {
		children = append(children, template.Field{Key: fmt.Sprint(i), Value: item})
	}
	for _, child := range children {
		path := append(slices.Clip(prefix), child.Key)
		all = append(append(all, path), paths(child.Value, path)...)
	}
	return all
}
