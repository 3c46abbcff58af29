package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"skiff/internal/config"
)

// An option defines one setting for the command line, samconfig, --save-params,
// help, completion and the reference alike.
type option struct {
	name    string // the long flag
	aliases []string
	value   value
	usage   string
	initial string // the default, as it would be typed
	env     string // a variable that stands for the flag
	// once marks a choice for one run, which samconfig neither gives nor keeps.
	once bool
}

// A group is a heading of help, and its options.
type group struct {
	title   string
	options []option
}

// key returns the option's name in samconfig.
func (o option) key() string { return strings.ReplaceAll(o.name, "-", "_") }

// flags returns every way to write the option on the command line.
func (o option) flags() []string {
	flags := []string{"--" + o.name}
	for _, alias := range o.aliases {
		flags = append(flags, dashed(alias))
	}
	if o.value.shape == toggle {
		flags = append(flags, "--no-"+o.name)
	}
	return flags
}

// dashed returns a flag as it is written. SAM has short ones of two letters.
func dashed(name string) string {
	if len(name) <= 2 {
		return "-" + name
	}
	return "--" + name
}

// allOptions returns the command's options, bound to the fields of s.
func (c command) allOptions(s *settings) (all []option) {
	for _, g := range c.options(s) {
		all = append(all, g.options...)
	}
	return all
}

// A shape is how a flag takes its value.
type shape int

const (
	bare     shape = iota // --x
	toggle                // --x or --no-x
	single                // --x a
	repeated              // --x a --x b
	words                 // --x a b
)

// A value says how an option is written, and stores it.
type value struct {
	shape       shape
	placeholder string
	set         func(config.Value) error
}

// store returns a value that keeps what read makes of a setting.
func store[T any](field *T, shape shape, placeholder string, read func(config.Value) (T, error)) value {
	return value{shape, placeholder, func(v config.Value) (err error) {
		*field, err = read(v)
		return err
	}}
}

func on(field *bool) value    { return store(field, bare, "", config.Value.Bool) }
func onOff(field *bool) value { return store(field, toggle, "", config.Value.Bool) }

// onOffNot is onOff for a field that means the opposite.
func onOffNot(field *bool) value {
	return store(field, toggle, "", func(v config.Value) (bool, error) {
		on, err := v.Bool()
		return !on, err
	})
}

// ignored is a switch of SAM's that has nothing to switch in skiff.
func ignored(shape shape) value { return store(new(bool), shape, "", config.Value.Bool) }

func text(field *string, placeholder string) value {
	return store(field, single, placeholder, config.Value.Text)
}

func texts(field *[]string, placeholder string) value {
	return store(field, repeated, placeholder, config.Value.Strings)
}

// set is a list of distinct names, which one word may hold several of.
func set(field *[]string, placeholder string) value {
	return store(field, words, placeholder, func(v config.Value) ([]string, error) {
		all, err := v.Strings()
		names := []string{} // not nil, which would mean "keep the stack's"
		for name := range strings.FieldsSeq(strings.Join(all, " ")) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return names, err
	})
}

func choice(field *string, choices ...string) value {
	return store(field, single, strings.Join(choices, "|"), func(v config.Value) (string, error) {
		text, err := v.Text()
		text = strings.ToLower(text)
		if err != nil || !slices.Contains(choices, text) {
			return "", v.Errorf("want %s", strings.Join(choices, " or "))
		}
		return text, nil
	})
}

func number(field *int, least int) value {
	return store(field, single, "N", func(v config.Value) (int, error) {
		text, _ := v.Text()
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, v.Errorf("want a whole number, %d or more", least)
		}
		return n, nil
	})
}

func duration(field *time.Duration) value {
	return store(field, single, "DURATION", func(v config.Value) (time.Duration, error) {
		text, _ := v.Text()
		if _, err := strconv.Atoi(text); err == nil {
			text += "s"
		}
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return 0, v.Errorf("want a duration such as 90s, 10m or 48h")
		}
		return max(d, time.Nanosecond), nil // zero would ask for the default
	})
}

// byResource adds to a map of resource paths, where "" stands for all the others.
func byResource(field *map[string]string, shape shape, placeholder string) value {
	return value{shape, placeholder, func(v config.Value) error {
		lists, err := v.ByResource()
		for path, list := range lists {
			if *field == nil {
				*field = map[string]string{}
			}
			(*field)[path] = list[len(list)-1]
		}
		return err
	}}
}
