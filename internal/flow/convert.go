package flow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"skiff/internal/nodes"
	"skiff/template"
)

// CloudFormation's properties mostly have the names of the fields in the AWS
// SDK's structs, so these two functions spare each flow the copying.

// Encode returns one of the SDK's values as properties, with every scalar as
// text, and without what is empty.
func Encode[T any](value T) *template.Node { return encode(reflect.ValueOf(value)) }

// encode runs for every function at every sync, and most fields of a reply are empty.
func encode(v reflect.Value) *template.Node {
	switch kind := v.Kind(); {
	case kind == reflect.Invalid: // what a nil pointer points to
	case kind == reflect.Pointer || kind == reflect.Interface:
		return encode(v.Elem())
	case v.Type() == reflect.TypeFor[time.Time]():
		return template.NewString(v.Interface().(time.Time).Format(time.RFC3339Nano))
	case kind == reflect.Struct:
		return encodeStruct(v)
	case kind == reflect.Map:
		return encodeMap(v)
	case kind == reflect.Slice:
		return encodeSlice(v)
	case kind == reflect.String:
		if v.Len() > 0 {
			return template.NewString(v.String())
		}
	case v.CanFloat():
		return template.NewString(strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()))
	default:
		return template.NewString(fmt.Sprint(v))
	}
	return nil
}

func encodeStruct(v reflect.Value) *template.Node {
	object := template.NewMap()
	for i := range v.NumField() {
		if !v.Field(i).CanInterface() { // it is not exported
			continue
		}
		if value := encode(v.Field(i)); value != nil {
			object.Fields = append(object.Fields, template.Field{Key: v.Type().Field(i).Name, Value: value})
		}
	}
	return unlessEmpty(object)
}

func encodeMap(v reflect.Value) *template.Node {
	object := template.NewMap()
	for entry := v.MapRange(); entry.Next(); {
		if value := encode(entry.Value()); value != nil {
			object.Fields = append(object.Fields, template.Field{Key: entry.Key().String(), Value: value})
		}
	}
	slices.SortFunc(object.Fields, func(a, b template.Field) int { return cmp.Compare(a.Key, b.Key) })
	return unlessEmpty(object)
}

func encodeSlice(v reflect.Value) *template.Node {
	list := template.NewList()
	for i := range v.Len() {
		if item := encode(v.Index(i)); item != nil {
			list.Items = append(list.Items, item)
		}
	}
	return unlessEmpty(list)
}

// Compact returns a value without its empty texts, lists and maps, which AWS takes for none.
func Compact(n *template.Node) *template.Node {
	if nodes.IsCall(n) {
		return n
	}
	return unlessEmpty(nodes.Convert(n, Compact))
}

func unlessEmpty(n *template.Node) *template.Node {
	if n.Scalar() == "" && len(n.Elements())+len(n.Entries()) == 0 {
		return nil
	}
	return n
}

// Decode sets the fields of one of the SDK's structs from the settings that have
// their names, in any letter case. A setting with no field is an error.
func Decode[T any](settings Settings, into *T) error {
	properties := template.NewMap()
	for _, name := range settings.Names() {
		properties = properties.With(settings[name], name)
	}
	return decode(properties, reflect.ValueOf(into).Elem(), "")
}

func decode(n *template.Node, into reflect.Value, path string) (err error) {
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return decode(n, into.Elem(), path)
	case into.Type() == reflect.TypeFor[time.Time]():
		var moment time.Time
		moment, err = time.Parse(time.RFC3339, n.Text)
		into.Set(reflect.ValueOf(moment))
	case kind == reflect.Struct && n.Is(template.Map):
		return decodeStruct(n, into, path)
	case kind == reflect.Map && n.Is(template.Map):
		return decodeMap(n, into, path)
	case kind == reflect.Slice && n.Is(template.List):
		into.Set(reflect.MakeSlice(into.Type(), len(n.Items), len(n.Items)))
		for i := 0; i < len(n.Items) && err == nil; i++ {
			err = decode(n.Items[i], into.Index(i), path)
		}
		return err
	case kind == reflect.String && (n.Is(template.Map) || n.Is(template.List)): // a document
		into.SetString(n.String())
	case kind == reflect.String:
		into.SetString(n.Text)
	case kind == reflect.Bool:
		var on bool
		on, err = strconv.ParseBool(n.Text)
		into.SetBool(on)
	default:
		err = json.Unmarshal([]byte(n.Text), into.Addr().Interface())
	}
	if err != nil { // which would quote the value
		return fmt.Errorf("%s has the wrong type of value; correct it", path)
	}
	return nil
}

func decodeStruct(n *template.Node, into reflect.Value, path string) error {
	for _, field := range n.Fields {
		below := strings.TrimPrefix(path+"."+field.Key, ".")
		target := into.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, field.Key) })
		if !target.CanSet() {
			return fmt.Errorf("%s: %w", below, ErrUnswappable)
		}
		if err := decode(field.Value, target, below); err != nil {
			return err
		}
	}
	return nil
}

func decodeMap(n *template.Node, into reflect.Value, path string) error {
	into.Set(reflect.MakeMap(into.Type()))
	for _, field := range n.Fields {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := decode(field.Value, value, path+"."+field.Key); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(field.Key).Convert(into.Type().Key()), value)
	}
	return nil
}
