package diff

import (
	"encoding/json"
	"slices"
	"strings"

	"skiff/template"
)

// Show spells the value at a path, whole. Text is as it is, unless quotes tell
// it from a number or show its spaces, and all else is JSON.
func Show(path []string, n *template.Node) string {
	if n == nil {
		return ""
	}
	n = withoutPasswords(strings.Join(path, "."), n)
	isPlain := n.Is(template.String) && n.Text != "" && n.Text == strings.TrimSpace(n.Text)
	text := n.String()
	if isPlain && text == `"`+n.Text+`"` && !json.Valid([]byte(n.Text)) {
		return n.Text
	}
	return text
}

// NamesSecret reports whether a key is like those where AWS takes a secret.
func NamesSecret(key string) bool {
	lower := strings.ToLower(key)
	keys := []string{"password", "secretstring", "authtoken", "clientsecret", "client_secret", "apikeyvalue"}
	return slices.ContainsFunc(keys, func(secret string) bool { return strings.HasSuffix(lower, secret) })
}

// withoutPasswords masks the text under such keys, however that was written.
func withoutPasswords(key string, n *template.Node) *template.Node {
	isLiteral := n.Is(template.String) || n.Is(template.Number)
	if NamesSecret(key) && isLiteral && !strings.HasPrefix(n.Text, "{{resolve:") {
		return template.NewString("****")
	}
	shown := &template.Node{Kind: n.Kind, Text: n.Text}
	for _, item := range n.Items {
		shown.Items = append(shown.Items, withoutPasswords(key, item))
	}
	for _, field := range n.Fields {
		below := field.Key
		if field.Key == "Fn::Sub" || field.Key == "Fn::Join" {
			below = key
		}
		shown.Fields = append(shown.Fields, template.Field{Key: field.Key, Value: withoutPasswords(below, field.Value)})
	}
	return shown
}
