package errata

import (
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Known is what the repositories have said, now or when a set was staged.
type Known struct {
	Advisories []agent.Advisory
	Gaps       []agent.Gap
	// AsOf is zero for just now.
	AsOf time.Time
}

// Stored is what a set has kept of that.
func Stored(kept *agent.Errata) Known {
	if kept == nil {
		return Known{}
	}
	return Known{kept.All(), kept.Unknown, kept.AsOf}
}

// After is the host once it has other packages, and has not rebooted. Whether anything uses those is for the caller to rule out.
func (h Host) After(installed packages.List) Host {
	h.Installed = installed
	return h
}

// Rebooted is the host once it has booted a kernel.
func (h Host) Rebooted(kernel string) Host {
	h.Kernel, h.Outdated = kernel, nil
	return h
}

// Compare says what a change of the host fixes, leaves open and reopens.
func Compare(known Known, before, after Host) *agent.Errata {
	compared := &agent.Errata{Fixes: []agent.Advisory{}, Open: []agent.Advisory{}, Unknown: known.Gaps, AsOf: known.AsOf}
	was := Judge(known.Advisories, before)
	for i, a := range Judge(known.Advisories, after) {
		lostItsFix := was[i].Status == agent.NeedsReboot && a.Status == agent.Open
		switch {
		case a.Exposes() && (!was[i].Exposes() || lostItsFix):
			compared.Open = append(compared.Open, a)
			compared.Reopens = append(compared.Reopens, a)
		case a.Exposes():
			compared.Open = append(compared.Open, a)
		case was[i].Exposes():
			a.Status, a.Packages = agent.Fixed, was[i].Packages // also if the package goes altogether
			compared.Fixes = append(compared.Fixes, a)
		}
	}
	return compared
}

// WithStatus picks those of some advisories that have a verdict.
func WithStatus(advisories []agent.Advisory, status agent.Verdict) []agent.Advisory {
	return slices.DeleteFunc(slices.Clone(advisories), func(a agent.Advisory) bool { return a.Status != status })
}

// Undoing says what a rollback reopens that ends in a boot of a kernel. A fix that is installed counts as one that runs.
func Undoing(known Known, move packages.Move, kernel string) *agent.Errata {
	undone := Compare(known, Host{Installed: move.Before}, Host{Installed: move.After, Kernel: kernel})
	undone.Fixes = []agent.Advisory{}
	for _, list := range [][]agent.Advisory{undone.Open, undone.Reopens} {
		for i := range list {
			list[i].Obstacle, list[i].Reason = "", "" // those were the upgrade's
		}
	}
	return undone
}
