package folder

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/template"
)

// A file is what an object should be.
type file struct {
	archive.Entry
	key, contentType, cacheControl string
	sum                            string // of the content and the headers
}

// isContent is false for what may only keep an empty folder in git.
func isContent(entry archive.Entry) bool { return !strings.HasPrefix(path.Base(entry.Name), ".") }

func describe(entries []archive.Entry, prefix string, cacheControl *template.Node) []file {
	rules := parseRules(cacheControl)
	files := make([]file, len(entries))
	for i, entry := range entries {
		f := file{Entry: entry, key: prefix + entry.Name, contentType: contentType(entry.Name)}
		if i := slices.IndexFunc(rules, func(r rule) bool { return r.matcher.Match(entry.Name) }); i >= 0 {
			f.cacheControl = rules[i].value
		}
		f.sum = blob.Sum([]byte(entry.Digest.String() + f.contentType + "\n" + f.cacheControl)).Base64()[:22]
		files[i] = f
	}
	return files
}

// A rule is one entry of CacheControl.
type rule struct {
	pattern, value string
	matcher        *gitignore.Matcher
}

// parseRules puts the longest pattern first, since a template's maps have no order.
func parseRules(cacheControl *template.Node) []rule {
	var rules []rule
	for _, field := range cacheControl.Entries() {
		matcher := gitignore.New("")
		matcher.AddPatterns([]byte(field.Key), "")
		rules = append(rules, rule{field.Key, field.Value.Text, matcher})
	}
	slices.SortFunc(rules, func(a, b rule) int {
		return cmp.Or(len(b.pattern)-len(a.pattern), strings.Compare(a.pattern, b.pattern))
	})
	return rules
}

const waves = 3

// wave orders uploads, so that a file comes after what it may load: media, then styles and scripts, then pages.
func (f file) wave() int {
	kind, _, _ := strings.Cut(f.contentType, ";")
	switch kind {
	case "text/html", "application/xhtml+xml":
		return 2
	case "text/css", "text/javascript", "application/manifest+json":
		return 1
	}
	return 0
}

// contentType does not ask package mime, whose answers differ from one machine to the next.
func contentType(name string) string {
	const utf8 = "; charset=utf-8"
	switch extension := strings.TrimPrefix(strings.ToLower(path.Ext(name)), "."); extension {
	case "html", "htm":
		return "text/html" + utf8
	case "js", "mjs", "cjs":
		return "text/javascript" + utf8
	case "css", "csv", "vtt":
		return "text/" + extension + utf8
	case "txt":
		return "text/plain" + utf8
	case "md":
		return "text/markdown" + utf8
	case "ics":
		return "text/calendar" + utf8
	case "json", "map":
		return "application/json"
	case "webmanifest":
		return "application/manifest+json"
	case "yaml", "yml":
		return "application/yaml"
	case "xml", "pdf", "wasm", "zip":
		return "application/" + extension
	case "xhtml", "rss", "atom":
		return "application/" + extension + "+xml"
	case "gz":
		return "application/gzip"
	case "png", "apng", "gif", "webp", "avif", "bmp", "tiff", "jxl":
		return "image/" + extension
	case "jpg", "jpeg":
		return "image/jpeg"
	case "svg":
		return "image/svg+xml"
	case "ico":
		return "image/vnd.microsoft.icon"
	case "woff", "woff2", "ttf", "otf":
		return "font/" + extension
	case "mp4", "webm":
		return "video/" + extension
	case "mp3":
		return "audio/mpeg"
	case "ogg", "wav", "flac", "aac":
		return "audio/" + extension
	}
	return "application/octet-stream"
}
