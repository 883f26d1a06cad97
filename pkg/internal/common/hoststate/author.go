package hoststate

// Author is who had something done to a host, and why.
type Author struct {
	// User is the cluster's name for them. It is empty for a command on the host itself.
	User string `json:"user,omitempty"`
	// From is their account and machine.
	From   string `json:"from,omitempty"`
	Reason string `json:"reason,omitempty"`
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
