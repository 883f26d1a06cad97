//go:build lab

package e2e

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

// The lab's errata are for packages that no release lists.
const (
	ofExpat, ofUnzip, ofWget, ofZip = "RHSA-2031:0101", "RHSA-2031:0102", "RHSA-2031:0103", "RHBA-2031:0104"
	ofAbsentPackage, laterOfExpat   = "RHSA-2031:0105", "RHSA-2031:0201"
)

func withErrata(more ...string) []string {
	return append([]string{"--enable-repo", lab.RepoSecurity}, more...)
}

type advisory struct {
	ID   string
	CVEs []string
}

// planned is rhel-0's packages, what they fix and what stays open.
func (w *world) planned(args ...string) string {
	w.t.Helper()
	var report struct {
		Nodes []struct {
			Plan struct {
				Changes []struct{ Name string }
				Errata  struct{ Fixes, Open []advisory }
			}
		}
	}
	w.run(0, append([]string{"plan", "--node", "rhel-0", "-o", "json"}, args...)...).decode(&report)
	plan := report.Nodes[0].Plan
	var words []string
	for _, change := range plan.Changes {
		words = append(words, change.Name)
	}
	for _, list := range [][]advisory{plan.Errata.Fixes, plan.Errata.Open} {
		words = append(words, "/")
		for _, a := range list {
			words = append(words, a.ID[len("RHSA-203"):])
		}
	}
	return strings.Join(words, " ")
}

func TestErrataAreChosenAndReported(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current, Nodes: 1})
	for options, want := range map[string]string{
		"--security":                     "expat unzip wget / 1:0101 1:0102 1:0103 / 1:0104",
		"--severity important,LOW":       "expat wget / 1:0101 1:0103 / 1:0102 1:0104",
		"--security --cve cve-2031-1002": "unzip / 1:0102 / 1:0101 1:0103 1:0104",
		"--advisory rhba-2031:0104":      "zip / 1:0104 / 1:0101 1:0102 1:0103",
		"--advisory " + ofAbsentPackage:  "/ / 1:0101 1:0102 1:0103 1:0104",
		"--all-updates --exclude wget":   "expat unzip zip / 1:0101 1:0102 1:0104 / 1:0103",
		"--cve CVE-2031-1001 --enable-repo " + lab.RepoErrata + "," + lab.RepoPatch: "expat / 1:0101 / 0:8700 1:0012 1:0102 1:0103 1:0011 1:0104",
	} {
		if got := w.planned(withErrata(strings.Fields(options)...)...); got != want {
			t.Errorf("%s: %s, want %s", options, got, want)
		}
	}
	// dnf's own list has the next release's errata too, which the pins rule out.
	listed := w.sh("rhel-0", "dnf -q --enablerepo "+lab.RepoSecurity+" updateinfo list | grep -v -e 4.19 | cut -d' ' -f1 | sort | xargs")
	if want := fmt.Sprint(ofZip, " ", ofExpat, " ", ofUnzip, " ", ofWget); listed != want {
		t.Errorf("dnf lists %s, and the test expects %s", listed, want)
	}

	plan := func(code int, args ...string) *process {
		return w.run(code, append([]string{"plan", "--node", "rhel-0"}, args...)...)
	}
	plan(0).says(`up to date for 4.18\n +Open +none`)
	plan(0, withErrata()...).says(`up to date for 4.18, but with 4 advisories \(1 Important, 1 Moderate, 1 Low, 1 bugfix\) open`, ofExpat+` Important: expat \(CVE-2031-1001\)`)
	w.run(0, withErrata("--node", "rhel-0")...).says("unchanged", `Open +4 advisories`)
	plan(3, withErrata("--advisory", "RHSA-2031:9999")...).says("none of the host's repositories knows RHSA-2031:9999")
	plan(0, "--security", "--enable-repo", lab.RepoLegacy).says("unknown whether errata are open", `Open +unknown`, "repository legacy: it has no errata data").never("none")

	w.sh("rhel-0", "echo exclude=expat >>/etc/dnf/dnf.conf")
	plan(0, withErrata("--severity", "important")...).says("expat is excluded in /etc/dnf/dnf.conf", "Open.*1 Important").never("Upgrade")
	w.run(0, withErrata("--node", "rhel-0", "--severity", "important")...).says("unchanged", "expat is excluded")
	w.run(3, inPlace(ofExpat+","+ofUnzip, "--node", "rhel-0")...).says("upgraded, no reboot, errata left", "Not met +"+ofExpat+" is not fixed: expat is excluded")
	w.sh("rhel-0", "rpm -q unzip-1.0-2.el8")
	if len(w.history.Cordons("rhel-0")) > 0 {
		t.Error("the node was cordoned")
	}
}

// It only reads, so it shares the lab of a test whose nodes differ: rhel-0 has the fix for expat, and rhel-1 has not.
func (w *world) assertErrataTellTheNodesApart() {
	errata := func(code int, args ...string) *process {
		return w.run(code, withErrata(append([]string{"errata"}, args...)...)...)
	}
	errata(3, "--all").says(ofExpat+` Important \(CVE-2031-1001\)\n +open +rhel-1: expat\n\n`+ofUnzip+`.*\n +open +rhel-0, rhel-1`, "Exposed: 2 of 2 nodes")
	errata(3, "--all", "--cve", "cve-2031-1001").says(`open +rhel-1`, `fixed +rhel-0`).never(ofUnzip)
	errata(0, "--node", "rhel-0", "--severity", "important").says("Not exposed")
	errata(0, "--all", "--advisory", ofAbsentPackage).says(`not-applicable +rhel-0, rhel-1`)

	w.check(w.CutSSH("rhel-0", true))
	rows, err := csv.NewReader(strings.NewReader(errata(3, "--all", "--severity", "important", "-o", "csv").stdout.String())).ReadAll()
	w.check(errors.Join(err, w.CutSSH("rhel-0", false)))
	if len(rows) != 4 || fmt.Sprint(rows[1][:7], rows[2][6:8]) != "[rhel-0 worker "+ofExpat+" security Important CVE-2031-1001 unknown] [open expat]" {
		w.t.Errorf("%q", rows)
	}

	metrics := errata(3, "--all", "-o", "prometheus").says(`rhel_upgrade_errata{node="rhel-1",pool="worker",severity="Important",status="open"} 1`)
	w.admin("sh", "-ec", `promtool check metrics <"$0"`, w.write(w.home("errata.prom"), metrics.stdout.String(), 0o644))
	if leases := w.admin("oc", "get", "leases", "-n", lab.MCONamespace, "-o", "name"); strings.Contains(leases, "rhel-upgrade") {
		w.t.Errorf("there are Leases: %s", leases)
	}
}
