package hoststate

import "strings"

// Action is what a transaction does to a package.
type Action string

// The actions.
const (
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Downgrade Action = "downgrade"
	Erase     Action = "erase"
)

// Change is one line of a transaction. From and To are [epoch:]version-release.
type Change struct {
	Action Action `json:"action"`
	Name   string `json:"name"`
	Arch   string `json:"arch"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Repo   string `json:"repo,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
	// Dependency marks a new package that only comes because another needs it.
	Dependency bool `json:"dependency,omitempty"`
	// ReplacedBy names the package that obsoletes an erased one.
	ReplacedBy string `json:"replacedBy,omitempty"`
}

// String is the change in a sentence.
func (c Change) String() string {
	return string(c.Action) + " " + c.Name + "." + c.Arch + " " + c.Versions()
}

// Versions has both, or the one that there is.
func (c Change) Versions() string {
	return strings.TrimSuffix(strings.TrimPrefix(c.From+" -> "+c.To, " -> "), " -> ")
}
