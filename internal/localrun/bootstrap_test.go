package localrun_test

import (
	"strings"
	"testing"

	"skiff/internal/build/buildtest"
)

// A handlerTest has a function's one file, and what its reply must start with and contain.
type handlerTest struct{ file, source, handler, want, has string }

func testHandlers(t *testing.T, runtime string, tests []handlerTest) {
	f := newFixture(t)
	for _, test := range tests {
		fn := f.function(runtime, files{test.file: test.source})
		if test.handler != "" {
			fn.Handler = test.handler
		}
		got := f.invoke(fn, `{"name": "é"}`)
		if !strings.HasPrefix(got, test.want) || !strings.Contains(got, test.has) {
			t.Errorf("%s\ngave %.500s, want %s and %s\n%s", test.source, got, test.want, test.has, f.log)
		}
	}
}

func TestPythonHandlers(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "python3")
	const def = "def handler(event, context): "
	testHandlers(t, "python3.13", []handlerTest{
		{"app.py", def + "return event['name'] == 'é'", "", "true", ""},
		{"app.py", def + "return 0 < context.get_remaining_time_in_millis() <= 60000", "", "true", ""},
		{"app.py", "import decimal\n" + def + "return decimal.Decimal('1.5')", "", "1.5", ""},
		{"app.py", def + "return context.identity.cognito_identity_id", "", "null", ""},
		{"src/app.py", def + "pass", "src/app.handler", "null", ""},
		{"app.py", def + "raise KeyError(1)", "", "failed", `"KeyError", "stackTrace": ["  File \"/var/task/app.py\"`},
		{"app.py", def + "return {1}", "", "failed", "not JSON serializable"},
		{"app.py", def + "return 'x' * (7 << 20)", "", "failed", "Function.ResponseSizeTooLarge"},
		{"app.py", def + "raise SystemExit(3)", "", "failed", "Runtime exited with error: exit status 3"},
		{"app.py", "import absent", "", "failed", "Runtime.ImportModuleError"},
		{"app.py", "def (", "", "failed", "Runtime.UserCodeSyntaxError"},
		{"app.py", "", "", "failed", "Runtime.HandlerNotFound"},
	})
}

func TestNodeHandlers(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "node")
	const is = "exports.handler = "
	testHandlers(t, "nodejs22.x", []handlerTest{
		{"app.js", is + "async (event, context) => event.name + context.functionName", "", `"éfn"`, ""},
		{"app.js", is + "(event, context, done) => { setImmediate(done, null, 1) }", "", "1", ""},
		{"app.js", is + "() => 1", "", "null", ""},
		{"app.cjs", "module.exports = { a: { b: async () => 2 } }", "app.a.b", "2", ""},
		{"v1.2/app.mjs", "const n = await 3; export const handler = async () => n", "v1.2/app.handler", "3", ""},
		{"app.js", is + "async () => { throw new RangeError('x') }", "", `failed {"errorType":"Range`, "/var/task/app.js:1"},
		{"app.js", is + "(event, context, done) => done('no')", "", "failed", `"errorMessage":"no"`},
		{"app.js", is + "() => { setImmediate(() => { throw new Error('late') }) }", "", "failed", `"errorMessage":"late"`},
		{"app.js", is + "async () => process.exit(3)", "", "failed", "exit status 3"},
		{"app.js", "require('absent')", "", "failed", "Cannot find module 'absent'"},
		{"app.mjs", "export const a = 1;\nlet b = ;", "", "failed", "/var/task/app.mjs:2"},
		{"app.mjs", "\n\nJSON.parse('{')", "", "failed", "/var/task/app.mjs:3"},
		{"other.js", "", "", "failed", "Runtime.ImportModuleError"},
		{"app.js", "", "", "failed", "Runtime.HandlerNotFound"},
	})
	testHandlers(t, "nodejs24.x", []handlerTest{{"app.js", is + "() => 1", "", "1", ""}})
}
