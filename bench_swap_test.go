package main_test

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkSwap times a template edit that is swapped in place, on the small project.
func BenchmarkSwap(b *testing.B) {
	tool := buildSkiff(b)
	for _, c := range []struct{ name, property string }{
		{"variable", "Environment: {Variables: {LEVEL: 'v%d'}}"},
		{"statement", "Policies: [{Statement: [{Effect: Allow, Action: 's3:GetObject', Resource: 'arn:aws:s3:::b%d/*'}]}]"},
	} {
		files, _ := small(b)
		plain := files["template.yaml"]
		start := func(b *testing.B) (s *benchmark, edit func(*testing.B)) {
			version := func(n int) string {
				return strings.Replace(plain, "CodeUri: f0", "CodeUri: f0, "+fmt.Sprintf(c.property, n), 1)
			}
			files["template.yaml"] = version(0)
			s = newBenchmark(b, tool, func(*testing.B) (map[string]string, string) { return files, "f0/app.py" })
			return s, func(b *testing.B) {
				s.edits++
				s.write(b, "template.yaml", version(s.edits))
			}
		}
		b.Run(c.name+"/hotswap", func(b *testing.B) {
			s, edit := start(b)
			for b.Loop() {
				edit(b)
				s.sync(b, "--hotswap")
			}
		})
		b.Run(c.name+"/watch_save", func(b *testing.B) {
			s, edit := start(b)
			s.watchSaves(b, edit)
		})
	}
}
