package release

import "slices"

const (
	psiOn, psiOff = "psi=1", "psi=0"
	// The operator turned PSI off during 4.16, which therefore has either.
	psiChangedIn Minor = 16
)

// With these the operator chooses cgroup v1 or v2 for every pool, from 4.12.
var cgroupArguments = []string{
	"systemd.unified_cgroup_hierarchy=0", "systemd.legacy_systemd_cgroup_controller=1",
	"systemd.unified_cgroup_hierarchy=1", `cgroup_no_v1="all"`,
}

// SetByAnyOperator reports whether the Machine Config Operator of some release sets a kernel argument.
func SetByAnyOperator(argument string) bool {
	return argument == psiOn || argument == psiOff || slices.Contains(cgroupArguments, argument)
}

// OperatorArguments lists the kernel arguments that the release's operator may have put among those of a config.
// Zero is an unknown release.
func (m Minor) OperatorArguments(among []string) []string {
	switch {
	case m != 0 && m < 12:
		return nil
	case m > psiChangedIn, (m == 0 || m == psiChangedIn) && slices.Contains(among, psiOff):
		return append(slices.Clone(cgroupArguments), psiOff)
	}
	return append(slices.Clone(cgroupArguments), psiOn)
}
