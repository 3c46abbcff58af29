package nested

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync"

	"skiff/template"
)

// A Deployed is one stack in the tree that CloudFormation holds. Its methods
// accept nil, the stack that does not exist.
type Deployed struct {
	ID        string // the name or ARN by which it was read
	Template  *template.Template
	Resources map[string]Physical // by logical id, after any transform
	Children  map[string]*Deployed
	Err       error // why Template or Resources is missing
}

// A Physical is a resource that exists.
type Physical struct {
	Type, ID string
	Status   string // such as UPDATE_COMPLETE
}

// A Reader reads one deployed stack, given its name or ARN.
type Reader interface {
	// Template returns the text that was submitted, before any transform.
	Template(ctx context.Context, stack string) (string, error)
	Resources(ctx context.Context, stack string) (map[string]Physical, error)
}

// Read returns the deployed tree below a stack, reading in parallel.
// Applications from the Serverless Application Repository are not entered.
func Read(ctx context.Context, reader Reader, stack string) *Deployed {
	d := &Deployed{ID: stack, Children: map[string]*Deployed{}}
	var reads sync.WaitGroup
	var listErr error
	reads.Go(func() { d.Resources, listErr = reader.Resources(ctx, stack) })
	body, err := reader.Template(ctx, stack)
	if err == nil {
		d.Template, err = template.Parse("the deployed template", []byte(body))
	}
	reads.Wait()
	d.Err = cmp.Or(err, listErr)

	var mu sync.Mutex
	for id, resource := range d.Resources {
		fromRepository := d.Written("Resources", id, "Properties", "Location", "ApplicationId") != nil
		if resource.Type != "AWS::CloudFormation::Stack" || fromRepository {
			continue
		}
		reads.Go(func() {
			child := Read(ctx, reader, resource.ID)
			mu.Lock()
			defer mu.Unlock()
			d.Children[id] = child
		})
	}
	reads.Wait()
	return d
}

// At returns the stack at a path such as Child/Leaf, or nil.
func (d *Deployed) At(path string) *Deployed {
	if d == nil || path == "" {
		return d
	}
	id, rest, _ := strings.Cut(path, "/")
	return d.Children[id].At(rest)
}

// Written returns the value at a path in the deployed template, or nil.
func (d *Deployed) Written(path ...string) *template.Node {
	if d == nil || d.Template == nil {
		return nil
	}
	return d.Template.Root.Get(path...)
}

var layerSuffix = regexp.MustCompile(`^[0-9a-f]{10}$`)

// Physical returns the resource that a logical id in the template became.
func (d *Deployed) Physical(id string) (Physical, bool) {
	if d == nil {
		return Physical{}, false
	}
	if found, ok := d.Resources[id]; ok {
		return found, true
	}
	// SAM adds a hash to the id of a layer.
	for hashed, found := range d.Resources {
		suffix, ok := strings.CutPrefix(hashed, id)
		if ok && found.Type == "AWS::Lambda::LayerVersion" && layerSuffix.MatchString(suffix) {
			return found, true
		}
	}
	return Physical{}, false
}
