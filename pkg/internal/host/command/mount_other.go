//go:build !linux

package command

import "errors"

// WithMount needs Linux.
func WithMount(string, string, func() error) error { return errors.ErrUnsupported }
