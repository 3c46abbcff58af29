package main_test

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"skiff/internal/sandbox"
)

// BenchmarkApp times a sync of independent stacks with nothing changed.
func BenchmarkApp(b *testing.B) {
	tool := buildSkiff(b)
	for _, stacks := range []int{1, 10} {
		b.Run(fmt.Sprint(stacks), func(b *testing.B) {
			cloud, err := sandbox.Open("")
			if err != nil {
				b.Fatal(err)
			}
			defer cloud.Close()
			s := &benchmark{tool: tool, cloud: cloud, files: independentStacks(stacks), edited: "s0/f0/app.py"}
			s.checkOut(b)
			sync := func() *exec.Cmd {
				cmd := s.command(b.Context(), "--app", "skiff.yaml")
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				return cmd
			}
			sync()
			cloud.Intercept(func(sandbox.Call) sandbox.Fault {
				<-time.After(latency)
				return sandbox.None
			})
			calls := len(cloud.Calls())
			var cpu time.Duration
			for b.Loop() {
				ended := sync().ProcessState
				cpu += ended.UserTime() + ended.SystemTime()
			}
			b.ReportMetric(float64(len(cloud.Calls())-calls)/float64(b.N), "calls/op")
			b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}

// independentStacks returns an app of stacks like the small workload.
func independentStacks(stacks int) map[string]string {
	files := map[string]string{"skiff.yaml": "stacks:\n"}
	for i := range stacks {
		files["skiff.yaml"] += fmt.Sprintf("  s%d: {template: s%[1]d/template.yaml}\n", i)
		addStack(files, fmt.Sprintf("s%d/", i), 3, 5)
	}
	return files
}
