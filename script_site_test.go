package main_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/sandbox"
)

// site BUCKET prints each object, as "key | type | cache control | content".
// site BUCKET KEY [TEXT] deletes an object or puts one, as someone else would.
func site(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	client := accountOf(ts).s3()
	switch len(args) {
	case 2:
		_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &args[0], Key: &args[1]})
		ts.Check(err)
		return
	case 3:
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: &args[0], Key: &args[1], Body: strings.NewReader(args[2])})
		ts.Check(err)
		return
	}
	out := ts.Stdout()
	listing, err := client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &args[0]})
	ts.Check(err)
	for _, listed := range listing.Contents {
		o, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &args[0], Key: listed.Key})
		ts.Check(err)
		content, err := io.ReadAll(o.Body)
		ts.Check(err)
		text := strings.TrimSpace(string(content))
		fmt.Fprintf(out, "%s | %s | %s | %s\n", *listed.Key, *o.ContentType, aws.ToString(o.CacheControl), text)
	}
}

// denytarget TARGET refuses the writes to one target, until "deny".
func denyTarget(ts *testscript.TestScript, _ bool, args []string) {
	accountOf(ts).Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Write && call.Target == args[0] {
			return sandbox.Deny
		}
		return sandbox.None
	})
}
