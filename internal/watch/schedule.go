package watch

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"
	"time"

	"skiff/internal/project"
)

const (
	// grace is how long a round waits for a build, so that builds started by
	// one save go out together. A slower one is left for a later round.
	grace      = 300 * time.Millisecond
	firstGrace = 10 * time.Second
	// A failure is tried again after a delay that doubles each time.
	retryDelay, longestRetryDelay     = time.Second, 30 * time.Second
	lastingDelay, longestLastingDelay = 30 * time.Second, 15 * time.Minute
)

// Work is what one load of a project gives the scheduler to do.
type Work struct {
	Inputs []string // a change to one loads the project again
	Shared []string // and a change to one of these builds everything again too
	Jobs   []Job
	// Round makes outputs live. One that is outdated has its Err set. With
	// again, something has failed since the last round, or in it.
	Round func(ctx context.Context, outputs project.Outputs, again bool) error
}

// A Job builds one source.
type Job struct {
	Key     string
	Setup   string // a change builds it again
	Exclude []*regexp.Regexp
	Build   func(context.Context) project.Output
}

// Lasting marks the error of a round that is slow to try again, and will
// most likely fail again until the user edits something.
type Lasting struct{ Err error }

func (l Lasting) Error() string { return l.Err.Error() }

// A source of changes is Files, or a test's stand-in.
type changeSource interface {
	Set(inputs []string) error
	Changes() <-chan Change
}

// Run builds what changes and runs rounds, one at a time, until ctx ends and
// the round in flight has finished. A failed load or build goes to report.
func Run(ctx context.Context, files changeSource, load func(ctx context.Context, retry bool) (Work, error), report func(error)) {
	s := &scheduler{files: files, load: load, report: report, jobs: map[string]*job{}, built: make(chan built), grace: firstGrace}
	defer s.running.Wait()
	s.reload(ctx, false)
	for {
		wake := s.advance(ctx)
		select {
		case <-ctx.Done():
			return
		case change := <-files.Changes():
			s.onChange(ctx, change)
		case b := <-s.built:
			s.onBuilt(ctx, b)
		case err := <-s.round:
			s.round, s.roundErr = nil, err
			s.scheduleRetry()
		case <-s.retry:
			s.onRetry(ctx)
		case <-wake:
		}
	}
}

// A scheduler's state belongs to the goroutine of Run.
type scheduler struct {
	files   changeSource
	load    func(context.Context, bool) (Work, error)
	report  func(error)
	running sync.WaitGroup

	work    Work
	loadErr error
	jobs    map[string]*job
	built   chan built

	rewatch    bool // the set of inputs has changed
	due, again bool
	grace      time.Duration
	round      chan error // nil unless one is in flight
	roundErr   error
	retry      <-chan time.Time
	retries    int
}

type job struct {
	Job
	output  project.Output
	began   time.Time // zero unless it is building
	touched bool      // while it was building
}

type built struct {
	job    *job
	output project.Output
}

var errBuilding = errors.New("its build is running")

// advance starts a round if one is due, or returns when to look again.
func (s *scheduler) advance(ctx context.Context) <-chan time.Time {
	defer s.watchInputs()
	if !s.due || s.round != nil || s.loadErr != nil {
		return nil
	}
	outputs := project.Outputs{}
	for key, j := range s.jobs {
		out := j.output
		if !j.began.IsZero() {
			if wait := s.grace - time.Since(j.began); wait > 0 {
				return time.After(wait)
			}
			out.Err = errBuilding
		}
		outputs[key] = out
	}
	done, round, again := make(chan error, 1), s.work.Round, s.again
	s.round, s.due, s.again, s.grace = done, false, false, grace
	s.running.Go(func() { done <- round(context.WithoutCancel(ctx), outputs, again) })
	return nil
}

func (s *scheduler) watchInputs() {
	if !s.rewatch {
		return
	}
	s.rewatch = false
	inputs := slices.Concat(s.work.Inputs, s.work.Shared)
	for _, j := range s.jobs {
		inputs = append(inputs, j.output.Inputs...)
	}
	if err := s.files.Set(inputs); err != nil {
		s.report(err)
	}
}

