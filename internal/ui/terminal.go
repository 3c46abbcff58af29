// Package ui is what a person sees: the terminal as a view of the telemetry
// stream, plans and tables. It trusts none of the text that it is given.
package ui

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"skiff/telemetry"
)

// Options say how much a Terminal shows. Debug wins over Quiet.
type Options struct{ Quiet, Debug, NoColor bool }

// A Terminal shows events as lines and, on a real terminal, the work in flight
// below them. It is safe for concurrent use.
type Terminal struct {
	w       io.Writer
	printer printer

	mu       sync.Mutex
	screen   *os.File // w, if progress is to be drawn on it
	tasks    []task
	progress *progress // nil while there is nothing to draw
	pauses   int
	held     bytes.Buffer // the lines that came during a pause
}

// New returns a Terminal that writes to w. Unless w is a terminal that can do
// better, it writes plain lines.
func New(w io.Writer, o Options) *Terminal {
	t := &Terminal{w: w, printer: printer{level: normal}}
	switch {
	case o.Debug:
		t.printer.level = debug
	case o.Quiet:
		t.printer.level = quiet
	}
	if f, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" && enableEscapes(f) {
		t.printer.colored = !o.NoColor && os.Getenv("NO_COLOR") == ""
		if t.printer.level > quiet {
			t.screen = f
		}
	}
	return t
}

// Show is a telemetry.Sink.
func (t *Terminal) Show(e telemetry.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tasks = track(t.tasks, e)
	t.redraw()
	if lines := t.printer.lines(e); len(lines) > 0 {
		t.write(strings.Join(lines, "\n") + "\n")
	}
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

// Close clears the progress and writes the lines that are pending. Events that
// still come are shown as lines only.
func (t *Terminal) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen, t.pauses = nil, 0
	t.redraw()
	t.release()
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
			t.progress = startProgress(t.screen, height, t.printer.style)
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
	w := t.w
	switch {
	case t.pauses > 0:
		w = &t.held
	case t.progress != nil:
		w = t.progress
	}
	_, _ = io.WriteString(w, text) // a sync goes on though nobody is reading
}
