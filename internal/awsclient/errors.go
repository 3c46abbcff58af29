package awsclient

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
)

// An explained error is AWS's own words and the next step, without the SDK's request details.
type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }

func explain(action string, err error) error {
	if fromCredentials(err) {
		return newCredentialsError(err)
	}
	reply, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	text := fmt.Sprintf("%s: %s", reply.ErrorCode(), strings.TrimSuffix(withoutEcho(reply.ErrorMessage()), "."))
	switch {
	case Denied(err):
		text += "; allow " + action + " for these credentials"
	case expired(err):
		text += `; renew the credentials, for example with "aws sso login"`
	}
	return explained{text, err}
}

// withoutEcho cuts off the part of a message that repeats secrets.
func withoutEcho(message string) string {
	for _, marker := range []string{
		"String measured",                // Lambda: a function's whole environment
		"The Canonical String",           // a refused signature: the session token
		"parse failed of process output", // the SDK: all that a credential_process printed
	} {
		if before, _, found := strings.Cut(message, marker); found {
			message = before + marker + " (not shown)"
		}
	}
	return message
}

// code returns the error code in AWS's reply, or "".
func code(err error) string {
	if _, ok := errors.AsType[credentialsError](err); ok {
		return ""
	}
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply.ErrorCode()
	}
	return ""
}

// Is reports whether AWS replied with one of the error codes.
func Is(err error, codes ...string) bool { return slices.Contains(codes, code(err)) }

// Denied reports whether IAM refused a call.
func Denied(err error) bool { return Is(err, "AccessDenied", "AccessDeniedException", "Forbidden") }

// Invalid reports whether AWS refused a call for what it asked.
func Invalid(err error) bool {
	return Is(err, "ValidationException", "ValidationError", "InvalidParameterValueException", "BadRequestException")
}

func expired(err error) bool {
	return Is(err,
		"ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException", "InvalidAccessKeyId")
}

// Unreachable reports whether a call failed for want of a network or of
// credentials, so that any other would fail too.
func Unreachable(err error) bool {
	_, isCall := errors.AsType[*smithy.OperationError](err)
	unanswered := isCall && code(err) == ""
	_, noCredentials := errors.AsType[credentialsError](err)
	return unanswered || noCredentials || expired(err) || sessionEnded(err)
}