func (s *scheduler) reload(ctx context.Context, retry bool) {
	work, err := s.load(ctx, retry)
	s.reportNew(ctx, s.loadErr, err)
	s.loadErr, s.rewatch = err, true
	if err != nil { // the old jobs go on, so that they are ready when it is mended
		s.work.Inputs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.work.Inputs, work.Inputs))))
		s.scheduleRetry()
		return
	}
	old := s.jobs
	s.work, s.jobs, s.due = work, map[string]*job{}, true
	for _, spec := range work.Jobs {
		j, known := old[spec.Key]
		if !known {
			j = &job{}
		}
		fresh := !known || j.Setup != spec.Setup
		if j.Job, s.jobs[spec.Key] = spec, j; fresh {
			s.build(ctx, j)
		}
	}
}

// reportNew reports an error unless it is the last one again, and has the
// next round say so when one has gone.
func (s *scheduler) reportNew(ctx context.Context, before, now error) {
	if now != nil && ctx.Err() == nil && (before == nil || before.Error() != now.Error()) {
		s.report(now)
	}
	s.again = s.again || before != nil && now == nil
}

func (s *scheduler) onChange(ctx context.Context, change Change) {
	everything := change.Touches(s.work.Shared)
	for _, j := range s.jobs {
		relevant := change
		if len(j.Exclude) > 0 {
			relevant.Paths = slices.DeleteFunc(slices.Clone(change.Paths), func(path string) bool {
				return slices.ContainsFunc(j.Exclude, func(pattern *regexp.Regexp) bool { return pattern.MatchString(path) })
			})
		}
		if everything || relevant.Touches(j.output.Inputs) {
			s.build(ctx, j)
		}
	}
	if everything || change.Touches(s.work.Inputs) {
		s.reload(ctx, false)
	}
}

func (s *scheduler) build(ctx context.Context, j *job) {
	if j.touched = !j.began.IsZero(); j.touched {
		return
	}
	j.began = time.Now()
	build := j.Build
	s.running.Go(func() {
		select {
		case s.built <- built{j, build(ctx)}:
		case <-ctx.Done():
		}
	})
}

func (s *scheduler) onBuilt(ctx context.Context, b built) {
	j, out := b.job, b.output
	if j.began = (time.Time{}); s.jobs[j.Key] != j {
		return
	}
	s.rewatch = s.rewatch || !slices.Equal(j.output.Inputs, out.Inputs)
	if out.Err != nil && j.touched { // it may have read half a save
		j.output.Inputs = out.Inputs
	} else if s.reportNew(ctx, j.output.Err, out.Err); out.Err != nil {
		j.output.Inputs, j.output.Err = out.Inputs, out.Err
		s.scheduleRetry()
	} else {
		j.output, s.due = out, true
	}
	if j.touched {
		s.build(ctx, j)
	}
}

func (s *scheduler) failedJobs() (failed []*job) {
	for _, j := range s.jobs {
		if j.output.Err != nil {
			failed = append(failed, j)
		}
	}
	return failed
}

func (s *scheduler) passing() bool {
	return s.loadErr != nil || s.roundErr != nil && !errors.As(s.roundErr, new(Lasting))
}

// scheduleRetry sets the timer for what has failed, since its cause may go
// away with no file changing.
func (s *scheduler) scheduleRetry() {
	switch doubling := min(s.retries, 10); {
	case s.passing():
		s.retry = time.After(min(retryDelay<<doubling, longestRetryDelay))
	case s.roundErr != nil || len(s.failedJobs()) > 0:
		s.retry = time.After(min(lastingDelay<<doubling, longestLastingDelay))
	default:
		s.retry, s.retries = nil, 0
	}
}

func (s *scheduler) onRetry(ctx context.Context) {
	s.retry = nil
	s.retries++
	for _, j := range s.failedJobs() {
		s.build(ctx, j)
	}
	if s.loadErr != nil || s.roundErr != nil {
		s.again = s.again || s.roundErr != nil
		s.reload(ctx, true)
	}
}
