package template

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// CloudFormation reads YAML 1.1 and the YAML library reads 1.2, so the meaning
// of an unquoted scalar is decided here.
var (
	integer     = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)
	sexagesimal = regexp.MustCompile(`^[1-9][0-9]*(:[0-5]?[0-9])+$`)
	float       = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	// Nobody who writes an account id means an octal number.
	accountID = regexp.MustCompile(`^0[0-9]{11}$`)
)

// plainScalar returns the kind and the JSON spelling of an unquoted scalar.
func plainScalar(text string) (Kind, string) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null, ""
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return Bool, "true"
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return Bool, "false"
	}
	const longestNumber = 100
	if len(text) > longestNumber || !strings.Contains("+-.0123456789", text[:1]) || accountID.MatchString(text) {
		return String, text
	}
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case integer.MatchString(text):
		if value, ok := new(big.Int).SetString(digits, 0); ok {
			return Number, value.String()
		}
	case sexagesimal.MatchString(text):
		value := new(big.Int)
		for part := range strings.SplitSeq(text, ":") {
			place, _ := new(big.Int).SetString(part, 10)
			value.Add(value.Mul(value, big.NewInt(60)), place)
		}
		return Number, value.String()
	case float.MatchString(text):
		return decimal(digits)
	}
	return String, text
}

// decimal spells a number so that both JSON and YAML 1.1 read it, keeping the
// digits that were written where it can.
func decimal(text string) (Kind, string) {
	if json.Valid([]byte(text)) && float.MatchString(text) {
		return Number, text
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return String, text
	}
	mantissa, exponent, scientific := strings.Cut(strconv.FormatFloat(value, 'g', -1, 64), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if scientific {
		return Number, mantissa + "e" + exponent
	}
	return Number, mantissa
}
