// Package suggest finds the name that someone may have meant to type.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that is most like name, or "" if there are no
// choices. A path that ends in "/"+name wins; else the fewest edits do, ignoring case.
func Nearest(name string, choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	return slices.MinFunc(choices, func(a, b string) int { return distance(name, a) - distance(name, b) })
}

// Hint returns " (did you mean X?)", to follow an error, if name looks like a
// typo or the start of a choice. Otherwise it returns "".
func Hint(name string, choices []string) string {
	// Two edits turn any short name into another.
	maxEdits := min(2, len(strings.TrimLeft(name, "-"))-2)
	if nearest := Nearest(name, choices); nearest != "" && distance(name, nearest) <= maxEdits {
		return " (did you mean " + nearest + "?)"
	}
	for _, choice := range choices {
		if len(name) > 4 && strings.HasPrefix(choice, name) {
			return " (did you mean " + choice + "?)"
		}
	}
	return ""
}

func distance(name, choice string) int {
	if strings.HasSuffix(choice, "/"+name) {
		return -1
	}
	return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice))
}
