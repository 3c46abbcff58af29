package main_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/awsclient"
)

// calls prints the calls since it last ran: "write s3:PutObject bucket/key 120".
func printCalls(ts *testscript.TestScript, _ bool, _ []string) {
	a := accountOf(ts)
	calls := a.Calls()
	out := ts.Stdout() // which empties it, even if there are no calls
	for _, call := range calls[a.callsShown:] {
		kind := "read"
		if call.Write {
			kind = "write"
		}
		role := ""
		if call.Role != "" {
			role = " as " + call.Role
		}
		fmt.Fprintf(out, "%s %s %s %d%s\n", kind, call.Action, call.Target, call.Bytes, role)
	}
	a.callsShown = len(calls)
}

// live PATH [QUALIFIER] prints a function's files, then its layers'.
func printLive(ts *testscript.TestScript, _ bool, args []string) {
	qualifier := strings.Join(args[1:], "")
	fmt.Fprint(ts.Stdout(), accountOf(ts).files(args[0], qualifier))
}

func (a *account) files(path, qualifier string) string {
	var out strings.Builder
	list := func(label string, files map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(&out, "%s %s: %.100q\n", label, name, strings.TrimSpace(files[name]))
		}
	}
	code, layers := a.FunctionFiles(a.physical(path), qualifier)
	list("code", code)
	for i, layer := range layers {
		list(fmt.Sprint("layer", i+1), layer)
	}
	return out.String()
}

// await PATH REGEXP waits until what live prints matches; await -file FILE REGEXP, until a file does.
func await(ts *testscript.TestScript, _ bool, args []string) {
	matches := func() (bool, error) {
		if args[0] == "-file" {
			text, _ := os.ReadFile(ts.MkAbs(args[1]))
			return regexp.Match(args[2], text)
		}
		return regexp.MatchString(args[1], accountOf(ts).files(args[0], ""))
	}
	ts.Check(awsclient.Poll(context.Background(), strings.Join(args, " "), 30*time.Second, matches))
}

// physical PATH VARIABLE puts a resource's physical id in a variable.
func setPhysicalID(ts *testscript.TestScript, _ bool, args []string) {
	id := accountOf(ts).physical(args[0])
	if id == "" {
		ts.Fatalf("the stack has no %s", args[0])
	}
	ts.Setenv(args[1], id)
}

// served PATH STAGE prints what an API's stage serves.
func printServed(ts *testscript.TestScript, _ bool, args []string) {
	a := accountOf(ts)
	fmt.Fprint(ts.Stdout(), a.Served(a.physical(args[0]), args[1]))
}

// object KEY [FILE] prints an object of the bucket, or puts a file there.
func object(ts *testscript.TestScript, neg bool, args []string) {
	ctx := context.Background()
	client := accountOf(ts).s3()
	if len(args) == 2 {
		body := strings.NewReader(ts.ReadFile(args[1]))
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucket), Key: &args[0], Body: body})
		ts.Check(err)
		return
	}
	reply, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: new(bucket), Key: &args[0]})
	if failed := err != nil; failed != neg {
		ts.Fatalf("reading %s: %v", args[0], err)
	}
	if err == nil {
		_, err = io.Copy(ts.Stdout(), reply.Body)
		ts.Check(err)
	}
}
