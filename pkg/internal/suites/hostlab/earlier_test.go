//go:build lab

package hostlab

import "testing"

// The state in these fixtures is what release 0.2.0 wrote on a host with beforeFixtures, for an upgrade to afterFixtures.
const fixtures = "../../host/store/testdata/written-by-0.2.0/"

var (
	beforeFixtures = []rpm{configured("1-1"), pkg("beta 1-1"), sideBySide("kmod-hba", "1-1"), pkg("old 1-1")}
	afterFixtures  = []rpm{configured("1-2"), pkg("beta 1-2 B2"), sideBySide("kmod-hba", "1-2"), {name: "new", version: "2-1", obsoletes: []string{"old"}}}
)

const (
	fixtureNames = "agent beta kmod-hba old new"
	asBefore     = "agent-1-1 beta-1-1 kmod-hba-1-1 old-1-1"
	asAfter      = "agent-1-2 beta-1-2 kmod-hba-1-1 kmod-hba-1-2 new-2-1"
)

// leftBy020 has no repository.
func leftBy020(t *testing.T, fixture string) *host {
	h := newHost(t)
	h.give(beforeFixtures...)
	h.here("cp", "-r", fixtures+fixture+"/.", h.path("/."))
	return h
}

// upgradeByHand brings the packages to where that release's install left them.
func (h *host) upgradeByHand(names string) {
	h.offer(afterFixtures...)
	h.sh("dnf -q -y upgrade " + names + "; rm " + siteRepo)
}

func TestASetThatAnEarlierReleaseStagedInstallsAndRollsBack(t *testing.T) {
	h := leftBy020(t, "staged")
	h.run(allUpdates()).succeeds()
	h.has(fixtureNames, asAfter)
	h.run(back()).succeeds()
	h.has(fixtureNames, asBefore)
}

func TestAHoldGoesForASetThatAnEarlierReleaseStaged(t *testing.T) {
	h := leftBy020(t, "staged")
	h.exclude("beta")
	h.sh("rpm -e agent")
	h.run(allUpdates()).succeeds()
	h.has("agent beta new", "beta-1-1 new-2-1")
}

func TestASetThatAnEarlierReleaseKeptRollsBack(t *testing.T) {
	h := leftBy020(t, "kept")
	h.sh("echo ours >/etc/agent.conf")
	h.upgradeByHand("")
	h.run(back()).succeeds()
	h.has(fixtureNames, asBefore)
	h.is("cat /etc/agent.conf", "ours")
}

func TestAHostThatAnEarlierReleaseArmedInstalls(t *testing.T) {
	h := leftBy020(t, "armed")
	h.sh("systemctl -q enable rhel-upgrade-boot")
	h.reboot()
	h.has(fixtureNames, asAfter)
}

func TestAnInstallThatAnEarlierReleaseLeftIsFinished(t *testing.T) {
	h := leftBy020(t, "failed")
	h.upgradeByHand("kmod-hba agent")
	h.run(allUpdates()).succeeds()
	h.has(fixtureNames, asAfter)
}
