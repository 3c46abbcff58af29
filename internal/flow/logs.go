package flow

import (
	"context"
	"sync"

	"skiff/nested"
)

// LogGroups returns the log group of each function in a deployed tree, by resource path.
func (c *Cloud) LogGroups(ctx context.Context, root *nested.Deployed) map[string]string {
	groups := map[string]string{}
	var mu sync.Mutex
	var reads sync.WaitGroup
	var visit func(path string, stack *nested.Deployed)
	visit = func(path string, stack *nested.Deployed) {
		for id, child := range stack.Children {
			visit(nested.Join(path, id), child)
		}
		for id, resource := range stack.Resources {
			if resource.Type != lambdaFunction {
				continue
			}
			reads.Go(func() {
				group := "/aws/lambda/" + resource.ID
				if v, err := c.function(ctx, resource.ID); err == nil && v.LoggingConfig != nil && v.LoggingConfig.LogGroup != nil {
					group = *v.LoggingConfig.LogGroup
				}
				mu.Lock()
				defer mu.Unlock()
				groups[nested.Join(path, id)] = group
			})
		}
	}
	visit("", root)
	reads.Wait()
	return groups
}
