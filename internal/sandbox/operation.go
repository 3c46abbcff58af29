package sandbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"

	"skiff/template"
)

// An operation is a handler that takes and returns the SDK's own structs, with
// the SDK's schema of the call, which has its name and route.
type operation struct {
	schema   *smithy.Schema
	newInput func() reflect.Value
	handle   func(*region, reflect.Value) (smithy.Serializable, error)
}

func on[In any, Out smithy.Serializable](schema *smithy.Schema, handle func(*region, *In) (Out, error)) operation {
	return operation{
		schema:   schema,
		newInput: func() reflect.Value { return reflect.ValueOf(new(In)).Elem() },
		handle: func(r *region, in reflect.Value) (smithy.Serializable, error) {
			return handle(r, in.Addr().Interface().(*In))
		},
	}
}

// nothing is the output of an operation whose reply is empty.
type nothing struct{}

func (*nothing) Serialize(smithy.ShapeSerializer) {}

func newService(p protocol, operations ...operation) service {
	return service{p, func(req *http.Request, body []byte) (job, error) {
		form := req.URL.Query()
		if p == query {
			form, _ = url.ParseQuery(string(body)) // what is malformed is missing
			body = nil
		}
		_, name, _ := strings.Cut(req.Header.Get("X-Amz-Target"), ".")
		name = cmp.Or(name, form.Get("Action"))
		for _, op := range operations {
			if op.schema.ID().Name == name || p == restJSON && op.matchRoute(req, form) {
				return op.job(p, form, body)
			}
		}
		return job{}, unsupported("the call " + cmp.Or(name, req.Method+" "+req.URL.Path))
	}}
}

// matchRoute reports whether req is for op, and if so adds the variables in its
// path to form.
func (op operation) matchRoute(req *http.Request, form url.Values) bool {
	route, _ := smithy.SchemaTrait[*traits.HTTP](op.schema)
	pattern, literal, _ := strings.Cut(route.URI, "?")
	want, got := strings.Split(pattern, "/"), strings.Split(req.URL.EscapedPath(), "/")
	if req.Method != route.Method || len(want) != len(got) || !strings.Contains(req.URL.RawQuery, literal) {
		return false
	}
	variables := url.Values{}
	for i, segment := range want {
		if value, err := url.PathUnescape(got[i]); err == nil && strings.HasPrefix(segment, "{") {
			variables.Set(strings.Trim(segment, "{}"), value)
		} else if segment != got[i] {
			return false
		}
	}
	maps.Copy(form, variables)
	return true
}

func (op operation) job(p protocol, form url.Values, body []byte) (job, error) {
	name, in := op.schema.ID().Name, op.newInput()
	if payload := in.FieldByName("Body"); payload.Kind() == reflect.Slice {
		payload.SetBytes(body)
	} else if err := json.Unmarshal(body, in.Addr().Interface()); err != nil && len(body) > 0 {
		return job{}, refuse(http.StatusBadRequest, "SerializationException", "%s: %v", name, err)
	}
	var fields *template.Node
	for _, key := range slices.Sorted(maps.Keys(form)) {
		fields = fields.With(text(form.Get(key)), strings.Split(key, ".")...)
	}
	fill(in, fields)
	return job{name, target(in), func(r *region) (http.Handler, error) {
		out, err := op.handle(r, in)
		if err != nil {
			return nil, err
		}
		return p.encode(name, out)
	}}, nil
}

func target(in reflect.Value) string {
	for name := range strings.FieldsSeq("StackName ChangeSetName FunctionName LayerName Arn StateMachineArn RestApiId ApiId LogGroupName ResourceId Id Name") {
		if field := in.FieldByName(name); field.IsValid() && !field.IsNil() {
			return field.Elem().String()
		}
	}
	return ""
}

// decode returns the SDK's struct for a resource's properties.
func decode[T any](n *template.Node) *T {
	v := new(T)
	fill(reflect.ValueOf(v).Elem(), n)
	return v
}

// fill sets v from a form or from properties, both of which spell any scalar as
// text. It leaves out what does not fit, such as a placeholder for a number.
func fill(v reflect.Value, n *template.Node) {
	if n == nil {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if _, err := strconv.Atoi(n.Text); err == nil || v.Type().Elem().Kind() != reflect.Int32 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), n)
		}
	case reflect.Struct:
		for _, f := range n.Fields {
			if field := v.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, f.Key) }); field.CanSet() {
				fill(field, f.Value)
			}
		}
	case reflect.Slice:
		items, members := n.Items, n.Get("member") // a form's list is member.1, member.2 and so on
		for i := range members.Entries() {
			items = append(items, members.Get(strconv.Itoa(i+1)))
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			fill(v.Index(i), item)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, f := range n.Fields {
			value := reflect.New(v.Type().Elem()).Elem()
			fill(value, f.Value)
			v.SetMapIndex(reflect.ValueOf(f.Key), value)
		}
	case reflect.String:
		v.SetString(n.Text)
	case reflect.Bool:
		v.SetBool(n.Text == "true")
	case reflect.Int32:
		number, _ := strconv.Atoi(n.Text)
		v.SetInt(int64(number))
	}
}

// page returns the items from where token says, and the token for the rest.
func page[T any](items []T, token *string, size int) ([]T, *string) {
	start, _ := strconv.Atoi(value(token))
	if items = items[min(max(start, 0), len(items)):]; len(items) <= size {
		return items, nil
	}
	return items[:size], new(strconv.Itoa(start + size))
}
