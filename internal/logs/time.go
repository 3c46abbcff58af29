package logs

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// ParseTime reads a duration before now, such as 90 or 1h30m, or a time as SAM
// takes it: "5mins ago", "yesterday", "2026-01-31 10:10:10". As in SAM, a date is in UTC unless it has a zone.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.Join(strings.Fields(text), " ")
	if at, ok := parseDate(strings.ToUpper(text), now.UTC()); ok {
		return at, nil
	}
	switch text = strings.ToLower(text); text {
	case "now", "today":
		return now, nil
	case "yesterday":
		return now.Add(-day), nil
	case "tomorrow":
		return now.Add(day), nil
	}
	text, ahead := strings.CutPrefix(text, "in ")
	span, ok := parseSpan(strings.TrimSuffix(text, " ago"))
	switch {
	case !ok:
		return time.Time{}, errors.New(`want a time such as 10m, "2 hours ago", yesterday or "2026-01-31 10:10:10"`)
	case ahead:
		return now.Add(span), nil
	}
	return now.Add(-span), nil
}

// parseDate reads a date with or without a time of day, a time of today or yesterday, or a Unix time.
func parseDate(text string, now time.Time) (time.Time, bool) {
	switch number, err := strconv.ParseInt(text, 10, 64); {
	case err == nil && len(text) == 10:
		return time.Unix(number, 0), true
	case err == nil && len(text) == 13:
		return time.UnixMilli(number), true
	}
	clock, wasYesterday := strings.CutPrefix(strings.TrimPrefix(text, "TODAY "), "YESTERDAY ")
	if wasYesterday {
		now = now.Add(-day)
	}
	if regexp.MustCompile(`^\d\d?(:|[AP]M)`).MatchString(clock) {
		text = now.Format(time.DateOnly) + " " + clock
	}
	dates := []string{
		time.DateOnly, "2006/1/2", "1/2/2006", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006",
	}
	for _, date := range dates {
		if at, ok := parseAfter(date, strings.ReplaceAll(text, ", ", " ")); ok {
			return at, true
		}
	}
	return time.Time{}, false
}

// parseAfter reads a date in some layout, and any time and zone that follow it.
func parseAfter(date, text string) (time.Time, bool) {
	for _, clock := range []string{"", "T15:04", "T15:04:05", " 15:04", " 15:04:05", " 3:04PM", " 3:04 PM", " 3PM"} {
		for _, zone := range []string{"", " UTC", "Z07:00", " Z07:00", "Z0700", " Z0700"} {
			if at, err := time.Parse(date+clock+zone, text); err == nil {
				return at, true
			}
		}
	}
	return time.Time{}, false
}

// parseSpan adds up amounts such as "1 hour 30 mins". A bare number counts seconds.
func parseSpan(text string) (span time.Duration, ok bool) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, d >= 0
	}
	const longest = 100 * 365 * day // far from overflowing
	amount := regexp.MustCompile(`(\d+(?:\.\d+)?|\ban? ) ?([a-z]*)(?:,? and |,? )?`)
	for _, match := range amount.FindAllStringSubmatch(text, -1) {
		number, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			number = 1 // "an hour"
		}
		size := unit(match[2])
		unitless := match[2] == "" && match[0] != text
		if size == 0 || unitless {
			return 0, false
		}
		span = time.Duration(min(float64(span)+number*float64(size), float64(longest)))
	}
	return span, text != "" && amount.ReplaceAllString(text, "") == ""
}

func unit(name string) time.Duration {
	if len(name) > 2 {
		name = strings.TrimSuffix(name, "s")
	}
	switch name {
	case "", "s", "sec", "second":
		return time.Second
	case "m", "min", "minute":
		return time.Minute
	case "h", "hr", "hour":
		return time.Hour
	case "d", "day":
		return day
	case "w", "week":
		return 7 * day
	case "month":
		return 30 * day
	case "y", "year":
		return 365 * day
	}
	return 0
}
