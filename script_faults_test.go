package main_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/sandbox"
)

// deny [ACTION] refuses one action from now on, or none.
func deny(ts *testscript.TestScript, _ bool, args []string) {
	accountOf(ts).Intercept(func(call sandbox.Call) sandbox.Fault {
		if slices.Contains(args, call.Action) {
			return sandbox.Deny
		}
		return sandbox.None
	})
}

// crashafter ACTION refuses all that follows an action, but for the lease, until "deny".
func crashAfter(ts *testscript.TestScript, _ bool, args []string) {
	var crashed atomic.Bool
	accountOf(ts).Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Action == args[0] {
			crashed.Store(true)
		} else if crashed.Load() && !strings.Contains(call.Target, "lease") {
			return sandbox.Deny
		}
		return sandbox.None
	})
}

// failnext PATH makes a function's next update fail.
func failNextUpdate(ts *testscript.TestScript, _ bool, args []string) {
	a := accountOf(ts)
	a.FailNextUpdate(a.physical(args[0]))
}

// holdstacks keeps stack operations open, until "! holdstacks".
func holdStacks(ts *testscript.TestScript, neg bool, _ []string) {
	if neg {
		accountOf(ts).ReleaseStacks()
	} else {
		accountOf(ts).HoldStacks()
	}
}

// failstack makes the stack's next update fail at its very end.
func failNextStackUpdate(ts *testscript.TestScript, _ bool, _ []string) {
	accountOf(ts).FailNextStackUpdate(stack)
}

// stale READS says how many descriptions of a stack miss each later update.
func setDescribeLag(ts *testscript.TestScript, _ bool, args []string) {
	reads, err := strconv.Atoi(args[0])
	ts.Check(err)
	accountOf(ts).SetDescribeLag(reads)
}

// listas TYPE OTHER makes stacks list the resources of one type under another.
func listTypeAs(ts *testscript.TestScript, _ bool, args []string) {
	accountOf(ts).ListTypeAs(args[0], args[1])
}

// sizelimit MEGABYTES lowers Lambda's limit on a function's code and layers.
func setUnzippedLimit(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseUint(args[0], 10, 32)
	ts.Check(err)
	accountOf(ts).SetUnzippedLimit(size << 20)
}

// status STATUS puts the stack in a status.
func setStatus(ts *testscript.TestScript, _ bool, args []string) {
	accountOf(ts).SetStatus(stack, args[0])
}

// age DURATION lets time pass in the cloud.
func age(ts *testscript.TestScript, _ bool, args []string) {
	span, err := time.ParseDuration(args[0])
	ts.Check(err)
	accountOf(ts).Age(span)
}

// addlog PATH MESSAGE makes a function log a line.
func addLog(ts *testscript.TestScript, _ bool, args []string) {
	a := accountOf(ts)
	a.AddLog("/aws/lambda/"+a.physical(args[0]), args[1])
}

// loserecord deletes the stack's record.
func loseRecord(ts *testscript.TestScript, _ bool, _ []string) {
	key := "skiff/123456789012/us-east-1/" + stack + "/record.json"
	_, err := accountOf(ts).s3().DeleteObject(context.Background(), &s3.DeleteObjectInput{Bucket: new(bucket), Key: &key})
	ts.Check(err)
}
