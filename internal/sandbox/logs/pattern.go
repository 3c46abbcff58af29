package logs

import (
	"regexp"
	"slices"
	"strings"

	"skiff/internal/sandbox/wire"
)

// A pattern is a filter of terms and "quoted phrases".
type pattern struct {
	all  []string
	some []string // marked with ?
	none []string // marked with -
}

func parsePattern(text string) (pattern, error) {
	var p pattern
	if strings.IndexAny(strings.TrimSpace(text), "{[%") == 0 {
		return p, wire.Unsupported(`JSON, field and regular expression filters; use terms, "phrases", ?this ?that and -not`)
	}
	for _, match := range regexp.MustCompile(`([?-]?)(?:"((?:\\.|[^"\\])*)"|(\S+))`).FindAllStringSubmatch(text, -1) {
		term := strings.ReplaceAll(match[2], `\"`, `"`) + match[3]
		switch match[1] {
		case "?":
			p.some = append(p.some, term)
		case "-":
			p.none = append(p.none, term)
		default:
			p.all = append(p.all, term)
		}
	}
	if len(p.all)+len(p.none) > 0 {
		p.some = nil // as CloudWatch does
	}
	return p, nil
}

func (p pattern) matches(message string) bool {
	has := func(term string) bool { return strings.Contains(message, term) }
	lacks := func(term string) bool { return !has(term) }
	hasSome := len(p.some) == 0 || slices.ContainsFunc(p.some, has)
	return hasSome && !slices.ContainsFunc(p.all, lacks) && !slices.ContainsFunc(p.none, has)
}
