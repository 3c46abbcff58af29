package lambda

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/async"
	"skiff/internal/flow"
	"skiff/internal/state"
)

const (
	// manyFunctions is as many as GetFunction serves at once. Each further 100 take a second.
	manyFunctions = 100
	// singleReads is how many GetFunction calls race a listing, which is slow if the account is large.
	singleReads = 4
	// functionsPerPage is how many of the stack's functions pay for one page of the account's.
	functionsPerPage = 10
)

// A listing is the account's functions, 50 to a call. It leaves out their
// status, so an entry counts only at a revision that was once seen settled.
type listing struct {
	slots chan struct{} // of the single reads

	mu    sync.Mutex
	found map[string]*types.FunctionConfiguration
	grown chan struct{} // closed after each page, and nil after the last
}

type listingKey struct{}

// Many reports whether so many functions are worth a listing.
func Many(functions int) bool { return functions > manyFunctions }

// ListAhead makes the round's listing for a number of functions, which must be Many.
func (c *Client) ListAhead(ctx context.Context, reads *flow.Reads, functions int) {
	l := c.list(ctx, reads, functions)
	for _, grown := l.find(""); grown != nil; _, grown = l.find("") {
		<-grown
	}
}

// ReadAhead makes the first read that the flows will need of some functions, by their names.
func (c *Client) ReadAhead(ctx context.Context, reads *flow.Reads, names []string) {
	if Many(len(names)) {
		c.ListAhead(ctx, reads, len(names))
		return
	}
	var reading sync.WaitGroup
	for _, name := range names {
		reading.Go(func() { _, _ = function{Client: c, reads: reads, name: name}.latest(ctx) }) // a flow reports it
	}
	reading.Wait()
}

func (c *Client) list(ctx context.Context, reads *flow.Reads, functions int) *listing {
	if !Many(functions) {
		return nil
	}
	l, _ := flow.Once(reads, listingKey{}, func() (*listing, error) {
		l := &listing{
			slots: make(chan struct{}, singleReads),
			found: map[string]*types.FunctionConfiguration{},
			grown: make(chan struct{}),
		}
		async.Go(ctx, func() { l.fill(ctx, c.api, functions/functionsPerPage) })
		return l, nil
	})
	return l
}

// fill ends at any error, since each function can still be read singly.
func (l *listing) fill(ctx context.Context, api *lambda.Client, maxPages int) {
	pages := lambda.NewListFunctionsPaginator(api, &lambda.ListFunctionsInput{MaxItems: aws.Int32(50)})
	for range maxPages {
		page, err := pages.NextPage(ctx)
		if err != nil {
			break
		}
		l.add(page.Functions, make(chan struct{}))
		if !pages.HasMorePages() {
			break
		}
	}
	l.add(nil, nil)
}

func (l *listing) add(functions []types.FunctionConfiguration, next chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, listed := range functions {
		l.found[aws.ToString(listed.FunctionName)] = &functions[i]
	}
	close(l.grown)
	l.grown = next
}

func (l *listing) find(name string) (_ *types.FunctionConfiguration, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.found[name], l.grown
}

// glance returns $LATEST from the listing or from a single read, whichever has its turn first.
func (f function) glance(ctx context.Context) (version, error) {
	var l *listing
	if f.settledRevision != "" {
		l = f.list(ctx, f.reads, countFunctions(f.reads, f.survey).onRecord)
	}
	for l != nil {
		listed, grown := l.find(f.name)
		if listed != nil && aws.ToString(listed.RevisionId) == f.settledRevision {
			return version{FunctionConfiguration: listed, listed: true}, nil
		}
		if listed != nil || grown == nil {
			break
		}
		select {
		case <-grown:
		case l.slots <- struct{}{}:
			defer func() { <-l.slots }()
			return f.get(ctx, "")
		}
	}
	return f.get(ctx, "")
}

// A census counts a survey's functions: all, and the selected ones with a revision on record.
type census struct{ all, onRecord int }

func countFunctions(reads *flow.Reads, survey *flow.Survey) census {
	counted, _ := flow.Once(reads, survey, func() (c census, _ error) {
		for _, r := range survey.Tree.Resources {
			if r.Type != functionType {
				continue
			}
			c.all++
			if survey.Selects(r) && survey.Tree.Record.Entry(r.Path).Settled != "" {
				c.onRecord++
			}
		}
		return c, nil
	})
	return counted
}

// Revision is the flow that notes, in a large stack, the revision at which each function was seen settled.
func (c *Client) Revision() flow.Flow {
	observe := func(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
		if !Many(countFunctions(reads, t.Survey).all) {
			return nil, nil
		}
		latest, err := c.function(reads, t).latest(ctx)
		if err != nil {
			return nil, nil // the other flows report it
		}
		return revision{latest}, nil
	}
	return flow.Flow{Claims: flow.Claims{Name: "Revision", Type: functionType}, Observe: observe}
}

type revision struct{ version }

// Revision implements flow.Live.
func (revision) Revision() string { return "" }

// Diff implements flow.Live. A listing does not show which image a function has.
func (r revision) Diff(t flow.Target) flow.Verdict {
	var settled string
	if r.settled() && r.PackageType != types.PackageTypeImage && len(t.Earlier) == 0 {
		settled = aws.ToString(r.RevisionId)
	}
	return flow.InSync().Remembering(func(e *state.Entry) { e.Settled = settled })
}
