package resolve

import (
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/packages"
)

// CheckEarlierTransaction finds what somebody else's interrupted dnf or yum left behind.
func (t *Transaction) CheckEarlierTransaction(move packages.Move) error {
	if journals, _ := filepath.Glob(t.host.Path("/var/lib/yum/transaction-all*[0-9]")); len(journals) > 0 {
		return problem.New("an earlier yum transaction did not finish").Then("run yum-complete-transaction on the host")
	}
	touched := move.Touched().Names()
	return t.CheckDuplicates(func(name string) bool {
		return release.BootCritical(name) || t.Needs.Lists(name) || slices.Contains(touched, name)
	})
}

// CheckDuplicates only names those that do not matter, as a vendor may mean two versions to stand side by side without telling dnf.
func (t *Transaction) CheckDuplicates(matters func(name string) bool) error {
	if t.session == nil {
		return nil // the plan is refused already
	}
	doubled := t.Installed.Where(func(p packages.Package) bool { return !t.traitsOf(p).SideBySide }).Doubled()
	if slices.ContainsFunc(doubled, matters) {
		return problem.New("an earlier transaction did not finish: two versions are installed of %s", strings.Join(doubled, ", ")).
			Then("run dnf remove --duplicates on the host")
	} else if len(doubled) > 0 {
		t.Warn("two versions are installed of %s, as after a transaction that did not finish; unless that is meant, run dnf remove --duplicates on the host", strings.Join(doubled, ", "))
	}
	return nil
}
