package cli

import (
	"io"
	"os"
	"strings"
	"sync"
	"testing"
)

const dataTemplate = `Resources:
  Fn:
    Type: AWS::Lambda::Function
    Properties: {Code: fn, Handler: app.handle, Runtime: python3.13, Role: "arn:aws:iam::123456789012:role/r"}
`

const (
	withTable = dataTemplate + "  Table: {Type: AWS::DynamoDB::Table}\n"
	dataSync  = "sync --sandbox --stack-name app"
	question  = "Deploy, and lose this data?"
)

func save(t *testing.T, name, text string) {
	t.Helper()
	if err := writeFile(name, []byte(text)); err != nil {
		t.Fatal(err)
	}
}

func TestQuestionAboutData(t *testing.T) {
	inProject(t, files{"template.yaml": withTable, "fn/app.py": "one"})
	skiff(t, exitOK, dataSync+" --yes")
	save(t, "template.yaml", dataTemplate)
	for _, c := range []struct {
		answers, flags string
		code           int
		asks           bool
	}{
		{"n\n", "", exitFailure, true},
		{"\n", "", exitFailure, true},
		{"what", "", exitFailure, true},
		{"y\n", " --yes --protect-data", exitFailure, false},
		{"y\n", "", exitOK, true},
	} {
		u := newUser(c.answers).skiff(t, c.code, dataSync+c.flags)
		asked := strings.Count(u.err.String(), question) == 1
		deployed := strings.Contains(u.out.String(), "Deploying")
		named := strings.Contains(u.err.String(), "Table: the deploy deletes")
		if asked != c.asks || deployed != (c.code == exitOK) || !named {
			t.Errorf("%+v:\n%s%s", c, &u.out, &u.err)
		}
	}
}

// A screen is output that a test can wait for.
type screen struct {
	mu      sync.Mutex
	text    string
	read    int
	written chan struct{}
}

func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text += string(data)
	select {
	case s.written <- struct{}{}:
	default:
	}
	return len(data), nil
}

// await returns what was written from the last text awaited to this one.
func (s *screen) await(t *testing.T, exited <-chan int, text string) string {
	t.Helper()
	for {
		s.mu.Lock()
		all := s.text
		s.mu.Unlock()
		if between, _, found := strings.Cut(all[s.read:], text); found {
			s.read += len(between) + len(text)
			return between
		}
		select {
		case <-s.written:
		case code := <-exited:
			t.Fatalf("exit %d before %q:\n%s", code, text, all)
		}
	}
}

func TestWatchGoesOnBesideTheQuestion(t *testing.T) {
	inProject(t, files{"template.yaml": withTable, "fn/app.py": "one"})
	keys, keyboard := io.Pipe()
	defer keyboard.Close()
	shown := &screen{written: make(chan struct{}, 1)}
	c := newConsole(keys, shown, shown)
	c.interactive = true
	exited := make(chan int, 1)
	go func() { exited <- c.main(t.Context(), strings.Fields("skiff "+dataSync+" --watch")) }()
	await := func(text string) {
		t.Helper()
		between := shown.await(t, exited, text)
		if strings.Contains(between, question) || strings.Contains(between, "Table DELETE") {
			t.Fatalf("a question or a deletion came before %q:\n%s", text, between)
		}
	}
	await("Watching for changes")

	// A save goes live while the question is open, and an undo withdraws that.
	save(t, "template.yaml", dataTemplate)
	await(question)
	save(t, "fn/app.py", "two")
	await("Fn: code updated")
	await("Still open: " + question)
	save(t, "template.yaml", withTable)
	await("Up to date")

	// A no holds for later saves.
	save(t, "template.yaml", dataTemplate)
	await(question)
	_, _ = io.WriteString(keyboard, "n\n")
	await("not deployed, so as to keep stored data")
	save(t, "fn/app.py", "three")
	await("Fn: code updated")
	await("not deployed, so as to keep stored data")

	// The same edit, made anew, is asked about again.
	save(t, "template.yaml", withTable)
	await("Up to date")
	save(t, "template.yaml", dataTemplate)
	await(question)
	_, _ = io.WriteString(keyboard, "y\n")
	await("Table DELETE")
	c.signals <- os.Interrupt
	wantEqual(t, exitOK, <-exited)
}
