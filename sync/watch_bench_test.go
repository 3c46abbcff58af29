//go:build linux

package sync_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"skiff/internal/archive"
	"skiff/sync"
	"skiff/telemetry"
)

// watchRounds watches until the benchmark ends, and returns the end of each round.
func (c *checkout) watchRounds(b *testing.B) <-chan telemetry.Event {
	rounds := make(chan telemetry.Event, 16)
	c.events = telemetry.NewStream(func(e telemetry.Event) {
		if e.Type == telemetry.RoundEnd {
			rounds <- e
		}
	})
	ended := make(chan error)
	go func() {
		ended <- sync.Watch(b.Context(), c.events, func(context.Context) (*sync.Executor, sync.WatchOptions, error) {
			return c.executor(c.options(false)), sync.WatchOptions{}, nil
		})
	}()
	b.Cleanup(func() { <-ended })
	return rounds
}

// BenchmarkWatchAllDay reports what a watch gains over b.N saves, and what it
// costs while idle.
func BenchmarkWatchAllDay(b *testing.B) {
	c := newCheckout(b, newCloud(b))
	if err := c.save(); err != nil {
		b.Fatal(err)
	}
	rounds := c.watchRounds(b)
	saves := 0
	save := func() {
		saves++
		if err := archive.WriteFile(filepath.Join(c.dir, "plain/app.py"), []byte(strconv.Itoa(saves))); err != nil {
			b.Fatal(err)
		}
		if end := <-rounds; end.Error != "" || len(end.Result.Synced) != 1 {
			b.Fatalf("%+v", end)
		}
	}
	<-rounds
	for range 20 {
		save()
	}
	before := measure(b, c)
	for b.Loop() {
		save()
	}
	after := measure(b, c)
	<-time.After(5 * time.Second)
	b.ReportMetric(float64(cpuTime(b)-after.cpu)/5e6, "idle-cpu-ms/s")
	b.ReportMetric(float64(after.heap-before.heap)/1000, "heap-kB-gained")
	b.ReportMetric(float64(after.goroutines-before.goroutines), "goroutines-gained")
	b.ReportMetric(float64(after.files-before.files), "files-gained")
}

type usage struct {
	heap, goroutines, files int
	cpu                     time.Duration
}

func measure(b *testing.B, c *checkout) usage {
	if err := c.cloud.Forget(); err != nil {
		b.Fatal(err)
	}
	runtime.GC()
	runtime.GC() // the first only empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		b.Fatal(err)
	}
	return usage{int(memory.HeapAlloc), runtime.NumGoroutine(), len(files), cpuTime(b)}
}

func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
