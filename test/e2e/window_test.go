//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

type historyEntry struct {
	Command, User, From, Reason, Plan, Outcome, Problem string
	Unattended, InPlace                                 bool
	Changes                                             []struct{ Name, From, To string }
	Fixes                                               []advisory
	Restored, Waived                                    []string
	OutOfServiceSeconds                                 float64
}

func (w *world) entries(node string) []historyEntry {
	w.t.Helper()
	var report struct {
		Nodes []struct{ History []historyEntry }
	}
	args := []string{"history", "--node", node, "-o", "json"}
	if key := w.home("site key"); exists(key) { // an inventory has taken the default one away
		args = append(args, "--ssh-key", key, "--ssh-user", "root")
	}
	w.run(0, args...).decode(&report)
	return report.Nodes[0].History
}

func (w *world) assertHistory(node string, want ...string) []historyEntry {
	w.t.Helper()
	entries := w.entries(node)
	var got []string
	for _, e := range entries {
		got = append(got, e.Command+" "+e.Outcome)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the history of %s has %q, want %q", node, got, want)
	}
	return entries
}

// gained lists the packages that a node has and did not have before.
func (w *world) gained(node, before string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(w.packages(node)), func(p string) bool { return slices.Contains(strings.Fields(before), p) }), " ")
}

func (w *world) publishLaterErratum(node string) {
	w.sh(node, "sed -i '/^baseurl/s/$/-later/' /etc/yum.repos.d/"+lab.RepoSecurity+".repo")
}

