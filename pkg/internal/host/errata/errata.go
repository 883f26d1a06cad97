// Package errata has the one answer to "is it fixed?". It does no I/O.
package errata

import (
	"cmp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Host is what a host has installed, and what runs on it.
type Host struct {
	Installed packages.List
	// Kernel is the one that runs, as uname has it. It is empty on a host that boots none of its own.
	Kernel string
	// KernelStays is why no run would boot the newest one. It is zero if one would.
	KernelStays Stay
	// Outdated has, by name, the packages of which a process still uses files that have been replaced.
	Outdated map[string]OldCode
}

// Stay is an obstacle, in words too.
type Stay struct {
	Obstacle agent.Obstacle
	Reason   string
}

// OldCode is a replaced package that goes on running.
type OldCode struct {
	// Reason names a process that uses it.
	Reason string
	// Version is the oldest that may run. It is empty if that could be any.
	Version string
}

// Judge gives each advisory its verdict on a host, and puts the worst first.
func Judge(advisories []agent.Advisory, h Host) []agent.Advisory {
	byName := map[string]packages.List{}
	for _, p := range h.Installed {
		byName[p.Name] = append(byName[p.Name], p)
	}
	judged := slices.Clone(advisories)
	for i, a := range judged {
		var findings []finding
		for _, build := range a.FixedIn {
			findings = append(findings, h.examine(build, byName))
		}
		judged[i] = verdictOf(a, findings)
	}
	slices.SortStableFunc(judged, agent.WorstFirst)
	return judged
}

// finding is the verdict on one of the host's packages.
type finding struct {
	name    string
	verdict agent.Verdict
	Stay
}

func (h Host) examine(build agent.Build, byName map[string]packages.List) finding {
	has := byName[build.Name].Where(func(p packages.Package) bool { return build.Arch == "" || p.SameSlot(packages.Of(build)) })
	lacks := func(version string) bool { return build.Version == "" || packages.Newer(build.Version, version) }
	obstacle := Stay{build.Obstacle, build.Reason}
	switch {
	case len(byName[build.Replaces]) > 0:
		return finding{build.Replaces, agent.Open, obstacle}
	case len(has) == 0:
		return finding{build.Name, agent.NotApplicable, Stay{}}
	case !lacks(has.Version(build.Name)):
	case build.EpochGuessed && build.Obstacle == agent.NotOnOffer:
		obstacle.Reason = "it gives no epoch for " + build.Name + ", and no repository has that build to tell by"
		return finding{build.Name, agent.Unknown, obstacle}
	default:
		return finding{build.Name, agent.Open, obstacle}
	}

	if running := h.runningBuild(build.Name, has); running != "" && lacks(running) {
		reason := strings.TrimSuffix("kernel "+h.Kernel+" still runs; "+h.KernelStays.Reason, "; ")
		return finding{build.Name, agent.NeedsReboot, Stay{h.KernelStays.Obstacle, reason}}
	}
	if old, runs := h.Outdated[build.Name]; runs && (old.Version == "" || lacks(old.Version)) {
		return finding{build.Name, agent.NeedsReboot, Stay{Reason: old.Reason}}
	}
	return finding{build.Name, agent.Fixed, Stay{}}
}

// runningBuild is the version that runs of one of the kernel's packages, which has those builds. For any other package it is empty.
func (h Host) runningBuild(name string, builds packages.List) string {
	if h.Kernel == "" {
		return ""
	}
	if running := builds.OfKernel(h.Kernel); len(running) > 0 {
		return running[0].Version
	}
	if slices.Contains(packages.PlainKernels, name) && len(h.Installed.OfKernel(h.Kernel)) == 0 { // its package has been erased
		return packages.VersionOfKernel(h.Kernel)
	}
	return ""
}

// verdictOf goes by the worst finding. Of two as bad, a hold gives way to what the admin has not chosen.
func verdictOf(a agent.Advisory, findings []finding) agent.Advisory {
	rank := func(f finding) int { return slices.Index(agent.Verdicts, f.verdict) }
	obstacles := []agent.Obstacle{agent.NotOnOffer, agent.Outranked, agent.NotBootable, agent.Held, ""}
	worst := slices.MinFunc(append(findings, finding{verdict: agent.NotApplicable}), func(f, other finding) int {
		return cmp.Or(rank(f)-rank(other), slices.Index(obstacles, f.Obstacle)-slices.Index(obstacles, other.Obstacle))
	})
	a.Status, a.Obstacle, a.Reason, a.Packages = worst.verdict, worst.Obstacle, worst.Reason, []string{}
	for _, f := range findings {
		exposes := f.verdict != agent.Fixed && f.verdict != agent.NotApplicable
		if exposes || f.verdict == agent.Fixed && !a.Exposes() {
			a.Packages = lists.Union(a.Packages, f.name)
		}
	}
	slices.Sort(a.Packages)
	return a
}
