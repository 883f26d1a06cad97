package errata

import (
	"fmt"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

func builds(text string) packages.List {
	return packages.ParseList(strings.ReplaceAll(text, ", ", "\n"))
}

func advisory(id, fixedIn, replaces string) agent.Advisory {
	a := agent.Advisory{ID: id, Type: "security"}
	for _, p := range builds(fixedIn) {
		a.FixedIn = append(a.FixedIn, agent.Build{Name: p.Name, Arch: p.Arch, Version: p.Version, Replaces: replaces})
	}
	return a
}

func described(errata *agent.Errata) (text string) {
	for _, list := range [][]agent.Advisory{errata.Fixes, errata.Open} {
		for _, a := range list {
			text += fmt.Sprint(a.ID, a.Packages)
		}
		text += "/"
	}
	return text
}

var (
	same   = builds("kernel x86_64 1-1, kernel x86_64 3-1, perl x86_64 5-1")
	before = Host{Installed: same.With(builds("tar x86_64 2:1-1, old x86_64 1-1"))}
	after  = Host{Installed: same.With(builds("tar x86_64 2:2-1, new x86_64 2-1"))}
	known  = Known{Advisories: []agent.Advisory{
		advisory("has-a-newer-kernel", "kernel x86_64 2-1", ""),
		advisory("lower-epoch", "tar x86_64 9-1", ""),
		advisory("other-arch", "tar i686 2:2-1", ""),
		advisory("absent", "httpd x86_64 1-1", ""),
		advisory("fixed", "tar noarch 2:2-1, httpd x86_64 1-1", ""),
		advisory("beyond", "tar x86_64 2:3-1", ""),
		advisory("half", "tar x86_64 2:2-1, perl x86_64 5.1-1", ""),
		advisory("renamed", "new x86_64 2-1, new i686 2-1", "old"),
	}}
)

func TestWhichAdvisoriesApply(t *testing.T) {
	if got := described(Compare(known, before, after)); got != "fixed[tar]renamed[old]/beyond[tar]half[perl]/" {
		t.Error(got)
	}
}

func TestPartOfAMoveFixesOnlyItsOwn(t *testing.T) {
	kept := Stored(Compare(known, before, after))
	heldOld := Host{Installed: same.With(builds("tar x86_64 2:2-1, old x86_64 1-1"))}
	if got := described(Compare(kept, before, heldOld)); got != "fixed[tar]/beyond[tar]half[perl]renamed[old]/" {
		t.Error(got)
	}
	if got := described(Compare(kept, heldOld, after)); got != "renamed[old]/beyond[tar]half[perl]/" {
		t.Error(got)
	}
}

func TestAFixCountsOnlyIfItRuns(t *testing.T) {
	installed := builds("kernel x86_64 1-1, kernel x86_64 3-1, kernel-rt x86_64 1-1.rt, kernel-tools x86_64 3-1, kernel-headers x86_64 0-8, glibc x86_64 5-1")
	uses := func(version string) map[string]OldCode { return map[string]OldCode{"glibc": {Version: version}} }
	for _, c := range []struct {
		fixedIn string
		host    Host
		want    agent.Verdict
	}{
		{"kernel x86_64 2-1", Host{Kernel: "1-1.x86_64"}, agent.NeedsReboot},
		{"kernel x86_64 2-1", Host{Kernel: "1-1.x86_64+debug"}, agent.NeedsReboot},
		{"kernel x86_64 2-1", Host{Kernel: "0-9.x86_64"}, agent.NeedsReboot},
		{"kernel x86_64 2-1", Host{Kernel: "0-8.x86_64"}, agent.NeedsReboot},
		{"kernel x86_64 2-1", Host{Kernel: "3-1.x86_64"}, agent.Fixed},
		{"kernel x86_64 2-1", Host{Kernel: "1-1.rt.x86_64"}, agent.Fixed},
		{"kernel x86_64 1-1", Host{Kernel: "1-1.x86_64"}, agent.Fixed},
		{"kernel x86_64 4-1", Host{Kernel: "3-1.x86_64"}, agent.Open},
		{"kernel-tools x86_64 2-1", Host{Kernel: "1-1.x86_64"}, agent.Fixed},
		{"glibc x86_64 4-1", Host{Outdated: uses("")}, agent.NeedsReboot},
		{"glibc x86_64 4-1", Host{Outdated: uses("3-1")}, agent.NeedsReboot},
		{"glibc x86_64 4-1", Host{Outdated: uses("4-1")}, agent.Fixed},
		{"glibc x86_64 v6-1", Host{}, agent.Fixed},
		{"glibc x86_64 6-1, kernel x86_64 2-1", Host{Kernel: "1-1.x86_64"}, agent.Open},
	} {
		if got := Judge([]agent.Advisory{advisory("A", c.fixedIn, "")}, c.host.After(installed))[0]; got.Status != c.want {
			t.Errorf("%s on %+v: %s, want %s", c.fixedIn, c.host, got.Status, c.want)
		}
	}
}

func TestWhatLeavesARequestUnmet(t *testing.T) {
	open := func(obstacle agent.Obstacle) *agent.Errata {
		return &agent.Errata{Open: []agent.Advisory{{ID: "A", Type: "security", Severity: "Low", CVEs: []string{"CVE-1"}, Status: agent.Open, Obstacle: obstacle}}}
	}
	dark := func(part agent.Part) *agent.Errata {
		return &agent.Errata{Unknown: []agent.Gap{{Repo: "r", Part: part}}}
	}
	security, byCVE := agent.Patching{Security: true}, agent.Patching{Security: true, CVEs: []string{"cve-1"}}
	for i, c := range []struct {
		left  *agent.Errata
		asked agent.Patching
		unmet bool
	}{
		{open(agent.NotOnOffer), agent.Patching{}, false},
		{open(agent.NotOnOffer), security, true},
		{open(agent.NotOnOffer), agent.Patching{Security: true, Severities: []string{"Critical"}}, false},
		{open(agent.Held), security, false},
		{open(agent.Held), byCVE, true},
		{dark(""), security, false},
		{dark(agent.OSPackages), security, true},
		{dark(agent.NodePackages), byCVE, false},
		{dark(agent.AllPackages), byCVE, true},
	} {
		if got := Unmet(c.left, c.asked); (got != nil) != c.unmet {
			t.Errorf("case %d: %v", i, got)
		}
	}
}
