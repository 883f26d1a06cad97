// Package buildinfo identifies this build. The Makefile sets the values.
package buildinfo

var (
	version = "devel"
	commit  = ""
)

// String is what --version prints after the program's name.
func String() string {
	if commit == "" {
		return version + " (commit unknown)"
	}
	return version + " (commit " + commit + ")"
}

// Identifies reports whether equal Strings mean equal source.
func Identifies() bool { return commit != "" }
