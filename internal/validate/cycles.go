package validate

import (
	"maps"
	"slices"
	"strings"
)

// A graph holds what each resource or condition has to wait for.
type graph map[string][]edge

type edge struct {
	to   string
	at   place
	line int
}

// need notes that the owner of a place waits for another. Links under an
// undecided condition are left out, since two of them may never meet.
func (c *checker) need(at place, line int, name string) {
	if at.owner != "" && at.use == used {
		c.needs[at.owner] = append(c.needs[at.owner], edge{name, at, line})
	}
}

// checkCycles reports each cycle at the link that closes it.
func (c *checker) checkCycles() {
	done := map[string]bool{}
	var visit func(path []string)
	visit = func(path []string) {
		name := path[len(path)-1]
		if done[name] {
			return
		}
		for _, e := range c.needs[name] {
			longer := append(path, e.to)
			if i := slices.Index(path, e.to); i >= 0 {
				c.errorf(e.at, e.line, "these need each other in a cycle: %s; remove one link", strings.Join(longer[i:], " → "))
			} else {
				visit(longer)
			}
		}
		done[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(c.needs)) {
		visit([]string{name})
	}
}
