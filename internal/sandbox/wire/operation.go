package wire

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"

	"skiff/template"
)

// An Operation is a handler that takes and returns the SDK's own structs.
type Operation struct {
	schema *smithy.Schema // has the call's name and route
	input  reflect.Type
	handle func(r *Region, in reflect.Value) (smithy.Serializable, error)
}

// On returns the operation that serves the call which schema describes.
func On[In any, Out smithy.Serializable](schema *smithy.Schema, handle func(*Region, *In) (Out, error)) Operation {
	return Operation{
		schema: schema,
		input:  reflect.TypeFor[In](),
		handle: func(r *Region, in reflect.Value) (smithy.Serializable, error) {
			return handle(r, in.Addr().Interface().(*In))
		},
	}
}

// Operations is the Router of a service whose calls the SDK's schemas describe.
type Operations []Operation

// Route finds the operation that req is for, and decodes its input.
func (ops Operations) Route(p Protocol, req *http.Request, body []byte) (Request, error) {
	form := req.URL.Query()
	if p == Query {
		form, _ = url.ParseQuery(string(body)) // what is malformed is missing
		body = nil
	}
	_, name, _ := strings.Cut(req.Header.Get("X-Amz-Target"), ".")
	name = cmp.Or(name, form.Get("Action"))
	if p == RPCCBOR {
		name = path.Base(req.URL.Path)
		var err error
		body, err = cborToJSON(body)
		if err != nil {
			return Request{}, BadRequest("SerializationException", "%s: %v", name, err)
		}
	}
	for _, op := range ops {
		if op.schema.ID().Name == name {
			return op.request(p, form, body)
		}
		if p != RESTJSON {
			continue
		}
		if variables, ok := op.matchPath(req); ok {
			maps.Copy(form, variables)
			return op.request(p, form, body)
		}
	}
	return Request{}, Unsupported("the call " + cmp.Or(name, req.Method+" "+req.URL.Path))
}

// matchPath reports whether req is for op, and returns the variables in its path.
func (op Operation) matchPath(req *http.Request) (url.Values, bool) {
	route, _ := smithy.SchemaTrait[*traits.HTTP](op.schema)
	pattern, query, _ := strings.Cut(route.URI, "?")
	want := strings.Split(pattern, "/")
	got := strings.Split(req.URL.EscapedPath(), "/")
	if req.Method != route.Method || len(want) != len(got) || !strings.Contains(req.URL.RawQuery, query) {
		return nil, false
	}
	variables := url.Values{}
	for i, segment := range want {
		value, err := url.PathUnescape(got[i])
		if err == nil && strings.HasPrefix(segment, "{") {
			variables.Set(strings.Trim(segment, "{}"), value)
		} else if segment != got[i] {
			return nil, false
		}
	}
	return variables, true
}

func (op Operation) request(p Protocol, form url.Values, body []byte) (Request, error) {
	name := op.schema.ID().Name
	in := reflect.New(op.input).Elem()
	if err := decodeBody(in, body); err != nil {
		return Request{}, BadRequest("SerializationException", "%s: %v", name, err)
	}
	var fields *template.Node
	for _, key := range slices.Sorted(maps.Keys(form)) {
		value := template.NewString(form.Get(key))
		if p == RESTJSON && fieldNamed(in, key).Kind() == reflect.Slice { // a query repeats its key
			value = template.NewList()
			for _, item := range form[key] {
				value.Items = append(value.Items, template.NewString(item))
			}
		}
		fields = fields.With(value, strings.Split(key, ".")...)
	}
	fill(in, fields)
	run := func(r *Region) (http.Handler, error) {
		out, err := op.handle(r, in)
		if err != nil {
			return nil, err
		}
		return p.Reply(name, out)
	}
	return Request{Operation: name, Target: target(in), Run: run}, nil
}

func decodeBody(in reflect.Value, body []byte) error {
	if payload := in.FieldByName("Body"); payload.Kind() == reflect.Slice {
		payload.SetBytes(body)
		return nil
	}
	if len(body) == 0 {
		return nil
	}
	return json.Unmarshal(body, in.Addr().Interface())
}

// targetFields are the fields that name what a call acts on. The first one set counts.
const targetFields = `StackName ChangeSetName FunctionName LayerName Arn StateMachineArn RestApiId ApiId
	LogGroupName RepositoryName QueueUrl RoleName PolicyArn ResourceId Id Name`

func target(in reflect.Value) string {
	for name := range strings.FieldsSeq(targetFields) {
		if field := in.FieldByName(name); field.IsValid() && !field.IsNil() {
			return field.Elem().String()
		}
	}
	return ""
}
