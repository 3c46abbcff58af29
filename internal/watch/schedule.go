package watch

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"
	"time"
)

const (
	// grace is how long a round waits for a build, so that builds started by
	// one save go out together. A slower one is left for a later round.
	grace      = 300 * time.Millisecond
	firstGrace = 10 * time.Second
	// A failure is tried again after a delay that doubles each time.
	retryDelay            = time.Second
	longestRetryDelay     = 30 * time.Second
	slowRetryDelay        = 30 * time.Second
	longestSlowRetryDelay = 15 * time.Minute
)

// Work is what one load of a project gives the scheduler to do.
type Work[T any] struct {
	Inputs []string // a change to one loads the project again
	Shared []string // and a change to one of these builds everything again too
	Jobs   []Job[T]
	// Wake asks for a round although no file has changed.
	Wake <-chan struct{}
	// Reload asks for another load although no file has changed. It counts even if this one failed.
	Reload <-chan struct{}
	// Round makes outputs live. One that is outdated has its Err set. With
	// again, something has failed since the last round, or in it. Saved has the
	// paths that led to it.
	Round func(ctx context.Context, outputs map[string]Output[T], again bool, saved []string) error
}

// An Output is what a build made, and from which paths.
type Output[T any] struct {
	Value  T
	Inputs []string
	Err    error
}

// A Job builds one source.
type Job[T any] struct {
	Key     string
	Setup   string // a change builds it again
	Exclude []*regexp.Regexp
	Build   func(context.Context) Output[T]
}

func (j Job[T]) excludes(path string) bool {
	return slices.ContainsFunc(j.Exclude, func(pattern *regexp.Regexp) bool { return pattern.MatchString(path) })
}

// SlowRetry marks the error of a round that is slow to try again, and will
// most likely fail again until the user edits something.
type SlowRetry struct{ Err error }

func (l SlowRetry) Error() string { return l.Err.Error() }

// A source of changes is Files, or a test's stand-in.
type changeSource interface {
	Set(inputs []string) error
	Changes() <-chan Change
}

// A Loader loads the project. With retry, it does so because something has failed.
type Loader[T any] func(ctx context.Context, retry bool) (Work[T], error)

// A Reporter is told what happens outside rounds.
type Reporter interface {
	// Failed gets the error of a load or a build, and the paths that led to it.
	Failed(err error, saved []string)
	// Idle is called whenever the last round or failure covers every change so far.
	Idle()
}

// Run builds what changes and runs rounds, one at a time, until ctx ends and
// the round in flight has finished.
func Run[T any](ctx context.Context, files changeSource, load Loader[T], report Reporter) {
	s := &scheduler[T]{files: files, load: load, report: report, built: make(chan built[T]), grace: firstGrace}
	defer s.running.Wait()
	s.reload(ctx, false)
	for {
		wake := s.advance(ctx)
		if s.idle() {
			report.Idle()
		}
		select {
		case <-ctx.Done():
			return
		case change := <-files.Changes():
			s.onChange(ctx, change)
		case b := <-s.built:
			s.onBuilt(ctx, b)
		case err := <-s.round:
			s.round = nil
			s.roundErr = err
			s.scheduleRetry()
		case <-s.work.Wake:
			s.due = true
		case <-s.work.Reload:
			s.onReload(ctx)
		case <-s.retry:
			s.onRetry(ctx)
		case <-wake:
		}
	}
}

// A scheduler's state belongs to the goroutine of Run.
type scheduler[T any] struct {
	files   changeSource
	load    Loader[T]
	report  Reporter
	running sync.WaitGroup

	work    Work[T]
	loadErr error
	jobs    map[string]*job[T]
	built   chan built[T]

	rewatch    bool // the set of inputs has changed
	due, again bool
	saved      []string // of the inputs of the load, since the last round
	grace      time.Duration
	roundBegan time.Time
	round      chan error // nil unless one is in flight
	roundErr   error
	retry      <-chan time.Time
	retries    int
}

type job[T any] struct {
	Job[T]
	output  Output[T]
	began   time.Time // zero unless it is building
	touched bool      // while it was building
	saved   []string  // of its inputs, since a round last had its output
}

type built[T any] struct {
	job    *job[T]
	output Output[T]
}

var errBuilding = errors.New("its build is running")

// advance starts a round if one is due, or returns when to look again.
func (s *scheduler[T]) advance(ctx context.Context) <-chan time.Time {
	defer s.watchInputs()
	if !s.due || s.round != nil || s.loadErr != nil {
		return nil
	}
	outputs := map[string]Output[T]{}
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
	done := make(chan error, 1)
	round := s.work.Round
	again := s.again
	saved := s.takeSaved()
	s.round = done
	s.roundBegan = time.Now()
	s.due = false
	s.again = false
	s.grace = grace
	s.running.Go(func() { done <- round(context.WithoutCancel(ctx), outputs, again, saved) })
	return nil
}

// takeSaved returns and forgets the saves that a round now covers.
func (s *scheduler[T]) takeSaved() []string {
	saved := s.saved
	s.saved = nil
	for _, j := range s.jobs {
		if j.began.IsZero() {
			saved = append(saved, j.saved...)
			j.saved = nil
		}
	}
	return saved
}