func TestAWindowGetsExactlyWhatWasApproved(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current, Nodes: 3})
	const reason, shown = "CHG-7 \x1b[2J%s $(reboot)\nby:ops@example.com", "CHG-7 [2J%s $(reboot) by:ops@example.com"
	before, file, log := w.packages("rhel-0"), w.home("march.json"), w.home("window.log")
	w.beginProgram([]string{"RHEL_UPGRADE_HTTPS_PROXY=" + lab.ProxyURL}, "rhel-upgrade",
		withErrata("plan", "--pool", "worker", "--severity", "important,moderate", "--save", file, "--reason", reason, "--ignore-unit", "backup")...).
		exits(0).says(`rhel-0, rhel-1, rhel-2: patch 2 packages`, "Fixes +2 advisories", `Saved change \w{12} as`)
	saved := w.read(file)
	if strings.Contains(saved, lab.ProxyPassword) {
		t.Error("the plan has the proxy's password")
	}

	w.run(0, "stage", "--plan", file, "--node", "rhel-0,rhel-1")
	w.run(0, withErrata("--node", "rhel-0", "--advisory", ofAbsentPackage)...).says("unchanged") // which must leave that set be
	w.run(0, "status").says(`rhel-0 .* staged:4.18`, `Staged on rhel-0, rhel-1: 2 packages for 4.18 with --severity Important,Moderate, by plan \w{12},\s+as\s+change \w{12} \(CHG-7 .*\), since 20`)
	for i := range 3 {
		w.publishLaterErratum(rhel(i))
	}
	w.run(0, withErrata("plan", "--node", "rhel-2", "--security")...).says(laterOfExpat, `expat +\S+ -> 2.2.5-15`)

	const waiver = "--ignore-unit=backup"
	w.run(3, "--plan", file).says("approved with "+waiver, "run: rhel-upgrade --plan "+file+" "+waiver)
	w.run(3, "history", "--plan", file).says(`rhel-0 +differs +no record`, "As approved: 0 of 3 nodes")

	// A host that has moved since stops the whole run, and so does another cluster.
	w.sh("rhel-2", "dnf -y -q --enablerepo "+lab.RepoSecurity+" upgrade unzip")
	w.run(3, "--plan", file, waiver).says(`not the approved one: it would not upgrade unzip.x86_64 1.0-1.el8 -> 1.0-2.el8`)
	w.sh("rhel-2", "dnf -y -q downgrade unzip")
	setID := func(last string) {
		w.admin("oc", "patch", "clusterversion", "version", "--type=merge", "-p", `{"spec":{"clusterID":"00000000-0000-4000-8000-00000000000`+last+`"}}`)
	}
	setID("1")
	w.run(3, "--plan", file, waiver).says(`the plan is for cluster \S+0 at .*, and this is cluster \S+1 `)
	setID("0")
	w.run(2, "--plan", w.write(w.home("edited.json"), strings.ReplaceAll(saved, "13.el8", "15.el8"), 0o644)).says("has been edited")
	if most := w.history.MostUnavailable(); most > 0 {
		t.Fatalf("%d nodes were taken for a plan that could not be followed", most)
	}

	w.sh("rhel-0", "rm -r /etc/yum.repos.d/* /var/cache/dnf")
	mailed := w.write(w.home("mailed.json"), "\ufeff"+strings.ReplaceAll(saved, "\n", "\r\n"), 0o644)
	for range 2 {
		w.run(0, "--plan", mailed, waiver, "--log-file", log)
		for i := range 3 {
			if got := w.gained(rhel(i), before); got != "expat-2.2.5-13.el8.x86_64 unzip-1.0-2.el8.x86_64" {
				t.Errorf("%s has gained %s", rhel(i), got)
			}
			w.assertUpgraded(rhel(i), 1)
		}
	}
	w.run(0, "status").never("taged")
	if text := w.read(log); !regexp.MustCompile(`(?s)Z rhel-2 +drain +began.*Z rhel-2 +upgraded.*Z exit status 0.*unchanged`).MatchString(text) || strings.Contains(text, "\x1b") || !strings.Contains(text, "reason: "+shown) {
		t.Errorf("the log has:\n%s", text)
	}

	e := w.assertHistory("rhel-0", "stage staged", "upgrade upgraded")[1]
	got := fmt.Sprint(e.Changes, e.Fixes, e.Waived, e.Reason)
	if want := "[{expat 2.2.5-11.el8 2.2.5-13.el8} {unzip 1.0-1.el8 1.0-2.el8}] [{" + ofExpat + " [CVE-2031-1001]} {" + ofUnzip + " [CVE-2031-1002]}] [--ignore-unit backup]" + shown; got != want {
		t.Errorf("the history has\n%s, want\n%s", got, want)
	}
	cordon := w.history.Cordons("rhel-0")[0]
	user := w.admin("oc", "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	if off := e.OutOfServiceSeconds - cordon.End.Sub(cordon.Start).Seconds(); max(off, -off) > 3 || e.User != user || !strings.Contains(e.From, "@") || !strings.Contains(saved, e.Plan) || e.Plan == "" {
		t.Errorf("%+v, for %s and the cordon %+v", e, user, cordon)
	}
	if events := w.admin("oc", "get", "events", "--field-selector", "reason=RHELUpgradeDrain", "-o", "jsonpath={.items[0].message}"); !strings.HasSuffix(events, "(reason: "+shown+")") {
		t.Errorf("the Event says %q", events)
	}

	w.run(3, "history", "--plan", file).says(`rhel-0 +missing`, "cannot be told whether the approved fixes run") // its repositories are gone
	w.run(0, "history", "--plan", file, "--node", "rhel-1,rhel-2").says(`rhel-2 +as-approved +20\S+ \S+ UTC +\d+s +`+user, `expat.* -> 2.2.5-13.el8: done`, laterOfExpat, "As approved: 2 of 2 nodes. Not asked: rhel-0")

	w.sh("rhel-1", `printf '{"version":1,"id":"torn","comm' >>/var/lib/rhel-upgrade/history.jsonl`)
	w.run(0, "rollback", "--node", "rhel-1")
	w.assertHistory("rhel-1", "stage staged", "upgrade upgraded", "rollback rolled-back")
	w.run(0, "history", "--pool", "worker").says(`rhel-2 +20\S+ \S+ UTC +upgrade: upgraded`, `Downgrade +expat`, "is left out: it is damaged", "Fixed +"+ofExpat).never("\x1b")
	w.run(3, "history", "--plan", file, "-o", "html").says("As approved: 1 of 3 nodes. Different: 1. Missing: 1.", "rollback: rolled-back", "expat update")
	w.run(0, "history", "--pool", "worker", "-o", "html").says("<h3>rhel-2</h3>", "Out of service for")
	w.run(3, withErrata("errata", "--pool", "worker", "-o", "html")...).says("<td class=\"whole\">" + laterOfExpat)
	w.run(0, withErrata("plan", "--node", "rhel-2", "--security", "--save", w.home("april.json"), "-o", "html")...).says("Plan for change", "This is an estimate", "CVE-2031-2001")
	w.run(0, "history", "--node", "rhel-0", "--since", "2100-01-01").says("rhel-0: no entries")
}

