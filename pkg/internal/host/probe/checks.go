package probe

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/machineconfig"
)

func (h *Host) CheckFIPS(config *machineconfig.Config) error {
	enabled := h.Read("/proc/sys/crypto/fips_enabled") == "1"
	if enabled == config.FIPS {
		return nil
	}
	onHost, inConfig := "off", "on"
	if enabled {
		onHost, inConfig = "on", "off"
	}
	return problem.New("FIPS mode is %s on the host and %s in the cluster's config", onHost, inConfig).
		Then("make the host match with fips-mode-setup and reboot it")
}

// CheckPrograms makes sure that what the config calls is on the host, or is coming.
func (h *Host) CheckPrograms(config *machineconfig.Config, to release.Minor, coming func(calls.Program) bool) []error {
	var errs []error
	for _, program := range calls.Programs(config, to) {
		if !slices.ContainsFunc(program.Places(), h.Exists) && !coming(program) {
			errs = append(errs, problem.New("%s needs %s, which neither the host nor the transaction provides", program.NeededBy, program.Name).
				Then("find its package with dnf provides '*/%s', and add it with --package", path.Base(program.Name)))
		}
	}
	return errs
}

// MayBring judges by package names, as the files of a package are known only once it is staged.
func MayBring(changes []hoststate.Change) func(calls.Program) bool {
	return func(program calls.Program) bool {
		return slices.ContainsFunc(changes, func(c hoststate.Change) bool {
			return c.Action != hoststate.Erase && strings.HasPrefix(c.Name, program.Package)
		})
	}
}

func Among(paths []string) func(calls.Program) bool {
	return func(program calls.Program) bool {
		return slices.ContainsFunc(program.Places(), func(place string) bool { return slices.Contains(paths, place) })
	}
}

// CheckUnits makes sure that each unit that the config enables will exist; MCD cannot do without.
func (h *Host) CheckUnits(config *machineconfig.Config, coming []string) error {
	for _, unit := range config.Units {
		if unit.Enabled == nil || !*unit.Enabled || len(unit.Contents) > 0 || strings.Contains(unit.Name, "@") {
			continue
		}
		places := []string{"/etc/systemd/system/" + unit.Name, "/usr/lib/systemd/system/" + unit.Name, "/lib/systemd/system/" + unit.Name}
		if !slices.ContainsFunc(places, func(place string) bool { return h.Exists(place) || slices.Contains(coming, place) }) {
			return problem.New("the config enables %s, which neither the host nor the transaction provides", unit.Name).
				Then("find its package with dnf provides '*/%s', and add it with --package", unit.Name)
		}
	}
	return nil
}

// FirewalldWarning is empty unless firewalld runs, or will after the next boot.
func (h *Host) FirewalldWarning(ctx context.Context) string {
	const firewalld = "firewalld.service"
	service, _ := h.Systemd.Service(ctx, firewalld) // the other checks report a systemd that does not answer
	_, disabled := os.Lstat(h.Path(siteUnits + "multi-user.target.wants/" + firewalld))
	if !service.Active && (disabled != nil || h.masked(firewalld)) {
		return ""
	}
	return "firewalld is on, which OpenShift does not support on a worker, as it can cut off the pods' network and their logs; run on the host: systemctl disable --now firewalld"
}
