package ui

import (
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const (
	maxRows   = 8
	frameTime = 100 * time.Millisecond
)

// A progress draws the tasks in flight below the lines that are written to it.
// It ticks for as long as it exists, so there is none while nothing is running.
type progress struct {
	*mpb.Progress
	style
	bar   *mpb.Bar
	rows  int
	tasks atomic.Pointer[[]task] // read by the goroutine that draws
}

// startProgress draws on a terminal of the given height, as one bar of several rows.
func startProgress(w io.Writer, height int, s style) *progress {
	out := console{cupwriter.New(w, false), w}
	p := &progress{
		Progress: mpb.New(mpb.WithConsoleWriter(out), mpb.WithAutoRefresh(), mpb.WithRefreshRate(frameTime)),
		style:    s,
		rows:     max(1, min(maxRows, height/2)),
	}
	p.set(nil)
	var below []mpb.BarFiller
	for i := 1; i < p.rows; i++ {
		below = append(below, p.filler(i, "\n"))
	}
	// Add fails only if the terminal is gone, and then there is nothing to draw on.
	p.bar, _ = p.Add(0, p.filler(0, ""), mpb.BarFillerTrim(), mpb.BarBtmExtender(below...))
	return p
}

func (p *progress) set(tasks []task) {
	p.tasks.Store(new(slices.Clone(tasks)))
}

// stop writes the pending lines and erases the rest, without waiting for a tick.
func (p *progress) stop() {
	p.set(nil)
	if p.bar != nil {
		p.bar.Abort(true)
	}
	p.Wait()
}

func (p *progress) filler(i int, end string) mpb.BarFillerFunc {
	return func(w io.Writer, stat decor.Statistics) error {
		tasks := *p.tasks.Load()
		if i >= len(tasks) {
			return nil
		}
		text := fmt.Sprintf("  and %d more", len(tasks)-i)
		if i < p.rows-1 || i == len(tasks)-1 {
			text = tasks[i].row(time.Now())
		}
		// A row that wraps could not be erased.
		_, err := io.WriteString(w, p.paint(faint, runewidth.Truncate(text, stat.AvailableWidth-1, "…"))+end)
		return err
	}
}

func (t task) row(now time.Time) string {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	frame := spinner[now.UnixMilli()/frameTime.Milliseconds()%int64(len(spinner))]
	return fmt.Sprintf("%c %s (%s)", frame, t.text, now.Sub(t.since).Truncate(time.Second))
}

// A console starts each frame in the first column: the "^C" that a terminal
// echoes would otherwise shift it, and leave bits of the last one behind.
type console struct {
	*cupwriter.Writer
	out io.Writer
}

func (c console) Flush(lines int) error {
	if _, err := io.WriteString(c.out, "\r"); err != nil {
		return err
	}
	return c.Writer.Flush(lines)
}
