package sync_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"skiff/internal/sandbox"
	"skiff/sync"
)

func Example() {
	// A program would use the AWS SDK's config.LoadDefaultConfig, and its own project.
	cloud, err := sandbox.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer cloud.Close()
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	_ = os.CopyFS(dir, os.DirFS("../examples/orders"))

	executor := sync.New(cloud.Config("us-east-1"), sync.Options{
		Template:     filepath.Join(dir, "template.yaml"),
		StackName:    "orders-dev",
		Capabilities: []string{"CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"},
	})
	for range 2 {
		result, err := executor.Sync(context.Background())
		fmt.Println(result.Deployed, result.Synced, err)
		_ = os.WriteFile(filepath.Join(dir, "orders/api/app.py"), []byte("# edited"), 0o644)
	}
	// Output:
	// true [] <nil>
	// false [Orders/Api] <nil>
}
