// Package problem is an error that also says what to do next.
package problem

import (
	"errors"
	"fmt"

	"rhel-upgrade/pkg/internal/common/redact"
)

// Problem is a cause and its remedy, both free of passwords.
type Problem struct {
	Cause string `json:"cause"`
	Next  string `json:"next,omitempty"`
}

// New describes a cause.
func New(format string, args ...any) *Problem {
	return &Problem{Cause: redact.String(fmt.Sprintf(format, args...))}
}

// Then adds the remedy.
func (p *Problem) Then(format string, args ...any) *Problem {
	p.Next = redact.String(fmt.Sprintf(format, args...))
	return p
}

func (p *Problem) Error() string { return p.Cause }

// From describes any error, keeping the remedy of a Problem inside it.
func From(err error) *Problem {
	described := New("%v", err)
	if inner, ok := errors.AsType[*Problem](err); ok {
		described.Next = inner.Next
	}
	return described
}
