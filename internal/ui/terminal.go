// Package ui is what a person sees: the terminal as a view of the telemetry
// stream, plans and tables. It trusts none of the text that it is given.
package ui

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"skiff/telemetry"
)

// Options say how much a Terminal shows. Debug wins over Quiet.
type Options struct {
	Quiet, Debug bool
	// Alerts, if set, gets the warnings and errors, in place of the Terminal's own writer.
	Alerts io.Writer
}

// A Terminal shows events as lines and, on a real terminal, the work in flight
// below them. It is safe for concurrent use.
type Terminal struct {
	out, alerts outlet

	mu       sync.Mutex
	screen   *os.File // out, if progress is to be drawn on it
	tasks    []task
	progress *progress // nil while there is nothing to draw
	pauses   int
	held     bytes.Buffer // the lines that came during a pause
	question string       // the last that was asked beside a watch
	isOpen   func() bool
	closed   bool
}

// New returns a Terminal that writes to w. Unless w is a terminal that can do
// better, it writes plain lines.
func New(w io.Writer, o Options) *Terminal {
	t := &Terminal{out: newOutlet(w, o), alerts: newOutlet(cmp.Or(o.Alerts, w), o)}
	if t.out.smart && t.out.level > quiet {
		t.screen = w.(*os.File)
	}
	return t
}

// Show is a telemetry.Sink.
func (t *Terminal) Show(e telemetry.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.show(e)
}

func (t *Terminal) show(e telemetry.Event) {
	if t.closed {
		return
	}
	e = inApp(e)
	t.tasks = track(t.tasks, e)
	t.redraw()
	if lines := t.out.lines(e); len(lines) > 0 {
		t.write(t.out.fit(lines))
	}
	t.alert(t.alerts.alerts(e))
	if e.Type == telemetry.Watching {
		t.remind()
	}
}

// Repeat shows a question again whenever a watch comes to rest, for as long as it is open.
func (t *Terminal) Repeat(question string, isOpen func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.question = Clean(question)
	t.isOpen = isOpen
}

// Remind shows the open question again, if there is one.
func (t *Terminal) Remind() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remind()
}

func (t *Terminal) remind() {
	if t.question != "" && t.isOpen() {
		t.alert([]string{t.alerts.paint(yellow, "Still open:") + " " + t.question})
	}
}

// ShowLeft lists the work that a failed run has left out, where its error will follow.
func (t *Terminal) ShowLeft(result telemetry.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.alert(t.alerts.leftOut(&result))
}

func (t *Terminal) alert(lines []string) {
	if len(lines) == 0 {
		return
	}
	_ = t.apart(func() error {
		_, err := io.WriteString(t.alerts.w, t.alerts.fit(lines))
		return err
	})
}

// Watch says that the events from now on are those of a watch, and whether they include its logs.
func (t *Terminal) Watch(withLogs bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.watch = &watch{withLogs: withLogs, outputs: map[string]map[string]string{}}
	t.alerts.watch = t.out.watch
}

// Print writes text as it is to another stream, which may share the screen.
func (t *Terminal) Print(w io.Writer, text string) error {
	return t.Apart(func() error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// Apart takes the progress off the screen for a write that does not go through the Terminal.
func (t *Terminal) Apart(write func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.apart(write)
}

func (t *Terminal) apart(write func() error) error {
	if t.closed {
		return nil
	}
	t.pauses++
	t.redraw()
	err := write()
	t.pauses--
	t.redraw()
	return err
}

// Running describes the deploys and code syncs in flight, such as "Fn: syncing".
func (t *Terminal) Running() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var running []string
	for _, task := range t.tasks {
		if task.writes {
			running = append(running, task.text)
		}
	}
	return running
}

// Pause clears the progress and holds back new lines until resume is called,
// so that a prompt has the screen to itself.
func (t *Terminal) Pause() (resume func()) {
	t.addPauses(1)
	return sync.OnceFunc(func() { t.addPauses(-1) })
}

func (t *Terminal) addPauses(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pauses += n
	t.redraw()
	t.release()
}

// Close clears the progress, and writes the lines that are pending and then the
// run's failure, unless that is nil. Whatever comes later is dropped.
func (t *Terminal) Close(failure error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen = nil
	t.pauses = 0
	t.redraw()
	t.release()
	if failure != nil {
		t.show(telemetry.Event{Type: telemetry.RoundEnd, Time: time.Now(), Error: failure.Error()})
	}
	t.closed = true
}

func (t *Terminal) release() {
	if t.pauses <= 0 && t.held.Len() > 0 {
		t.write(t.held.String())
		t.held.Reset()
	}
}

// redraw starts, updates or stops the progress.
func (t *Terminal) redraw() {
	wanted := t.screen != nil && t.pauses <= 0 && len(t.tasks) > 0
	switch {
	case wanted && t.progress == nil:
		if _, height, err := term.GetSize(int(t.screen.Fd())); err == nil && height > 1 {
			t.progress = startProgress(t.screen, height, t.out.style)
		}
	case !wanted && t.progress != nil:
		t.progress.stop()
		t.progress = nil
	}
	if t.progress != nil {
		t.progress.set(t.tasks)
	}
}

func (t *Terminal) write(text string) {
	w := t.out.w
	switch {
	case t.pauses > 0:
		w = &t.held
	case t.progress != nil:
		w = t.progress
	}
	_, _ = io.WriteString(w, text) // a sync goes on though nobody is reading
}
