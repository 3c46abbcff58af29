package wire

import (
	"reflect"
	"strconv"
	"strings"

	"skiff/template"
)

// Decode returns the SDK's struct, or any plain value, for a resource's properties.
func Decode[T any](n *template.Node) T {
	var v T
	fill(reflect.ValueOf(&v).Elem(), n)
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
		_, notNumber := strconv.Atoi(n.Text)
		if v.Type().Elem().Kind() == reflect.Int32 && notNumber != nil {
			return
		}
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case reflect.Struct:
		for _, f := range n.Fields {
			if field := fieldNamed(v, f.Key); field.CanSet() {
				fill(field, f.Value)
			}
		}
	case reflect.Slice:
		items := listItems(n)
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
	case reflect.Float64:
		number, _ := strconv.ParseFloat(n.Text, 64)
		v.SetFloat(number)
	case reflect.Int32, reflect.Int64:
		number, _ := strconv.Atoi(n.Text)
		v.SetInt(int64(number))
	}
}

func fieldNamed(v reflect.Value, key string) reflect.Value {
	return v.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, key) })
}

// listItems also reads a form's list, which is member.1, member.2 and so on.
func listItems(n *template.Node) []*template.Node {
	items := n.Items
	members := n.Get("member")
	for i := range members.Entries() {
		items = append(items, members.Get(strconv.Itoa(i+1)))
	}
	return items
}
