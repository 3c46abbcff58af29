package config

import "strings"

const (
	spaces       = " \t\r\n"
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// cutText cuts the text that starts s: in quotes, or else bare and up to one of
// stops. A backslash escapes a space or a quote, and is otherwise kept.
func cutText(s, stops string) (text, rest string, ok bool) {
	quoted := strings.HasPrefix(s, `"`) || strings.HasPrefix(s, `'`)
	if quoted {
		stops = s[:1]
		s = s[1:]
	}
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		isStop := strings.IndexByte(stops, s[i]) >= 0
		switch {
		case s[i] == '\\' && i+1 < len(s):
			i++
			if strings.IndexByte(` "'`, s[i]) < 0 {
				out.WriteByte('\\')
			}
		case isStop && quoted:
			return out.String(), s[i+1:], true
		case isStop:
			return out.String(), s[i:], true
		}
		out.WriteByte(s[i])
	}
	return out.String(), "", !quoted
}

// cutPair cuts the key, equals sign and value that start s. What is left is
// empty or starts with one of separators.
func cutPair(s, equals, separators string) (key, value, rest string, ok bool) {
	key, rest, _ = cutText(s, equals[:1]+separators)
	rest, ok = strings.CutPrefix(rest, equals)
	if !ok || key == "" {
		return "", "", "", false
	}
	value, rest, ok = cutText(rest, separators)
	ended := rest == "" || strings.IndexByte(separators, rest[0]) >= 0
	return key, value, rest, ok && ended
}

// splitPairs adds every Key=Value of s to pairs, and reports whether that was all of s.
func splitPairs(pairs map[string]string, s, separators string) bool {
	for {
		s = strings.TrimLeft(s, separators+spaces)
		if s == "" {
			return true
		}
		key, value, rest, ok := cutPair(s, "=", separators)
		if !ok {
			return false
		}
		pairs[key] = value
		s = rest
	}
}

// pairs reads maps of scalars, and scalars by way of split.
func (v Value) pairs(want string, split func(pairs map[string]string, text string) bool) (map[string]string, error) {
	pairs := map[string]string{}
	for _, item := range v.flatten() {
		if item.kind != mapping {
			ok := split(pairs, item.text)
			if !ok {
				return nil, item.Errorf("want %s", want)
			}
		}
		for _, entry := range item.items {
			text, err := entry.Text()
			if err != nil {
				return nil, err
			}
			pairs[entry.key] = text
		}
	}
	return pairs, nil
}

// Tags reads stack tags. A word that holds one tag needs no quotes around its spaces.
func (v Value) Tags() (map[string]string, error) {
	return v.pairs(`Key=Value, or several as Key="a value" Other=b`, func(tags map[string]string, word string) bool {
		if strings.Count(word, "=") == 1 {
			return splitPairs(tags, strings.Trim(word, spaces), "")
		}
		return splitPairs(tags, word, spaces)
	})
}

// SigningProfiles reads profiles of AWS Signer, by the ids of their resources.
func (v Value) SigningProfiles() (map[string]string, error) {
	const want = "Id=Profile or Id=Profile:Owner"
	profiles, err := v.pairs(want, func(pairs map[string]string, word string) bool {
		return splitPairs(pairs, word, spaces)
	})
	for _, profile := range profiles {
		if name, owner, _ := strings.Cut(profile, ":"); name == "" || strings.Contains(owner, ":") {
			return nil, v.Errorf("want %s", want)
		}
	}
	return profiles, err
}

// Metadata reads the metadata of S3 objects.
func (v Value) Metadata() (map[string]string, error) {
	const want = `Key=Value,Other=Value or a flat JSON object`
	if strings.HasPrefix(strings.TrimLeft(v.text, spaces), "{") {
		object, err := parseYAML(&source{path: v.origin, text: v.text})
		if err != nil {
			return nil, v.Errorf("want %s", want)
		}
		for i := range object.items {
			object.items[i].origin = v.origin
		}
		v = object
	}
	return v.pairs(want, func(metadata map[string]string, text string) bool {
		return splitPairs(metadata, text, ",")
	})
}

// ByResource reads Id=Value words, or a map of ids to values. A word with no
// id is listed under "".
func (v Value) ByResource() (map[string][]string, error) {
	values := map[string][]string{}
	for _, item := range v.flatten() {
		if id, value, ok := strings.Cut(item.text, "="); ok {
			values[id] = append(values[id], value)
		} else if item.text != "" {
			values[""] = append(values[""], item.text)
		}
		for _, entry := range item.items {
			texts, err := entry.Strings()
			if err != nil {
				return nil, err
			}
			values[entry.key] = append(values[entry.key], texts...)
		}
	}
	return values, nil
}

// ReadVariables reads a file that maps resource ids to environment variables.
// Those under "Parameters" are for every resource, and are listed under "".
func ReadVariables(path string) (map[string]map[string]string, error) {
	root, _, err := readFile(path)
	if err != nil {
		return nil, err
	}
	const want = `an object of variables for each resource, as in {"Fn": {"NAME": "value"}}`
	if root.kind != mapping {
		return nil, root.Errorf("want %s", want)
	}
	refuseText := func(map[string]string, string) bool { return false }
	variables := map[string]map[string]string{}
	for _, entry := range root.items {
		id := entry.key
		if id == "Parameters" {
			id = ""
		}
		variables[id], err = entry.pairs(want, refuseText)
		if err != nil {
			return nil, err
		}
	}
	return variables, nil
}
