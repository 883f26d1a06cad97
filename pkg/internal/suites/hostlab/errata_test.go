//go:build lab

package hostlab

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/test/lab"
)

// gapsOfRepos leaves out those of the kubelet and the kernel, which a test's own repository does not offer.
func gapsOfRepos(errata *agent.Errata) int {
	return len(slices.DeleteFunc(slices.Clone(errata.Unknown), func(g agent.Gap) bool { return g.Part == agent.NodePackages || g.Part == agent.OSPackages }))
}

func byCVE(errata ...string) agent.Patching {
	patching := agent.Patching{Security: true}
	for _, erratum := range errata {
		patching.CVEs = append(patching.CVEs, cveOf(erratum))
	}
	return patching
}

// command runs the program as an admin on the host would.
func (h *host) command(code int, words string, says ...string) string {
	h.t.Helper()
	said, _ := h.try("rhel-upgrade host " + words + " 2>&1 && echo exit 0 || echo exit $?")
	for _, pattern := range append(says, fmt.Sprint("exit ", code, "$")) {
		if !regexp.MustCompile(pattern).MatchString(said) {
			h.t.Errorf("%s did not say %q:\n%s", words, pattern, said)
		}
	}
	return said
}

func TestErrataAsRepositoriesReallySpellThem(t *testing.T) {
	h := newHost(t)
	h.give(pkg("lower 1-1"), pkg("own 1-1"), pkg("epoch 1:3-1"), pkg("older 2:1-1"), pkg("lettered v1.0-el8"), pkg("texty 1-1"), pkg("other 1-1"))
	updates := []rpm{
		pkg("lower 1-2 1"), pkg("own 1-2 site-2"), pkg("epoch 1:3-2 3"), pkg("older 9-1 4"), pkg("lettered v1.1-el8 5"), pkg("texty 1-2 6"), pkg("other 1-2 7"),
	}
	updates[0].severity = "critical"
	h.offer(updates...)
	h.announce("/srv/site", strings.NewReplacer(
		`epoch="1" `, "",
		`<reference type="cve" id="CVE-2031-6"/>`, `<reference type="bugzilla" id="9" title="CVE-2031-6 texty: reads past a buffer"/>`,
		"<id>7</id>", "<id>7</id><description>This does not yet fix CVE-2031-99.</description>",
	).Replace(updateinfoOf(updates)))
	h.sh(`sed -i '1s/.*/[site-$basearch]/; $a enabled=0' ` + siteRepo)
	job := func(patching agent.Patching) agent.Job {
		job := newJob(patching)
		job.Packages.EnableRepos = []string{"site-x86_64"}
		return job
	}

	asked := byCVE("3", "4", "5", "6")
	asked.Severities, asked.Advisories = []string{"Critical"}, []string{"SITE-2"}
	h.plan(job(byCVE("99"))).fails().says("none of the host's repositories knows CVE-2031-99")
	o := h.run(job(asked)).succeeds()
	h.has("lower own epoch older lettered texty other", "epoch-3-2 lettered-v1.1-el8 lower-1-2 older-1-1 other-1-1 own-1-2 texty-1-2")
	if fixed := ids(h.lastEntry().Fixes); fixed != "1 3 5 6 site-2" || ids(o.standing.Open) != "7" {
		t.Errorf("the history has %s as fixed, and the run leaves %s", fixed, ids(o.standing.Open))
	}
}

func TestWhatIsAskedForAndLeftOpenIsExplained(t *testing.T) {
	h := newHostAt(t, lab.NewRelease)
	h.write("/usr/local/bin/crictl", "#!/bin/sh\necho {}\n")
	h.give(pkg("held 1-1"), pkg("gone 1-1"), pkg("ranked 1-1"), pkg("free 1-1"), pkg("unsure 1:1-1"))
	offered := []rpm{pkg("held 1-2 1"), pkg("ranked 1-2 3"), pkg("free 1-2 4")}
	h.offer(offered...)
	h.announce("/srv/site", updateinfoOf(append(offered, pkg("gone 1-2 2"), pkg("unsure 1-2 5"))))
	h.publish("/srv/first", []rpm{pkg("ranked 1-1")})
	h.write("/etc/yum.repos.d/first.repo", "[first]\nbaseurl=file:///srv/first\npriority=1\ngpgcheck=0\n")
	h.exclude("held")
	const upgrade = "upgrade --to 4.18 --no-gpg-check "

	h.command(3, upgrade+"--cve CVE-2031-1", "Not met +1 is not fixed: held is excluded in /etc/dnf/dnf.conf")
	h.command(3, upgrade+"--advisory A-0 --dry-run", "knows A-0")
	h.command(3, upgrade+"--security --exclude free", "2 is not fixed: no enabled repository offers gone 1-2", "3 is not fixed: repository site .* outranked by the priority of first",
		"5 is not fixed: it gives no epoch")
	h.command(0, upgrade+"--security --exclude free,gone,ranked,unsure", "held is excluded", "repository first: it has no errata data")
	h.command(3, "errata", `open +\S+: held is excluded`, `unknown +\S+: it gives no epoch`, "Exposed: 1 of 1 node")

	// All that can be is installed. What stage has chosen is all that is asked for.
	if o := h.run(security()).succeeds(); len(o.standing.Unmet) != 3 {
		t.Errorf("%v", o.standing.Unmet)
	}
	h.has("free", "free-1-2")
	h.offer(pkg("free 1-2 4"), pkg("free 1-3 6"))
	h.stage(security()).succeeds()
	h.offer(pkg("free 1-3 6"), pkg("free 1-4 7"))
	if o := h.run(security()).succeeds(); ids(o.standing.Open) != "7" || o.standing.Unmet != nil {
		t.Errorf("%+v", o.standing)
	}
	h.command(0, "errata --cve CVE-2031-6", `fixed +\S+: free`, "Not exposed")
	h.command(3, "errata --cve CVE-2031-77", `unknown +\S+: none of the host's repositories knows`)
}

func TestTheReleasesRepositoryIsFound(t *testing.T) {
	h := newHostAt(t, lab.OldRelease)
	h.write("/usr/local/bin/crictl", "#!/bin/sh\necho {}\n")
	h.check(hosts.WriteNewConfig(h.name))
	h.sh("dnf -q config-manager --set-disabled " + lab.Repo418 + " " + lab.Repo419)
	const command = "dnf config-manager --set-enabled " + lab.Repo418 + " && dnf config-manager --set-disabled " + lab.Repo417
	h.run(agent.Job{To: 18, Change: "minor"}).succeeds().says("used for this run.*" + command)
	h.is("rpm -q openshift-kubelet --qf %{VERSION}; echo; dnf -q repolist | grep -c 4.18 || :", "4.18.0 0")

	// Next month's window, on the host that this has left.
	const window = "upgrade --to 4.18 --security "
	h.command(0, window, "Open +none", "is used for this run")
	h.command(3, window+"--disable-repo 'rhocp-4.18*'", "errata of the node packages are unknown: no enabled repository offers the kubelet of 4.18")
	h.command(3, window+"--disable-repo "+lab.RepoBase, "errata of the OS are unknown: no enabled repository offers the kernel")
	h.sh("sed -i 's/^baseurl.*/&-gone/' /etc/yum.repos.d/" + lab.Repo418 + ".repo")
	h.command(3, "errata", "cannot be used for this run either", "Unknown +the errata of the node packages", "Unknown: 1 of 1")
}
