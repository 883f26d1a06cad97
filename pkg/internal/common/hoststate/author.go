package hoststate

import "time"

// Author is who had something done to a host, and why.
type Author struct {
	// User is the cluster's name for them. It is empty for a command on the host itself.
	User string `json:"user,omitempty"`
	// From is their account and machine.
	From   string `json:"from,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Change is the one that it was part of, or that a rollback undid.
	Change ChangeRef `json:"change,omitzero"`
	// Plan is the SHA-256 of the saved plan that was followed.
	Plan string `json:"plan,omitempty"`
	// Waived has the options with which they did without a check.
	Waived []string `json:"waived,omitempty"`
}

// String names the person.
func (a Author) String() string {
	if a.User == "" {
		return a.From
	}
	return a.User + ", from " + a.From
}

// ChangeRef names what one approval covers: a saved plan, a play, or else one command.
type ChangeRef struct {
	// ID is empty for all that was done before changes had one.
	ID     string `json:"id,omitempty"`
	Reason string `json:"reason,omitempty"`
	// At is when the command began, by the admin's clock. A host's own is never used, so it is zero for a command on the host.
	At time.Time `json:"at,omitzero"`
}
