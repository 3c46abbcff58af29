package localrun

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	maxLine     = 64 << 10  // a longer one is split
	maxBuffered = 256 << 10 // past this, the oldest lines that nobody took are dropped
	lineCost    = 32        // what a line counts for besides its text
)

// A Line is one line of a function's log, with its line end.
type Line struct {
	Time time.Time
	Text string
}

// An output collects what a process writes.
type output struct {
	writer *os.File
	paths  *strings.Replacer
	marker string
	marked chan struct{} // gets a value for each marker read, and is closed at the end

	mu      sync.Mutex
	lines   []Line
	size    int
	dropped int
}

func newOutput(paths *strings.Replacer) (*output, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{writer: writer, paths: paths, marker: randomHex(16), marked: make(chan struct{}, 1)}
	go o.read(reader)
	return o, nil
}

func (o *output) read(pipe *os.File) {
	defer close(o.marked)
	defer pipe.Close()
	reader := bufio.NewReaderSize(pipe, maxLine)
	for {
		line, _, err := reader.ReadLine()
		switch {
		case err != nil:
			return
		case string(line) == o.marker:
			select {
			case o.marked <- struct{}{}:
			default:
			}
		case len(line) > 0:
			o.add(o.paths.Replace(string(line)))
		}
	}
}

// catchUp waits until all that was written so far has been read. The reply to an
// invocation comes by another way, and may overtake the output before it.
func (o *output) catchUp() {
	_, _ = o.writer.WriteString("\n" + o.marker + "\n") // if it is closed, the pipe ends instead
	select {
	case <-o.marked:
	case <-time.After(time.Second): // a child that left the group holds the pipe
	}
}

func (o *output) add(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line := Line{Time: time.Now(), Text: text + "\n"}
	o.lines = append(o.lines, line)
	o.size += len(line.Text) + lineCost
	for o.size > maxBuffered {
		o.size -= len(o.lines[0].Text) + lineCost
		o.lines = o.lines[1:]
		o.dropped++
	}
}

// take returns the lines since it was last called.
func (o *output) take() []Line {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines := o.lines
	if o.dropped > 0 {
		note := Line{Time: lines[0].Time, Text: fmt.Sprintf("(the sandbox dropped %d lines)\n", o.dropped)}
		lines = append([]Line{note}, lines...)
	}
	o.lines = nil
	o.size = 0
	o.dropped = 0
	return lines
}

func (o *output) close() { _ = o.writer.Close() }