// idle reports whether nothing is under way, but for builds that the last round left out.
func (s *scheduler[T]) idle() bool {
	pending := s.due
	for _, j := range s.jobs {
		pending = pending || !j.began.Before(s.roundBegan)
	}
	canRun := pending && s.loadErr == nil
	return s.round == nil && !canRun
}

func (s *scheduler[T]) watchInputs() {
	if !s.rewatch {
		return
	}
	s.rewatch = false
	inputs := slices.Concat(s.work.Inputs, s.work.Shared)
	for _, j := range s.jobs {
		inputs = append(inputs, j.output.Inputs...)
	}
	if err := s.files.Set(inputs); err != nil {
		s.report.Failed(err, nil)
	}
}

func (s *scheduler[T]) reload(ctx context.Context, retry bool) {
	work, err := s.load(ctx, retry)
	s.reportNew(ctx, s.loadErr, err, s.saved)
	s.loadErr = err
	s.work.Reload = work.Reload
	s.rewatch = true
	if err != nil { // the old jobs go on, so that they are ready when it is mended
		s.saved = nil
		s.work.Inputs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.work.Inputs, work.Inputs))))
		s.scheduleRetry()
		return
	}
	old := s.jobs
	s.work = work
	s.jobs = map[string]*job[T]{}
	s.due = true
	for _, spec := range work.Jobs {
		j, known := old[spec.Key]
		if !known {
			j = &job[T]{}
		}
		fresh := !known || j.Setup != spec.Setup
		j.Job = spec
		s.jobs[spec.Key] = j
		if fresh {
			s.build(ctx, j)
		}
	}
}

// reportNew reports an error unless it is the last one again, and has the
// next round say so when one has gone.
func (s *scheduler[T]) reportNew(ctx context.Context, before, now error, saved []string) {
	switch {
	case now == nil:
		s.again = s.again || before != nil
	case ctx.Err() != nil:
	case before == nil || before.Error() != now.Error():
		s.report.Failed(now, saved)
	}
}

func (s *scheduler[T]) onChange(ctx context.Context, change Change) {
	everything := change.Touches(s.work.Shared)
	for _, j := range s.jobs {
		relevant := change
		if len(j.Exclude) > 0 {
			relevant.Paths = slices.DeleteFunc(slices.Clone(change.Paths), j.excludes)
			relevant.Saved = slices.DeleteFunc(slices.Clone(change.Saved), j.excludes)
		}
		if everything || relevant.Touches(j.output.Inputs) {
			j.saved = append(j.saved, relevant.saves(slices.Concat(j.output.Inputs, s.work.Shared))...)
			s.build(ctx, j)
		}
	}
	if everything || change.Touches(s.work.Inputs) {
		s.saved = append(s.saved, change.saves(s.work.Inputs)...)
		s.reload(ctx, false)
	}
}

func (s *scheduler[T]) build(ctx context.Context, j *job[T]) {
	j.touched = !j.began.IsZero()
	if j.touched {
		return
	}
	j.began = time.Now()
	build := j.Build
	s.running.Go(func() {
		select {
		case s.built <- built[T]{j, build(ctx)}:
		case <-ctx.Done():
		}
	})
}

func (s *scheduler[T]) onBuilt(ctx context.Context, b built[T]) {
	j, out := b.job, b.output
	j.began = time.Time{}
	if s.jobs[j.Key] != j {
		return
	}
	s.rewatch = s.rewatch || !slices.Equal(j.output.Inputs, out.Inputs)
	j.output.Inputs = out.Inputs
	switch {
	case out.Err == nil:
		s.reportNew(ctx, j.output.Err, nil, nil)
		j.output = out
		s.due = true
	case !j.touched: // else it may have read half a save
		s.reportNew(ctx, j.output.Err, out.Err, j.saved)
		j.saved = nil
		j.output.Err = out.Err
		s.scheduleRetry()
	}
	if j.touched {
		s.build(ctx, j)
	}
}

func (s *scheduler[T]) failedJobs() (failed []*job[T]) {
	for _, j := range s.jobs {
		if j.output.Err != nil {
			failed = append(failed, j)
		}
	}
	return failed
}

// retriesSoon reports whether what has failed may well work a moment later.
func (s *scheduler[T]) retriesSoon() bool {
	roundMayPass := s.roundErr != nil && !errors.As(s.roundErr, new(SlowRetry))
	return s.loadErr != nil || roundMayPass
}

// scheduleRetry sets the timer for what has failed, since its cause may go
// away with no file changing.
func (s *scheduler[T]) scheduleRetry() {
	switch doubling := min(s.retries, 10); {
	case s.retriesSoon():
		s.retry = time.After(min(retryDelay<<doubling, longestRetryDelay))
	case s.roundErr != nil || len(s.failedJobs()) > 0:
		s.retry = time.After(min(slowRetryDelay<<doubling, longestSlowRetryDelay))
	default:
		s.retry = nil
		s.retries = 0
	}
}

// onReload is a save of the project, but it also tries again what has failed.
func (s *scheduler[T]) onReload(ctx context.Context) {
	failed := s.loadErr != nil || s.roundErr != nil
	s.again = s.again || failed
	s.loadErr = nil // so that it is reported if it comes again
	s.reload(ctx, failed)
}

func (s *scheduler[T]) onRetry(ctx context.Context) {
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
