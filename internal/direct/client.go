package direct

import (
	"context"
	"fmt"
	"strings"

	"skiff/internal/flow"
	"skiff/internal/workspace"
)

// IsReserved reports whether only skiff itself may define a type of a name.
func IsReserved(typeName string) bool {
	return strings.HasPrefix(typeName, "AWS::") || strings.HasPrefix(typeName, "Skiff::")
}

// usable returns why no call can be made for a type.
func (b *block) usable(typeName string) error {
	t, known := b.types[typeName]
	switch {
	case known:
		return t.Refusal
	case IsReserved(typeName):
		return fmt.Errorf("the record holds an %s, which this skiff does not know; upgrade skiff", typeName)
	}
	const problem = `the record holds a %[1]s, but the template has no provider for that; put it back under %[2]s ` +
		`until the resource is deleted, or put %[1]s: {Command: [echo, "{}"]} there to forget the resource`
	return fmt.Errorf(problem, typeName, workspace.ProvidersBlock)
}

// client returns the client for a node's instances of a type.
func (b *block) client(n *node, typeName string) Client {
	t := b.types[typeName]
	if t.Open != nil {
		s := Subject{Owner: b.owner(n), Config: b.Config, Events: b.Events, Reads: b.reads, StateFolder: b.stateFolder}
		if n.folder != nil {
			s.Files = n.folder.Files
		}
		return t.Open(s)
	}
	client, made := b.clients.Load(typeName)
	if !made {
		client, _ = b.clients.LoadOrStore(typeName, t.NewClient(b.Config, b.Events))
	}
	return client.(Client)
}

// A readKey names one call of a round.
type readKey struct{ call, resource, typeName, name string }

// key leaves the resource out where the answer is the same for all.
func (b *block) key(call string, n *node, typeName, name string) readKey {
	if b.types[typeName].Open == nil {
		return readKey{call, "", typeName, name}
	}
	return readKey{call, n.ID, typeName, name}
}

func (b *block) read(ctx context.Context, n *node, typeName, id string) (*Instance, error) {
	return flow.Once(b.reads, b.key("Read", n, typeName, id), func() (*Instance, error) {
		return b.client(n, typeName).Read(ctx, id)
	})
}

// changes returns the paths at which an instance is not as wanted.
func (b *block) changes(ctx context.Context, n *node, i *owned) ([]string, error) {
	if comparer, ok := b.client(n, n.Type).(Comparer); ok {
		return comparer.Changes(ctx, i.live, n.wanted(i))
	}
	return Changes(i.live.Properties, n.wanted(i)), nil
}
