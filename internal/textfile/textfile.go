// Package textfile reads text as people really save it, and names the faults
// in it that a parser's message would leave them to guess.
package textfile

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text in UTF-8, or in what a byte order mark says.
func Decode(data []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what is invalid becomes U+FFFD
	return string(decoded)
}

// WithLineFeeds returns text with each line ended as on Unix.
func WithLineFeeds(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// NotUTF8 returns the number of the first line that is not UTF-8 text, or 0.
func NotUTF8(text string) int {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return number
		}
	}
	return 0
}

// Advice returns the next step for a syntax error that a parser put at a line, or "".
func Advice(text string, line int) string {
	lines := strings.Split(text, "\n")
	at := min(max(line, 1), len(lines))
	for _, near := range lines[max(at-2, 0):at] { // a parser may notice one line late
		switch {
		case strings.Contains(near, "\u00a0"):
			return "there is a no-break space, retype it as a plain one"
		case strings.ContainsAny(near, "“”‘’"):
			return "there are curly quotes, retype them as straight ones"
		case strings.HasPrefix(near, "```"):
			return "remove the Markdown fence"
		case strings.HasPrefix(near, "<<<<<<< "):
			return "resolve the merge conflict"
		}
	}
	return ""
}

// YAMLAdvice is Advice for the one language that minds tabs.
func YAMLAdvice(text string, line int) string {
	lines := strings.Split(text, "\n")
	at := min(max(line, 1), len(lines))
	for _, near := range lines[at-1 : min(line+1, len(lines))] { // a parser may blame the line before
		if strings.HasPrefix(strings.TrimLeft(near, " "), "\t") {
			return "indent with spaces, not tabs"
		}
	}
	return Advice(text, line)
}
