package main_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"skiff/internal/archive"
)

// BenchmarkSaveToReply times a watch on the sandbox, from a save until it has printed the new code's reply.
func BenchmarkSaveToReply(b *testing.B) {
	skiff := buildSkiff(b)
	for _, f := range []struct{ runtime, file, source string }{
		{"python3.13", "app.py", "def handler(event, context): return %q"},
		{"nodejs22.x", "app.js", "exports.handler = async () => %q"},
	} {
		b.Run(f.runtime, func(b *testing.B) {
			dir := b.TempDir()
			save := func(name, text string) {
				if err := archive.WriteFile(filepath.Join(dir, name), []byte(text)); err != nil {
					b.Fatal(err)
				}
			}
			save("template.yaml", samHeader+function("Fn", "fn", f.runtime))
			save("fn/"+f.file, fmt.Sprintf(f.source, "first"))
			await := watchAndInvoke(b, skiff, dir)
			await("first")
			var times []time.Duration
			for b.Loop() {
				b.StopTimer()
				<-time.After(time.Second) // saves in quick succession are taken together
				reply := fmt.Sprint("edit ", len(times))
				b.StartTimer()
				saved := time.Now()
				save("fn/"+f.file, fmt.Sprintf(f.source, reply))
				await(reply)
				times = append(times, time.Since(saved))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds(), "median-s")
		})
	}
}

// watchAndInvoke starts a watch, and returns a function that waits until it prints a reply.
func watchAndInvoke(b *testing.B, skiff, dir string) (await func(reply string)) {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	b.Cleanup(cancel)
	watch := exec.CommandContext(ctx, skiff, "sync", "--sandbox", "--stack-name", stack, "--watch", "--invoke", "Fn")
	watch.Dir = dir
	watch.Cancel = func() error { return watch.Process.Signal(os.Interrupt) }
	watch.WaitDelay = 10 * time.Second
	stdout, err := watch.StdoutPipe()
	if err == nil {
		err = watch.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = watch.Wait() })
	lines := bufio.NewScanner(stdout)
	return func(reply string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), `"`+reply+`"`) {
				return
			}
		}
		b.Fatalf("the watch ended before it printed %q", reply)
	}
}
