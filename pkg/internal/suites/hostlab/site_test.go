//go:build lab

package hostlab

import (
	"slices"
	"testing"
)

func configured(version string) rpm {
	return rpm{name: "agent", version: version, config: "/etc/agent.conf", noReplace: "/etc/agent.kept"}
}

func withEditedConfig(t *testing.T) *host {
	h := newHost(t)
	h.give(configured("1-1"))
	h.offer(configured("1-1"), configured("1-2"))
	h.sh("echo ours >/etc/agent.conf; chmod 640 /etc/agent.conf; chgrp 7 /etc/agent.conf; echo ours too >/etc/agent.kept")
	return h
}

func TestFilesThatRPMSetsAsideAreNamedAndPutBack(t *testing.T) {
	h := withEditedConfig(t)
	h.run(allUpdates()).succeeds().says(`/etc/agent\.conf\.rpmsave`, `/etc/agent\.kept\.rpmnew`)
	if named := h.lastEntry().SetAside; !slices.Equal(named, []string{"/etc/agent.conf.rpmsave", "/etc/agent.kept.rpmnew"}) {
		t.Errorf("the history names %q", named)
	}
	h.sh("rm /etc/agent.*.rpm*") // tidying up must not lose the way back
	h.run(back()).succeeds().says(`/etc/agent\.conf is back`)
	h.is("cat /etc/agent.conf /etc/agent.kept; stat -c '%a %g' /etc/agent.conf", "ours ours too 640 7")
	h.is("ls /var/lib/rhel-upgrade/rollback 2>/dev/null | wc -l", "0")
}

func TestARollbackLosesNoLaterEdit(t *testing.T) {
	h := withEditedConfig(t)
	h.run(allUpdates()).succeeds()
	h.sh("echo later >/etc/agent.conf; echo later too >/etc/agent.kept")
	h.run(back()).succeeds().says(`/etc/agent\.conf\.rpmsave`)
	h.is("cat /etc/agent.conf /etc/agent.conf.rpmsave /etc/agent.kept", "ours later later too")
}

func TestAFileThatNoPackageOwnedIsPutBack(t *testing.T) {
	h := newHost(t)
	h.give(pkg("agent 1-1"))
	h.offer(pkg("agent 1-1"), configured("1-2"))
	h.sh("echo ours >/etc/agent.conf")
	h.run(allUpdates()).succeeds().says(`/etc/agent\.conf\.rpmorig`)
	h.run(back()).succeeds()
	h.is("cat /etc/agent.conf", "ours")
}

func TestAHalfWrittenConfigFileDoesNotTakeThePlaceOfTheEdit(t *testing.T) {
	h := withEditedConfig(t)
	h.write(stepHook, "#!/bin/sh\n[ $1 = pre ] || exit 0; rm $0; mv /etc/agent.conf /etc/agent.conf.rpmsave; echo half >/etc/agent.conf; pkill -KILL -x dnf\n")
	h.run(allUpdates()).fails()
	h.run(allUpdates()).succeeds()
	h.is("cat /etc/agent.conf.rpmsave", "ours")
}

func TestALockWhoseProcessIDIsReusedIsNoLock(t *testing.T) {
	h := withErrata(t)
	h.sh("for lock in /var/lib/dnf/rpmdb_lock.pid /var/cache/dnf/metadata_lock.pid; do mkdir -p ${lock%/*}; systemctl show -P MainPID kubelet >$lock; touch -d '9 days ago' $lock; done")
	h.run(security()).succeeds().neverSays("lock")
	h.has("alpha", "alpha-1-2")
}

func TestScriptletsGetTrueAnswersAndRestartNothing(t *testing.T) {
	h := newHost(t)
	h.write("/etc/systemd/system/busy.service", "[Service]\nExecStart=/bin/sh -c 'echo started >>/root/starts; exec sleep infinity'\n")
	h.write("/etc/systemd/system/idle.service", "[Service]\nExecStart=/bin/sh -c 'echo idle >>/root/starts'\n")
	asking := pkg("asking 1-2")
	asking.post = `for unit in busy idle absent; do systemctl -q is-active $unit && echo $unit >>/root/active; done
		systemctl restart busy && systemctl try-restart busy && systemctl start idle && systemctl stop busy && systemctl -q enable --now busy || echo refused >>/root/active
		systemctl is-active busy >>/root/active`
	h.give(pkg("asking 1-1"))
	h.offer(asking)
	h.sh("systemctl start busy")
	h.run(allUpdates()).succeeds()
	h.is("cat /root/active /root/starts", "busy active started")
}

