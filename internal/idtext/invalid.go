package idtext

import "errors"

// ErrInvalid is types.ErrInvalid.
var ErrInvalid = errors.New("invalid id")

// Invalid returns an error with the same text as err, which is also an ErrInvalid.
func Invalid(err error) error { return invalidError{err} }

type invalidError struct{ error }

func (e invalidError) Unwrap() error      { return e.error }
func (invalidError) Is(target error) bool { return target == ErrInvalid }
