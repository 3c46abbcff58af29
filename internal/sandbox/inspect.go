package sandbox

import (
	"context"
	"errors"
	"time"

	"skiff/internal/sandbox/apigateway"
	"skiff/internal/sandbox/cloudformation"
	"skiff/internal/sandbox/emr"
	"skiff/internal/sandbox/lambda"
	"skiff/internal/sandbox/logs"
	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// The methods in this file let a test look at the cloud and arrange it. They
// make no Call, search every region, and leave their errors to Close.

func (c *Cloud) inspect(f func(*wire.Account) error) {
	err := c.store.use(context.Background(), f)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = errors.Join(c.failure, err)
}

// arrange is inspect for a change that cannot fail.
func (c *Cloud) arrange(change func(*wire.Account)) {
	c.inspect(func(a *wire.Account) error {
		a.Changed = true
		change(a)
		return nil
	})
}

// Age moves the times of every stack and S3 object into the past.
func (c *Cloud) Age(d time.Duration) {
	c.arrange(func(a *wire.Account) {
		s3.Age(a, d)
		cloudformation.Age(a, d)
	})
}

// SetStatus puts a stack in any status, where it stays until something changes
// it. A stack that does not exist is made, empty, in us-east-1.
func (c *Cloud) SetStatus(stack, status string) {
	c.arrange(func(a *wire.Account) { cloudformation.SetStatus(a, stack, status) })
}

// HoldStacks holds each later stack operation open. The stack shows its new
// template and a status of *_IN_PROGRESS, and other calls are served, but no
// resource or nested stack changes until ReleaseStacks.
func (c *Cloud) HoldStacks() {
	c.arrange(cloudformation.Hold)
}

// ReleaseStacks carries out the held operations before it returns, and holds no more.
func (c *Cloud) ReleaseStacks() {
	c.arrange(cloudformation.Release)
}

// FailNextStackUpdate makes a stack's next update, or the one that is held, fail
// after every resource was updated. The rollback writes the old template's values
// and code to each resource that the update touched. Published versions stay.
//
// To fail at a chosen point, or in a creation, give the template a resource of
// type Custom::Fail. It takes a Reason, and comes after what it DependsOn.
func (c *Cloud) FailNextStackUpdate(stack string) {
	c.inspect(func(a *wire.Account) error { return cloudformation.FailNextUpdate(a, stack) })
}

// SetDescribeLag sets how many descriptions of a stack, after each later update
// has begun, still show it as it was before.
func (c *Cloud) SetDescribeLag(reads int) {
	c.arrange(func(a *wire.Account) { cloudformation.SetDescribeLag(a, reads) })
}

// ListTypeAs makes stacks list the resources of one type under another, as an
// emulator does that leaves SAM's types unexpanded.
func (c *Cloud) ListTypeAs(actual, listed string) {
	c.arrange(func(a *wire.Account) { cloudformation.ListTypeAs(a, actual, listed) })
}

// FailNextUpdate makes a function's next direct update end as Failed.
func (c *Cloud) FailNextUpdate(function string) {
	c.inspect(func(a *wire.Account) error { return lambda.FailNextUpdate(a, function) })
}

// SetUnzippedLimit lowers the size that a function's code and layers, unzipped,
// must together stay under.
func (c *Cloud) SetUnzippedLimit(bytes uint64) {
	c.arrange(func(a *wire.Account) { lambda.SetUnzippedLimit(a, bytes) })
}

// SetListLag sets how many listings of job templates miss each later creation
// or deletion.
func (c *Cloud) SetListLag(listings int) {
	c.arrange(func(a *wire.Account) { emr.SetListLag(a, listings) })
}

// AddLog adds an event to a log group, which it makes if need be.
func (c *Cloud) AddLog(group, message string) {
	events := []logs.Event{{Time: time.Now(), Message: message}}
	c.arrange(func(a *wire.Account) { logs.Put(a, group, "sandbox", events) })
}

// Physical returns the physical id of a resource such as Fn or Child/Fn, or ""
// if there is none. A SAM layer is found without its hash.
func (c *Cloud) Physical(stack, path string) (id string) {
	c.inspect(func(a *wire.Account) error {
		id = cloudformation.PhysicalID(a, stack, path)
		return nil
	})
	return id
}

// Properties returns the properties that CloudFormation last gave the resource at
// a path, with SAM expanded and every intrinsic function resolved, or nil. They
// do not show what was changed past the stack.
func (c *Cloud) Properties(stack, path string) (properties *template.Node) {
	c.inspect(func(a *wire.Account) (err error) {
		properties, err = cloudformation.Properties(a, stack, path)
		return err
	})
	return properties
}

// FunctionFiles returns the files of a function and of each of its layers, by
// name. The qualifier is a version, an alias, or "" for what an unqualified invoke
// runs: $LATEST, or $LATEST.PUBLISHED on Managed Instances. An alias gives its main
// version, whatever its weights. What does not exist is nil.
func (c *Cloud) FunctionFiles(name, qualifier string) (code map[string]string, layers []map[string]string) {
	c.inspect(func(a *wire.Account) (err error) {
		code, layers, err = lambda.Files(a, name, qualifier)
		return err
	})
	return code, layers
}

// Served returns the body that a stage of a REST or HTTP API serves, or "".
func (c *Cloud) Served(apiID, stage string) (body string) {
	c.inspect(func(a *wire.Account) error {
		body = apigateway.Served(a, apiID, stage)
		return nil
	})
	return body
}
