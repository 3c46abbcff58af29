package cache

import (
	"strings"

	"skiff/internal/build/paths"
)

// IsToolState reports whether a name is that of a tool's own folder, which is
// never an input and never ships.
func IsToolState(name string) bool { return name == ".skiff" || name == ".aws-sam" || name == ".git" }

// IsEditorFile reports whether a name is that of an editor's swap or backup file.
func IsEditorFile(name string) bool {
	vim := paths.HasSuffix(name, "~", ".swp", ".swo", ".swn", ".swx")
	autosave := strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#")
	emacs := autosave || strings.HasPrefix(name, ".#")
	desktop := name == ".DS_Store" || strings.HasPrefix(name, ".goutputstream-")
	return vim || emacs || desktop || paths.HasSuffix(name, ".kate-swp", ".crswap", "___jb_tmp___", "___jb_old___")
}
