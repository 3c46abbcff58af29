package sync_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skiff/internal/archive"
	"skiff/internal/sandbox"
)

func TestALargeStackIsListed(t *testing.T) {
	const functions = 110
	cloud := newCloud(t)
	c := newCheckout(t, cloud)
	write := func(name, text string) {
		if err := archive.WriteFile(filepath.Join(c.dir, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	const function = "{Type: AWS::Serverless::Function, Properties: {CodeUri: %s, Role: 'arn:aws:iam::1:role/r'}}"
	text := "Transform: AWS::Serverless-2016-10-31\n" +
		"Globals: {Function: {Runtime: python3.13, Handler: app.handler}}\nResources:\n"
	text += fmt.Sprintf("  One: "+function+"\n", "one")
	for n := range functions - 1 {
		text += fmt.Sprintf("  F%d: "+function+"\n", n, "others")
	}
	write("template.yaml", text)
	write("one/app.py", "1")
	write("others/app.py", "1")
	sync := func() (synced []string, singleReads int, err error) {
		before := len(cloud.Calls())
		result, err := c.executor(c.options(true)).Sync(t.Context())
		for _, call := range cloud.Calls()[before:] {
			if call.Action == "lambda:GetFunction" {
				singleReads++
			}
		}
		return result.Synced, singleReads, err
	}
	expect := func(when string, want ...string) (singleReads int) {
		t.Helper()
		synced, singleReads, err := sync()
		if err != nil || !slices.Equal(synced, want) {
			t.Fatalf("%s: synced %q, want %q; error: %v", when, synced, want, err)
		}
		return singleReads
	}
	expect("at first")
	if reads := expect("with no change"); reads >= functions {
		t.Errorf("%d functions were read singly", reads)
	}

	write("one/app.py", "2")
	cloud.FailNextUpdate(*c.physical("One"))
	if _, _, err := sync(); err == nil {
		t.Fatal("a failed update passed")
	}
	expect("though the listing shows the new hash", "One")
	expect("once that is live")

	write("template.yaml", strings.Replace(text, "CodeUri: one", "CodeUri: one, ReservedConcurrentExecutions: 2", 1))
	expect("with what no listing shows", "One")
	expect("with that swapped")
	write("template.yaml", text)
	expect("with that undone", "One")

	cloud.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Action == "lambda:ListFunctions" {
			return sandbox.Deny
		}
		return sandbox.None
	})
	if reads := expect("without the right to list"); reads != functions {
		t.Errorf("%d functions were read singly", reads)
	}
}
