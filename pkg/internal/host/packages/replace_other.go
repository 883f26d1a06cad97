//go:build !linux

package packages

import "errors"

func withFileReplaced(string, string, func() error) error { return errors.ErrUnsupported }
