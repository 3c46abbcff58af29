//go:build !windows

package ui

import (
	"os"

	"golang.org/x/term"
)

// enableEscapes reports whether f is a terminal that obeys ANSI sequences.
func enableEscapes(f *os.File) bool {
	return term.IsTerminal(int(f.Fd()))
}
