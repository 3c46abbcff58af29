// Package limit marks the errors that refuse input for its size. A value that
// cannot be computed is usually left to CloudFormation, but not after one of these.
package limit

import (
	"errors"
	"fmt"
)

type exceeded struct{ error }

// Errorf returns an error for input past a limit, which its text must name.
func Errorf(format string, args ...any) error {
	return exceeded{fmt.Errorf(format, args...)}
}

// Exceeded reports whether err comes from Errorf.
func Exceeded(err error) bool {
	return errors.As(err, new(exceeded))
}
