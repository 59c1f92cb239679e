package snapshot

import (
	"maps"
	"slices"
	"strings"
)

// touches is a tree of the names that events were seen for. A nil one stands
// for a whole folder, or for a file.
type touches struct{ below map[string]*touches }

func (t *touches) isEmpty() bool { return len(t.below) == 0 }

func (t *touches) names() []string {
	if t == nil {
		return nil
	}
	return slices.Collect(maps.Keys(t.below))
}

func (t *touches) has(name string) bool {
	if t == nil {
		return false
	}
	_, found := t.below[name]
	return found
}

func (t *touches) inside(name string) *touches {
	if t == nil {
		return nil
	}
	return t.below[name]
}

func (t *touches) add(path string) {
	name, rest, nested := strings.Cut(path, "/")
	if t.below == nil {
		t.below = map[string]*touches{}
	}
	if !nested {
		t.below[name] = nil
		return
	}
	if !t.has(name) {
		t.below[name] = &touches{}
	}
	if inner := t.below[name]; inner != nil {
		inner.add(rest)
	}
}
