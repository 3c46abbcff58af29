package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"skiff/nested"
)

// firstSource loads a template with these resources, of which any function may get a dependency layer.
func firstSource(t *testing.T, resources string) *Source {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "template.yaml")
	text := "Transform: AWS::Serverless-2016-10-31\nResources:\n" + resources
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	request := Offline(path, nil)
	request.Split = func(*nested.Stack, string) bool { return true }
	project, err := New(Options{Root: dir}).Load(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return project.Sources[0]
}

func resource(id, kind, properties string) string {
	return "  " + id + ": {Type: AWS::Serverless::" + kind + ", Properties: {" + properties + "}}\n"
}

func TestArchitectureOfALayer(t *testing.T) {
	arm := resource("Arm", "Function", "CodeUri: ., Layers: [!Ref Layer], Architectures: [arm64]")
	intel := resource("Intel", "Function", "CodeUri: ., Layers: [!Ref Layer]")
	for _, test := range []struct{ compatible, functions, want string }{
		{"[arm64]", "", "arm64"},
		{"[arm64, x86_64]", "", ""},
		{"[]", "", ""},
		{"[]", arm + resource("Other", "Function", "CodeUri: ."), "arm64"},
		{"[arm64, x86_64]", arm, "arm64"},
		{"[]", arm + intel, ""},
		{"[x86_64]", arm, "x86_64"},
	} {
		layer := resource("Layer", "LayerVersion", "ContentUri: ., CompatibleArchitectures: "+test.compatible)
		if got := firstSource(t, layer+test.functions).Spec.Architecture; got != test.want {
			t.Errorf("%s with %q gives %q, want %q", test.compatible, test.functions, got, test.want)
		}
	}
}

func TestDependenciesStayWhereAFunctionLooksForThem(t *testing.T) {
	for properties, want := range map[string]bool{
		"Handler: app.handler": true,
		"Handler: run.sh":      false,
		"Handler: ./node_modules/wrapper/dist/handler.handler":   false,
		"Handler: a.b, Environment: {Variables: {NODE_PATH: .}}": false,
	} {
		source := firstSource(t, resource("Fn", "Function", "CodeUri: ., "+properties))
		if got := source.Spec.SplitDependencies; got != want {
			t.Errorf("with %s, a layer is allowed: %t", properties, got)
		}
	}
}

func TestJavaFunctionKnowsTheJavaLayers(t *testing.T) {
	const layer = "  Layer: {Type: AWS::Serverless::LayerVersion, Properties: {ContentUri: lib}, " +
		"Metadata: {BuildMethod: java21}}"
	spec := firstSource(t, resource("Fn", "Function", "CodeUri: ., Runtime: java21")+layer).Spec
	if want := []string{filepath.Join(spec.Source, "lib")}; !slices.Equal(spec.JavaLayers, want) {
		t.Errorf("got %q, want %q", spec.JavaLayers, want)
	}
}
