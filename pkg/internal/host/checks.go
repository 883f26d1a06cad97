package host

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/machineconfig"
)

func (h *Host) checkFIPS(config *machineconfig.Config) error {
	state := map[bool]string{true: "on", false: "off"}
	if enabled := h.read("/proc/sys/crypto/fips_enabled") == "1"; enabled != config.FIPS {
		return problem.New("FIPS mode is %s on the host and %s in the cluster's config", state[enabled], state[config.FIPS]).
			Then("make the host match with fips-mode-setup and reboot it")
	}
	return nil
}

// checkEarlierTransaction finds what somebody else's interrupted dnf or yum left behind.
func (h *Host) checkEarlierTransaction(t *transaction, move packages.Move) error {
	if journals, _ := filepath.Glob(h.path("/var/lib/yum/transaction-all*[0-9]")); len(journals) > 0 {
		return problem.New("an earlier yum transaction did not finish").Then("run yum-complete-transaction on the host")
	}
	touched := move.Touched().Names()
	return t.checkDuplicates(func(name string) bool {
		return release.BootCritical(name) || t.needs.Lists(name) || slices.Contains(touched, name)
	})
}

// checkDuplicates only names those that do not matter, as a vendor may mean two versions to stand side by side without telling dnf.
func (t *transaction) checkDuplicates(matters func(name string) bool) error {
	if t.session == nil {
		return nil // the plan is refused already
	}
	doubled := t.Installed.Where(func(p packages.Package) bool { return !t.traitsOf(p).SideBySide }).Doubled()
	if slices.ContainsFunc(doubled, matters) {
		return problem.New("an earlier transaction did not finish: two versions are installed of %s", strings.Join(doubled, ", ")).
			Then("run dnf remove --duplicates on the host")
	} else if len(doubled) > 0 {
		t.warn("two versions are installed of %s, as after a transaction that did not finish; unless that is meant, run dnf remove --duplicates on the host", strings.Join(doubled, ", "))
	}
	return nil
}

// checkPrograms makes sure that what the config calls is on the host, or is coming.
func (h *Host) checkPrograms(config *machineconfig.Config, to release.Minor, coming func(calls.Program) bool) []error {
	var errs []error
	for _, program := range calls.Programs(config, to) {
		if !slices.ContainsFunc(program.Places(), h.exists) && !coming(program) {
			errs = append(errs, problem.New("%s needs %s, which neither the host nor the transaction provides", program.NeededBy, program.Name).
				Then("find its package with dnf provides '*/%s', and add it with --package", path.Base(program.Name)))
		}
	}
	return errs
}

// mayBring judges by package names, as the files of a package are known only once it is staged.
func mayBring(changes []hoststate.Change) func(calls.Program) bool {
	return func(program calls.Program) bool {
		return slices.ContainsFunc(changes, func(c hoststate.Change) bool {
			return c.Action != hoststate.Erase && strings.HasPrefix(c.Name, program.Package)
		})
	}
}

func among(paths []string) func(calls.Program) bool {
	return func(program calls.Program) bool {
		return slices.ContainsFunc(program.Places(), func(place string) bool { return slices.Contains(paths, place) })
	}
}

// checkUnits makes sure that each unit that the config enables will exist; MCD cannot do without.
func (h *Host) checkUnits(config *machineconfig.Config, coming []string) error {
	for _, unit := range config.Units {
		if unit.Enabled == nil || !*unit.Enabled || len(unit.Contents) > 0 || strings.Contains(unit.Name, "@") {
			continue
		}
		places := []string{"/etc/systemd/system/" + unit.Name, "/usr/lib/systemd/system/" + unit.Name, "/lib/systemd/system/" + unit.Name}
		if !slices.ContainsFunc(places, func(place string) bool { return h.exists(place) || slices.Contains(coming, place) }) {
			return problem.New("the config enables %s, which neither the host nor the transaction provides", unit.Name).
				Then("find its package with dnf provides '*/%s', and add it with --package", unit.Name)
		}
	}
	return nil
}
