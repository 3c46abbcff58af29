package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
)

// The methods in this file let a test look at the cloud and arrange it. They
// make no Call, search every region, and leave their errors to Close.

func (c *Cloud) inspect(f func(*account) error) {
	err := c.store.use(context.Background(), f)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = errors.Join(c.failure, err)
}

func (c *Cloud) arrange(f func(*account) error) {
	c.inspect(func(a *account) error {
		a.changed = true
		return f(a)
	})
}

// find returns the first region for which has is true, or else the default one.
func (a *account) find(has func(*region) bool) *region {
	for _, name := range a.Regions.keys() {
		if r := a.region(name); has(r) {
			return r
		}
	}
	return a.region(defaultRegion)
}

func (a *account) findStack(name string) (r *region, s *stack) {
	r = a.find(func(r *region) bool {
		s, _ = r.stack(&name)
		return s != nil
	})
	return r, s
}

func (a *account) findFunction(name string) (r *region, f *function) {
	r = a.find(func(r *region) bool {
		f, _, _ = r.function(name)
		return f != nil
	})
	return r, f
}

// Age moves the times of every stack and S3 object into the past.
func (c *Cloud) Age(d time.Duration) {
	c.arrange(func(a *account) error {
		for _, b := range a.Buckets {
			for _, o := range b.Objects {
				o.Modified = o.Modified.Add(-d)
			}
		}
		for _, r := range a.Regions {
			for _, s := range r.Stacks {
				if s.Created = s.Created.Add(-d); !s.Updated.IsZero() {
					s.Updated = s.Updated.Add(-d)
				}
				for _, e := range s.Events {
					*e.Timestamp = e.Timestamp.Add(-d)
				}
			}
		}
		return nil
	})
}

// SetStatus puts a stack in any status, where it stays until something changes
// it. A stack that does not exist is made, empty, in us-east-1.
func (c *Cloud) SetStatus(stack, status string) {
	c.arrange(func(a *account) error {
		r, s := a.findStack(stack)
		if s == nil {
			s = r.newStack(stack)
			r.Stacks.put(s.ID, s)
		}
		s.Unseen = 0
		s.enter(status, "")
		return nil
	})
}

// FailNextUpdate makes a function's next direct update end as Failed.
func (c *Cloud) FailNextUpdate(function string) {
	c.arrange(func(a *account) error {
		_, f := a.findFunction(function)
		if f == nil {
			return fmt.Errorf("FailNextUpdate: there is no function %s", function)
		}
		f.FailNext = true
		return nil
	})
}

// SetListLag sets how many listings of job templates miss each later creation
// or deletion.
func (c *Cloud) SetListLag(listings int) {
	c.arrange(func(a *account) error {
		a.ListLag = listings
		return nil
	})
}

// AddLog adds an event to a log group, which it makes if need be.
func (c *Cloud) AddLog(group, message string) {
	c.arrange(func(a *account) error {
		now, id := time.Now().UnixMilli(), fmt.Sprintf("%020d%s", len(a.Logs[group]), randomID(10))
		event := logtypes.FilteredLogEvent{EventId: &id, LogStreamName: new("sandbox"), Message: &message, Timestamp: &now, IngestionTime: &now}
		a.Logs.put(group, append(a.Logs[group], event))
		return nil
	})
}

// Physical returns the physical id of a resource such as Fn or Child/Fn, or ""
// if there is none. A SAM layer is found without its hash.
func (c *Cloud) Physical(stack, path string) (physical string) {
	c.inspect(func(a *account) error {
		r, s := a.findStack(stack)
		for id := range strings.SplitSeq(path, "/") {
			resources := value(s).Resources
			res := resources[id]
			for hashed, other := range resources {
				if res == nil && other.Type == "AWS::Lambda::LayerVersion" && len(hashed) == len(id)+10 && strings.HasPrefix(hashed, id) {
					res = other
				}
			}
			physical = value(res).Physical
			s = r.Stacks[physical]
		}
		return nil
	})
	return physical
}

// FunctionFiles returns the files of a function and of each of its layers, by
// name. The qualifier is a version, an alias or "". What does not exist is nil.
func (c *Cloud) FunctionFiles(name, qualifier string) (code map[string]string, layers []map[string]string) {
	c.inspect(func(a *account) (err error) {
		r, f := a.findFunction(name)
		if f == nil {
			return nil
		}
		v, _ := f.version(qualifier)
		code, err = value(v).Code.files(a.blobs)
		for _, layer := range value(v).Config.Layers {
			files, failure := value(r.layerVersion(*layer.Arn)).Code.files(a.blobs)
			layers, err = append(layers, files), errors.Join(err, failure)
		}
		return err
	})
	return code, layers
}

// Served returns the body that a stage of a REST or HTTP API serves, or "".
func (c *Cloud) Served(apiID, stage string) (body string) {
	c.inspect(func(a *account) error {
		api := value(a.find(func(r *region) bool { return r.APIs[apiID] != nil }).APIs[apiID])
		body = api.Deployments[value(api.Stages[stage]).Deployment]
		return nil
	})
	return body
}

// Clone serves a copy of a cloud that is in memory, so that tests can share a set-up.
func (c *Cloud) Clone() (*Cloud, error) {
	twin, err := Open("")
	if err != nil {
		return nil, err
	}
	return twin, c.store.use(context.Background(), func(a *account) error {
		twin.store.blobs.memory = maps.Clone(a.blobs.memory)
		text, err := json.Marshal(a)
		return errors.Join(err, json.Unmarshal(text, twin.store.account))
	})
}

// Forget drops the calls so far and the content in memory that nothing uses, so
// that a benchmark can tell the cloud's growth from its client's.
func (c *Cloud) Forget() error {
	c.mu.Lock()
	c.calls = nil
	c.mu.Unlock()
	return c.store.use(context.Background(), func(a *account) error {
		kept := table[[]byte]{}
		for digest := range a.blobsInUse() {
			kept[digest.String()] = a.blobs.memory[digest.String()]
		}
		a.blobs.memory = kept
		return nil
	})
}
