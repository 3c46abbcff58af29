package deploy

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	mask = "****"
	// A secret shorter than shortSecret is masked only as a whole word, so that "e" leaves a message legible.
	shortSecret = 4
	// A piece shorter than shortPiece, such as a key of a JSON secret, is no secret by itself.
	shortPiece = 6
)

// A redactor masks NoEcho values, which a resource's error may quote.
type redactor struct {
	secrets *regexp.Regexp // nil if there are none
}

func newRedactor(secrets []string) redactor {
	var all []string
	for _, secret := range secrets {
		for _, part := range parts(secret) {
			all = append(all, spellings(part)...)
		}
	}
	if len(all) == 0 {
		return redactor{}
	}
	// Longest first, so that a part does not break up the whole.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var patterns []string
	for _, text := range slices.Compact(all) {
		patterns = append(patterns, pattern(text))
	}
	// Services fold the case of names.
	return redactor{regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))}
}

func (r redactor) redact(text string) string {
	if r.secrets == nil {
		return text
	}
	return r.secrets.ReplaceAllLiteralString(text, mask)
}

// parts returns a secret, its items as a list, and what else a template or a service may split it into.
func parts(secret string) []string {
	all := []string{secret}
	for item := range strings.SplitSeq(secret, ",") {
		all = append(all, strings.TrimSpace(item))
	}
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;:|/@="`, r) }
	for piece := range strings.FieldsFuncSeq(secret, isSeparator) {
		if len(piece) >= shortPiece {
			all = append(all, piece)
		}
	}
	return slices.DeleteFunc(all, func(part string) bool { return strings.TrimSpace(part) == "" })
}

// spellings returns the ways in which an error may write a text.
func spellings(text string) []string {
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inJSON, _ := json.Marshal(text) // a string cannot fail
	return []string{
		text,
		AsRead(text),
		unquoted(string(inJSON)),
		unquoted(strconv.Quote(text)),
		unquoted(strconv.QuoteToASCII(text)),
		url.QueryEscape(text),
		url.PathEscape(text),
		base64.StdEncoding.EncodeToString([]byte(text)),
	}
}

func pattern(text string) string {
	literal := regexp.QuoteMeta(string([]rune(text))) // a pattern must be valid UTF-8
	isWord := !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.In(r, unicode.Letter, unicode.Digit)
	})
	if isWord && len(text) < shortSecret {
		return `\b` + literal + `\b`
	}
	return literal
}

// A redactedError has secrets masked in its text, and still matches its cause.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
