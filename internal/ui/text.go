package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// colorCodes matches the sequences with which tools colour their output.
var colorCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;:]*[mK]") })

// Clean makes untrusted text safe for a terminal. It drops colours and
// trailing newlines, spells out control characters, and indents every line
// after the first, so that the text cannot pass for a line of skiff's own.
func Clean(s string) string {
	return strings.Join(cleanLines(s), "\n  ")
}

// oneLine is Clean for a place that has room for one line only.
func oneLine(s string) string {
	return strings.ReplaceAll(strings.Join(cleanLines(s), " "), "\t", " ")
}

// Block is Clean for text that stands alone, and so needs no indent. It ends with a newline.
func Block(s string) string {
	return strings.Join(cleanLines(s), "\n") + "\n"
}

func withoutColors(s string) string {
	if !strings.Contains(s, "\x1b") {
		return s
	}
	return colorCodes().ReplaceAllString(s, "")
}

func cleanLines(s string) []string {
	s = withoutColors(s)
	var b strings.Builder
	for _, r := range strings.TrimRight(strings.ReplaceAll(s, "\r\n", "\n"), "\r\n") {
		switch {
		case r == '\r':
			b.WriteByte('\n')
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return strings.Split(b.String(), "\n")
}

// labeled puts the resource, if there is one, in front of the text.
func labeled(resource, text string) string {
	if resource == "" {
		return text
	}
	return resource + ": " + text
}

// seconds shows about as many digits as a person waiting would notice.
func seconds(d time.Duration) string {
	switch {
	case d < 95*time.Millisecond:
		return fmt.Sprintf("%.2fs", d.Seconds())
	case d < 9950*time.Millisecond:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// A color is the parameter of an ANSI sequence that sets one.
type color string

const (
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

// A style says whether text is coloured.
type style struct{ colored bool }

// paint colours text that is already clean.
func (s style) paint(c color, text string) string {
	if !s.colored || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