func TestFinishingRebuildsTheDatabaseAndClearsYumsJournal(t *testing.T) {
	h := withErrata(t)
	h.failAt("beta")
	h.run(security()).fails()
	const identity = "stat -c %i /var/lib/rpm/rpmdb.sqlite"
	before := h.sh("ln /var/lib/rpm/rpmdb.sqlite /var/lib/pinned; " + identity)
	h.sh("rm " + stepHook + "; mkdir -p /var/lib/yum; touch /var/lib/yum/transaction-{all,done}.2031-01-01.10:00.00")
	h.run(security()).succeeds()
	if h.sh(identity) == before {
		t.Error("the database is the same file")
	}
	h.plan(security()).succeeds()
}

func TestRebuildingTheDatabaseLosesNoPackage(t *testing.T) {
	h := withErrata(t)
	h.give(rpm{name: "vendors", version: "1-1", undated: true})
	h.failAt("beta")
	h.run(security()).fails()
	h.sh("rm " + stepHook)
	h.run(security()).succeeds().says("not rebuilt.*vendors")
	h.has("beta vendors", "beta-1-2 vendors-1-1")
}

func TestDuplicatesAreNamedWhateverThePackage(t *testing.T) {
	h := withErrata(t)
	h.give(pkg("other 1-1"), pkg("other 1-2"), sideBySide("kmod-hba", "1-1"), sideBySide("kmod-hba", "1-2"))
	h.plan(security()).succeeds().says("two versions are installed of other,").neverSays("kmod-hba")
	h.give(pkg("alpha 0-9"))
	h.plan(security()).fails().says("two versions are installed of alpha, other", "dnf remove --duplicates")
}

func TestADnfThatCannotBeAskedIsARefusal(t *testing.T) {
	h := withErrata(t)
	h.sh("sed -i '1s|.*|#!/usr/libexec/platform-python|' $(realpath /usr/bin/dnf)")
	for program, cause := range map[string]string{
		"":                         "platform-python: no such file",
		`exec python3 -S "$@"`:     "No module named 'dnf'",
		"echo nonsense >&4":        "answer cannot be read",
		`echo '{"result": 7}' >&4`: "answer cannot be read",
		"exit 9":                   "ended with no answer",
	} {
		h.sh("rm -f /usr/libexec/platform-python")
		if program != "" {
			h.write("/usr/libexec/platform-python", "#!/bin/sh\n"+program+"\n")
		}
		h.run(security()).fails().says("dnf cannot be asked", cause)
	}
	h.has("alpha", "alpha-1-1")
}

func TestAPluginThatPrintsDoesNotSpoilTheAnswer(t *testing.T) {
	h := withErrata(t)
	h.write("/usr/lib/python3/dist-packages/dnf-plugins/chatty.py", "print('This system is not registered {')\n")
	h.plan(security()).succeeds()
}

func TestEachErratumThatDnfListsIsTaken(t *testing.T) {
	h := newHost(t)
	h.give(pkg("lettered2 v1.0-el8"))
	h.offer(pkg("lettered2 v1.1-el8 L1"))
	h.sh("sed -i 's/^\\[site/&-$basearch/' " + siteRepo)
	if errata := h.run(security()).succeeds().plan.Errata; ids(errata.Fixes) != "L1" || gapsOfRepos(errata) != 0 {
		t.Errorf("%+v", errata)
	}
	h.has("lettered2", "lettered2-v1.1-el8")
}

func TestFinishingGoesOnWithoutAPackageThatWasErasedWithItsFiles(t *testing.T) {
	h := newHost(t)
	inDirectory := func(version string) rpm { return rpm{name: "agent", version: version, config: "/etc/agent/conf"} }
	h.give(inDirectory("1-1"), pkg("alpha 1-1"))
	h.offer(inDirectory("1-2"), pkg("alpha 1-2"))
	h.sh("echo ours >/etc/agent/conf")
	h.failAt("agent")
	h.run(allUpdates()).fails()
	h.sh("rpm -e agent; rm -r /etc/agent " + stepHook)
	h.run(allUpdates()).succeeds().says("agent has been erased since")
	h.has("agent alpha", "alpha-1-2")
	h.sh("test ! -e /etc/agent")
}
