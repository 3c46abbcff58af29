package nested_test

import (
	"context"
	"fmt"
	"log"

	"skiff/nested"
)

func Example() {
	root, err := nested.Loader{}.Load(context.Background(), "../examples/orders/template.yaml")
	if err != nil {
		log.Fatal(err)
	}
	for stack := range root.All() {
		for _, resource := range stack.Template.Resources() {
			fmt.Println(nested.Join(stack.Path, resource.ID))
		}
	}
	// Output:
	// Queue
	// Worker
	// Orders
	// Orders/Api
}