func TestARollbackUndoesOnlyTheSecondOfTwoWindows(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	w.sh("rhel-1", "rpm -e unzip")
	february, march, hook := w.home("february.json"), w.home("march.json"), w.script("hook", `echo $RHEL_UPGRADE_CHANGE >>$HOME/changes`)
	w.run(0, append([]string{"plan"}, inPlace(ofExpat, "--pool", "worker", "--reason", "February", "--save", february)...)...)
	w.run(0, "--plan", february)
	afterFebruary := []string{w.packages("rhel-0"), w.packages("rhel-1")}
	terms := []string{"--hook=post-upgrade=" + hook, "--no-tls-verify"}
	w.run(0, append([]string{"plan"}, inPlace(ofUnzip, append(terms, "--pool", "worker", "--reason", "March", "--not-after", "1h", "--save", march)...)...)...)
	var saved struct{ SHA256 string }
	w.check(json.Unmarshal([]byte(w.read(march)), &saved))
	id := saved.SHA256[:12]
	w.onTerminal("y", "rhel-upgrade --plan "+march+" "+strings.Join(terms, " ")).exits(0).
		says(`(?s)Change +` + id + ` \(March\).*Checksum +` + saved.SHA256 + `.*Deadline +no install.*Hooks +post-upgrade: ` + hook + `.*Waived +--no-tls-verify.*Go ahead`)
	if heard := w.read(w.home("changes")); heard != id+"\n" {
		t.Errorf("the hook has heard of %q", heard)
	}

	w.onTerminal("y", "rhel-upgrade rollback --pool worker").exits(0).
		says(`(?s)Undoes +change `+id+` \(March\), of 20.*Reopens +CVE-2031-1002\s+Go ahead`, `rhel-1: left alone`, `To undo +rhel-upgrade rollback --change \w{12} --node rhel-1`)
	w.run(0, "rollback", "--pool", "worker").says(`rhel-0 +unchanged`)

	// February can be named, but rhel-0 has kept only the way back from March.
	w.run(3, "rollback", "--plan", february, "--dry-run").says("rhel-0: refused", "that is another: "+id, `rhel-1: roll back`, `Undoes +change \w{12} \(February\)`)
	w.play(0, "-i", w.inventory(), playbooks+"rollback.yml").says("rhel-1: left alone")

	for i, want := range afterFebruary {
		if w.packages(rhel(i)) != want {
			t.Errorf("%s is not as February left it", rhel(i))
		}
	}
	w.assertUpgraded("rhel-0", 1)
	if w.Boots("rhel-1") > 1 || len(w.history.Cordons("rhel-1")) > 0 {
		t.Error("rhel-1 was taken out of service")
	}
}

func TestAnsibleGoesThroughAWindow(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	before := w.packages("rhel-0")
	w.useLibrary("rhel-1")
	hosts := w.inventory(append(w.hookVariables(), "rhel_upgrade_plan="+w.home("march"), "rhel_upgrade_reason=CHG-8")...)
	w.play(0, "-i", hosts, playbooks+"plan.yml", "-e", `{"rhel_upgrade_args": "--enable-repo `+lab.RepoSecurity+` --severity important --reboot=if-needed"}`)
	w.publishLaterErratum("rhel-0")
	w.play(0, "-i", hosts, playbooks+"upgrade.yml")
	for i := range 2 {
		w.assertUpgraded(rhel(i), i)
		if w.gained(rhel(i), before) != "expat-2.2.5-13.el8.x86_64" {
			t.Errorf("%s has gained %s", rhel(i), w.gained(rhel(i), before))
		}
	}
	if log := w.read(w.home("hooks.log")); strings.Count(log, "worker-0") != 1 || !strings.Contains(log, "post_upgrade worker-0") || strings.Count(log, "worker-1") != 4 {
		t.Errorf("the hooks saw\n%s", log)
	}
	const lastChange = `tail -1 /var/lib/rhel-upgrade/history.jsonl | grep -o '"change":{"id":"[^"]*'`
	if first, second := w.sh("rhel-0", lastChange), w.sh("rhel-1", lastChange); first != second {
		t.Errorf("the play was two changes: %s, %s", first, second)
	}
	w.play(0, "-i", hosts, playbooks+"history.yml").says(`"reason": "CHG-8"`, ofExpat)

	// 0.2.0 saved a file for each host.
	w.check(os.Mkdir(w.home("may"), 0o755))
	for i := range 2 {
		w.play(0, "-i", w.inventory(withArgs(inPlace(ofUnzip)...), "rhel_upgrade_plan="+w.home(fmt.Sprintf("worker-%d.json", i))), playbooks+"plan.yml", "--limit", fmt.Sprint("worker-", i))
	}
	w.admin("sh", "-c", "mv ~/worker-?.json ~/may")
	w.play(0, "-i", w.inventory("rhel_upgrade_plan="+w.home("may")), playbooks+"upgrade.yml")
	if first, second := w.sh("rhel-0", "rpm -q unzip; "+lastChange), w.sh("rhel-1", "rpm -q unzip; "+lastChange); first != second || !strings.Contains(first, "1.0-2") {
		t.Errorf("after a directory of plans: %s, %s", first, second)
	}

	// A node that cannot get all that is asked for holds no other back.
	w.sh("rhel-0", "echo exclude=zip >>/etc/dnf/dnf.conf")
	asked := `{"rhel_upgrade_args": "` + strings.Join(inPlace(ofUnzip+","+ofZip), " ") + `"}`
	w.play(2, "-i", w.inventory(), playbooks+"upgrade.yml", "-e", asked).says(`worker-0.*` + ofZip + " is not fixed: zip is excluded")
	w.sh("rhel-1", "rpm -q zip-1.0-2.el8")
}
