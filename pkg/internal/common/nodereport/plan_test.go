package nodereport

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

func upgrades(nameAndArch ...string) (changes []hoststate.Change) {
	for _, both := range nameAndArch {
		name, arch, _ := strings.Cut(both, ".")
		changes = append(changes, hoststate.Change{Action: hoststate.Upgrade, Name: name, Arch: arch, From: "1-1", To: "1-2"})
	}
	return changes
}

func TestAPlanSaysWhatWillHappen(t *testing.T) {
	zlib, criO := upgrades("zlib.x86_64"), upgrades("cri-o.x86_64")
	for want, plan := range map[string]noderesult.NodePlan{
		": patch 1 package, with one drain and one reboot\n  Upgrade    zlib  ": {Plan: agent.Plan{Changes: zlib}},
		": upgrade to 4.18, with one drain and one reboot\n":                    {Plan: agent.Plan{Changes: criO, NewMinor: true}},
		"one reboot after the MCO's own\n":                                      {Plan: agent.Plan{Changes: criO, NewMinor: true}, AfterMCO: true},
		": put what is installed into effect, with":                             {Plan: agent.Plan{RebootReasons: []string{"it runs an old kernel"}}},
		"the MCO's reboot into 4.18\n":                                          {Plan: agent.Plan{Changes: criO, Arming: true}},
		"the MCO's reboot into 4.18, then reboot once more\n":                   {Plan: agent.Plan{Changes: upgrades("systemd.x86_64"), Arming: true}},
		"zlib.i686    1-1 -> 1-2\n  Upgrade    zlib.x86_64  1-1":                {Plan: agent.Plan{Changes: upgrades("zlib.i686", "zlib.x86_64")}},
	} {
		var screen strings.Builder
		plan.To = 18
		if err := Plans(&screen, []noderesult.Result{{Node: "rhel-0", Plan: &plan}}); err != nil || !strings.Contains(screen.String(), want) {
			t.Errorf("%v: %q is not in:\n%s", err, want, &screen)
		}
	}
}

func TestARefusalIsSaidOnceForAllWhoShareIt(t *testing.T) {
	refused := func(node, cause string) noderesult.Result {
		return noderesult.Result{Node: node, Outcome: noderesult.Refused, Step: "identify", Problems: []*problem.Problem{{Cause: cause, Next: "ssh " + node}}}
	}
	results := []noderesult.Result{
		refused("rhel-1", "rhel-1:22 refused the login"), refused("rhel-10", "rhel-10:22 refused the login"), refused("rhel-2", "rhel-2 has no room, unlike rhel-20"),
		{Node: "rhel-3", Outcome: noderesult.Upgraded, OutOfServiceSeconds: 242},
	}
	var screen strings.Builder
	if err := Results(&screen, results); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"rhel-1, rhel-10: refused at step identify\n  Cause      NODE:22 refused the login\n", "rhel-2 has no room, unlike rhel-20\n  Next       ssh rhel-2\n", "4m2s\n"} {
		if strings.Count(screen.String(), want) != 1 {
			t.Errorf("%q is not there once:\n%s", want, &screen)
		}
	}
}
