//go:build lab

package hostlab

import (
	"fmt"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
)

// useOne starts a process that keeps a file open. Half the time the admin then updates its package, and restarts nothing.
func (s *story) useOne(installed []rpm) {
	s.inUse = oneOf(s.dice, installed...)
	if len(s.inUse.files) == 0 || len(s.inUse.provides) > 0 {
		return
	}
	s.sh("systemd-run -q --unit holder --service-type=exec --property StandardInput=file:" + s.inUse.files[0] + " sleep infinity")
	if s.oneIn(2) {
		s.byHand("upgrade " + s.inUse.name)
	}
}

// judgeVerdicts holds all that the host or its history calls fixed to what dnf lists, and to what that process has open.
func (s *story) judgeVerdicts() {
	s.t.Helper()
	if s.read("/srv/site/updateinfo.xml") == "" {
		return
	}
	asked := agent.Patching{Security: true}
	for _, p := range s.offered {
		if p.erratum != "" {
			asked.Advisories = append(asked.Advisories, p.erratum)
		}
	}
	var fixed []string
	for _, a := range ask[agent.Exposure](s.host, agent.Request{Op: agent.OpErrata, Job: newJob(asked)}).Advisories {
		if !a.Exposes() {
			fixed = append(fixed, a.ID)
		}
	}
	for _, entry := range ask[agent.History](s.host, agent.Request{Op: agent.OpHistory}).Entries {
		fixed = append(fixed, agent.IDsOf(entry.Fixes)...)
	}

	listed := strings.Fields(s.sh("dnf -q --disableexcludes=all --disableplugin=versionlock updateinfo list | cut -d' ' -f1"))
	usesOld := strings.HasSuffix(s.sh("readlink /proc/$(systemctl show -P MainPID holder)/fd/0 || :"), "(deleted)")
	stillInstalled := len(named(s.packages(), func(name string) bool { return name == s.inUse.name })) > 0
	for _, p := range s.offered {
		switch {
		case !slices.Contains(fixed, p.erratum):
		case slices.Contains(listed, p.erratum):
			s.t.Errorf("%s is called fixed, and dnf lists it", p.erratum)
		case usesOld && stillInstalled && p.name == s.inUse.name && p.stream == s.inUse.stream && p.architecture() == s.inUse.architecture():
			s.t.Errorf("%s is called fixed, and a process still has the file of %s", p.erratum, s.inUse)
		}
	}
}

// alsoByName has the lines that ask dnf for what its filters pass over: an erratum that takes a package to or from noarch.
func (s *story) alsoByName(options string) (lines string) {
	if options != s.dnfOptions || !s.options.Patching.Security {
		return ""
	}
	for _, p := range s.offered {
		a := agent.Advisory{ID: p.erratum, Type: layout.Either(p.severity == "", "bugfix", "security"), Severity: p.severity, CVEs: []string{cveOf(p.erratum)}}
		had := s.familyOf(p.name).installed[0]
		changesArch := had.name == p.name && (had.architecture() == "noarch") != (p.architecture() == "noarch")
		if changesArch && p.erratum != "" && s.options.Patching.Covers(a) && !slices.Contains(s.options.Exclude, p.name) {
			lines += fmt.Sprintf("if rpm -q --quiet %s.%s; then upgrade %[1]s || :; fi\n", p.name, had.architecture())
		}
	}
	return lines
}
