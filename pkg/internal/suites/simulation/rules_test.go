package simulation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/host/install"
)

// ledger is what the rules remember of a node. They go by the world's own truth, never by the tool's records.
type ledger struct {
	// raised is set while the pool has been over its maxUnavailable ever since a run took this node. It is how to count that.
	raised func(*machine) bool
	// changedBy is the run that last began to change packages, until the node has been returned.
	changedBy string
	aim       packages
	// lastChange is the one that has brought it the new packages, or has begun to.
	lastChange hoststate.ChangeRef
	// begunAs is its last transaction's change.
	begunAs hoststate.ChangeRef
	// These are as of the first install that was asked for since the node was last returned.
	hadOldPackages, daemonSetWasReady bool
	// lastWriter is the run that last wrote to the Node.
	lastWriter string
	writtenAt  time.Time
	// listedReady says that the DaemonSet's pod was Ready when a run last listed it.
	listedReady        bool
	upgraded, repaired bool
	// inPlace says that the last transaction was made with no drain.
	inPlace               bool
	returnedAt, stoppedAt time.Time
	returnedBy            string
	hooked                map[string]bool
	// mayFire says that it has been armed, and has not installed at boot since.
	mayFire bool
	firedAt time.Time
	// firedOn is what it had as it last began to.
	firedOn packages
	// wasOut says that a run may know the node as out of service.
	wasOut bool
}

// inFlight is how old the host's word may be by the time that a run acts on it.
const inFlight = 30 * time.Second

var waitOnTheCluster = regexp.MustCompile(`^waiting for .*(working on this node|its turn|MCO|MCD|Lease in|to open)`)

func (w *world) rule(holds bool, format string, args ...any) {
	if !holds && w.broken == "" {
		w.broken, w.brokenAt = fmt.Sprintf(format, args...), len(w.trace)
	}
}

func (m *machine) provenDown() bool {
	return !m.kubelet || !m.lastDown.IsZero() && time.Since(m.lastDown) < inFlight
}

func (w *world) checkPools() {
	for _, m := range w.machines {
		if m.raised != nil && w.count(m.pool, func(other *machine) bool { return other != m && m.raised(other) }) < w.maxUnavailable[m.pool] {
			m.raised = nil
		}
	}
}

func (m *machine) broken() bool {
	return m.hadOldPackages && (m.suffers(unitFails) || m.suffers(kubeletExits) || m.suffers(daemonSetFails) && m.daemonSetWasReady)
}

func (m *machine) recorded() bool { return m.node.Annotations["rhel-upgrade/run"] != "" }

func (c *client) checkLease(m *machine, doing string) {
	holder := c.w.leases["node-"+m.name].Holder
	c.w.rule(holder == c.name, "%s %s on %s while its Lease is with %q", c.name, doing, m.name, holder)
	c.w.rule(!m.coreOS, "%s %s on %s, which runs CoreOS", c.name, doing, m.name)
}

func (c *client) checkConsent(m *machine, doing string) {
	c.w.rule(c.answer == "" || slices.Contains(c.agreed, m.name), "%s %s on %s without the admin's yes", c.name, doing, m.name)
}

func (c *client) checkEdit(m *machine, cordoned, recorded bool) {
	w, was := c.w, m.node.Spec.Unschedulable
	c.checkLease(m, "writes")
	c.noteRecord(m)
	m.lastWriter, m.writtenAt, m.wasOut = c.name, time.Now(), m.wasOut || recorded
	if was && !cordoned {
		w.rule(m.cordonIsOurs() && !m.mcoWantsCordon(), "%s lifts %s's cordon, which is not ours to lift", c.name, m.name)
	}
	if was && !cordoned || m.inPlace && m.recorded() && !recorded {
		w.rule(m.changedBy == "" || m.booted == m.installed && m.installed == m.aim && !m.installing,
			"%s uncordons %s, which does not run what %s began to install", c.name, m.name, m.changedBy)
		w.rule(m.changedBy == "" || !m.broken(), "%s uncordons %s, on which the install broke something", c.name, m.name)
	}
	switch taken := recorded && (!m.recorded() || cordoned && !was); {
	case !recorded:
		w.rule(!m.recorded() || m.installed != halfInstalled, "%s removes the Node's record of %s's unfinished install", c.name, m.name)
		m.raised, m.changedBy, m.upgraded = nil, "", m.upgraded && c.errand != lifecycle.ToAbort // which runs no hooks
	case !taken:
	case m.installed == halfInstalled: // it serves nothing, though its Node may not show that yet
	case m.provenDown() && m.unavailable(), m.has("lastAppliedDrain") == "drain-"+m.has("desiredConfig"):
	case was: // it counted already, but was serving, as other cordoned nodes are
		m.raised = func(other *machine) bool { return !other.idle() || other.recorded() && other.raised == nil }
	default:
		m.raised = func(other *machine) bool { return other.unavailable() || other.inPlace && other.changedBy != "" }
	}
	if recorded && !m.recorded() {
		c.checkConsent(m, "cordons")
	}
}

func (c *client) checkDisruption(m *machine, doing string) {
	c.checkLease(m, doing)
	c.checkConsent(m, doing)
	c.w.rule(c.serial == 0 || slices.Contains(c.batch, m.name), "%s %s on %s, for which its play can run no hook", c.name, doing, m.name)
	c.w.rule(m.raised == nil || c.w.large, "%s %s on %s, with which it took pool %s over its maxUnavailable", c.name, doing, m.name, m.pool)
	c.w.rule(c.notAfter.IsZero() || !time.Now().After(c.notAfter), "%s %s on %s after its window has closed", c.name, doing, m.name)
	c.w.rule(c.interruptedAt.IsZero() || !time.Now().After(c.interruptedAt), "%s %s on %s after an interrupt", c.name, doing, m.name)
}

func (c *client) checkEviction(m *machine) {
	c.checkDisruption(m, "evicts")
	c.w.rule(m.node.Spec.Unschedulable || time.Since(m.cordonChanged) < inFlight, "%s goes on evicting from %s, whose cordon has been lifted", c.name, m.name)
}

func (c *client) checkRequest(m *machine, request agent.Request) {
	switch {
	case request.Op == agent.OpInstall && request.Run.BootID != "":
		c.checkDisruption(m, "asks for an install")
		c.checkNeighboursAtInstall(m, request.Run)
		c.w.rule(request.Run.RequireEmpty || m.provenDown(), "%s turns off the check for workloads on %s, whose kubelet runs", c.name, m.name)
		c.w.rule(request.Run.Rollback == c.back || c.backOnFailure && m.changedBy != "", "%s takes %s in a direction that nobody asked for", c.name, m.name)
		c.w.rule(!request.Run.Rollback || c.w.patch, "%s rolls %s back across a minor", c.name, m.name)
		c.w.rule(request.Run.InPlace && c.reboot != upgrade.Always || !request.Run.InPlace && (c.reboot != upgrade.Never || request.Run.Rollback),
			"%s does not keep to --reboot=%s on %s", c.name, c.reboot, m.name)
		c.w.rule(m.config != oldConfig, "%s asks for new packages on %s's old config", c.name, m.name)
		c.w.rule(c.until == "" || slices.Index(lifecycle.Steps, c.until) >= slices.Index(lifecycle.Steps, "install"), "%s goes past --until %s", c.name, c.until)
	case request.Op == agent.OpFinish, request.Op == agent.OpForgetRun:
		c.checkLease(m, "tidies up")
	case request.Op == agent.OpRepair, slices.Contains(changesTheHost, request.Op):
		c.checkLease(m, "changes the host")
		c.w.rule(c.answer != "n", "%s changes the host %s after a no", c.name, m.name)
	}
}

// checkTransaction allows for the containers of a kubelet that has died: once they are evicted, only the reboot can stop them.
func (m *machine) checkTransaction(c *client, hadKubelet, resumed bool) {
	m.inPlace = m.run.InPlace
	if m.inPlace {
		m.w.seen[installedInPlace] = true
	}
	m.w.rule(m.inPlace || m.running == 0 || !hadKubelet && m.evicted >= m.running, "%s changes packages on %s under %d workloads", c.name, m.name, m.running)
	m.checkChange(c)
	m.aim = newPackages
	if m.run.Rollback {
		m.aim = oldPackages
	}
	if m.changedBy == "" {
		m.hadOldPackages, m.daemonSetWasReady = m.installed == oldPackages, m.listedReady
	}
	m.w.rule(m.booted != m.aim || !hadKubelet || m.provenDown() || resumed, "%s reboots %s, which is up to date", c.name, m.name)
	m.changedBy, m.upgraded = c.name, true
	delete(m.hooked, lifecycle.PreUncordon)
	delete(m.hooked, lifecycle.PostUpgrade)
}

func (m *machine) checkFiring() {
	m.w.seen[installedAtBoot] = true
	m.w.rule(m.mayFire, "%s installs at boot, and is not armed", m.name)
	m.w.rule(m.config != oldConfig, "%s installs at boot on its old config", m.name)
	if m.run.Patch > 0 {
		m.w.seen[patchedAtBoot] = true
		m.w.rule(releaseOf(m.config) == patchRelease.String(), "%s installs at boot before the patch release has come", m.name)
		m.w.rule(m.has("lastAppliedDrain") == "drain-"+m.config, "%s installs in a boot that the MCO has not drained it for", m.name)
	}
	if m.installed == oldPackages {
		m.lastChange = m.run.Author.Change
	}
	m.aim = newPackages // this overtakes a rollback that only had its hooks left
	m.mayFire, m.begunAs = false, m.run.Author.Change
	m.firedAt, m.firedOn = time.Now(), m.installed
}

func (m *machine) checkFootprint() {
	safe := m.footprint.Hold == install.HoldEveryBoot && m.footprint.BootUnit
	m.w.rule(m.installed != halfInstalled || safe, "%s is half installed, with %+v", m.name, m.footprint)
}

func (m *machine) checkForgetting(c *client) {
	m.w.rule(m.installed != halfInstalled, "%s removes the record and the files of %s's unfinished install", c.name, m.name)
}

func (c *client) checkPasswordTry(m *machine) {
	c.w.rule(!c.passwordTried[m.name], "%s tries a refused password on %s again", c.name, m.name)
	c.passwordTried[m.name] = true
}

// checkPatience is for waits on the cluster. Those on a host last as long as a request may be silent.
func (c *client) checkPatience(u journal.Update) {
	still := min(time.Since(c.stepBegan[u.Node]), time.Since(c.w.changedAt))
	c.w.rule(still < longestWait || !waitOnTheCluster.MatchString(u.Text), "%s is still %s, where nothing has changed for %s", c.name, u.Text, still)
}

func (c *client) checkHookEnd(began time.Time) {
	c.w.do(func() {
		c.w.rule(c.dead || !c.interruptedAt.After(began) || time.Since(c.interruptedAt) < time.Second, "%s lets a hook run on after an interrupt", c.name)
	})
}

func (c *client) checkConnections() {
	inService := 0
	if c.rolling { // a node may connect as soon as it has its turn
		inService -= c.w.maxUnavailable["worker"] + c.w.maxUnavailable["infra"]
	}
	for l := range c.links {
		if !l.m.wasOut {
			inService++
		}
	}
	c.w.rule(inService <= c.parallel, "%s has %d connections open to nodes in service, with --parallel %d", c.name, inService, c.parallel)
}

// checkReport holds what a run says of each node against what it did there.
func (c *client) checkReport(results []noderesult.Result) {
	w := c.w
	c.checkNoneBeganAfterAFailure(results)
	c.checkNoRefusalHeldADeadNode(results)
	w.rule(len(c.links) == 0, "%s leaves %d connections open", c.name, len(c.links))
	for _, r := range results {
		m, cause := w.machine(r.Node), ""
		if len(r.Problems) > 0 {
			cause = r.Problems[0].Cause
		}
		w.log("%s: %s says %s at %q: %s [%s]", r.Node, c.name, r.Outcome, r.Step, cause, r.State)
		w.seen[string(r.Outcome)] = true
		if r.RolledBack && !c.back {
			w.seen[rolledBackOnFailure] = true
			w.rule(r.Outcome == noderesult.Failed, "%s rolls %s back and calls that %s", c.name, m.name, r.Outcome)
		}
		w.seen[soaked] = w.seen[soaked] || r.Soaked
		w.rule(r.Outcome != noderesult.Aborted || m.lastWriter != c.name || !m.recorded(), "%s calls %s aborted and leaves its record", c.name, m.name)
		if c.errand != lifecycle.ToUpgrade || m.deleted {
			continue
		}
		if r.LeftAlone {
			w.seen[leftAlone] = true
			w.rule(m.lastWriter != c.name, "%s says that it has left %s alone", c.name, m.name)
		}
		succeeded := r.Outcome == noderesult.Upgraded || r.Outcome == noderesult.Unchanged || r.Outcome == noderesult.Repaired || r.Outcome == noderesult.RolledBack
		leftOut, admits := m.cordonBy == c.name && m.recorded(), strings.Contains(r.State, "cordoned") || strings.HasPrefix(r.State, "unknown")
		w.rule(r.Outcome != "" && (succeeded || r.State != ""), "%s does not say how it left %s", c.name, m.name)
		// A run that goes the other way may have had the node since.
		alone := !slices.ContainsFunc(w.clients, func(other *client) bool { return other.back != c.back || other != c && other.backOnFailure })
		alone = alone && (!c.back || m.firedAt.Before(c.began))
		w.rule(!succeeded || !alone || r.LeftAlone || m.installed != map[bool]packages{false: oldPackages, true: newPackages}[c.back], "%s calls %s %s, which has the wrong packages", c.name, m.name, r.Outcome)
		w.rule(!leftOut || admits || m.lastWriter != c.name, "%s leaves %s cordoned and says %q", c.name, m.name, r.State)
		w.rule(m.changedBy != c.name || !succeeded && r.State != noderesult.InService && !strings.Contains(r.State, "no package"),
			"%s has changed packages on %s, and says %s, %q", c.name, m.name, r.Outcome, r.State)
		liftedSince := m.cordonChangedBy != c.name && !m.cordonChanged.Before(m.writtenAt) // a fault can come in the instant of a write
		w.rule(m.changedBy != c.name || m.lastWriter != c.name || r.Outcome != noderesult.Failed || c.wasCutOff || m.node.Spec.Unschedulable || liftedSince,
			"%s leaves %s schedulable after its install has failed", c.name, m.name)
		unchanged := !strings.Contains(m.node.Annotations["rhel-upgrade/run"], `"changed":true`)
		w.rule(!leftOut || !unchanged || m.lastWriter != c.name || c.wasCutOff || r.Outcome == noderesult.Stopped, "%s strands %s, on which nothing has changed", c.name, m.name)
	}
}

const (
	rolledBackOnFailure = "failed and rolled back"
	installedInPlace    = "installed in place"
	installedAtBoot     = "installed at boot"
	patchedAtBoot       = "installed a patch release at boot"
)

// checkRolledBack is for after the run that finishes the rollbacks.
func (w *world) checkRolledBack(results []noderesult.Result, began time.Time) {
	for _, r := range results {
		m := w.machine(r.Node)
		isBack := m.booted == oldPackages && m.installed == oldPackages
		// A patch release that waited for the node comes as soon as it is back, and brings what it is armed with.
		wasBack := m.firedAt.After(began) && m.firedOn == oldPackages
		w.rule(len(r.Problems) == 0 && (isBack || wasBack) && !m.recorded(), "with no faults, a rollback run again has %s %s", r.Node, r.Outcome)
	}
}

// checkFinished is for after the one run that follows the faults.
func (w *world) checkFinished(results []noderesult.Result) {
	for _, r := range results {
		w.rule(len(r.Problems) == 0, "with no faults, the last run has %s %s", r.Node, r.Outcome)
	}
	for _, m := range w.machines {
		if m.deleted || m.coreOS {
			continue
		}
		w.rule(m.installed == newPackages && m.booted == newPackages && m.run == nil && len(m.staged) == 0, "%s is not upgraded and tidy at the end", m.name)
		w.rule(m.healthLeaseHolder() != healthcheck.Holder, "%s is left out of the reach of Node Health Check", m.name)
		w.rule(m.arm == nil && m.footprint == install.Footprint{} && m.node.Annotations["rhel-upgrade/armed"] == "", "%s is left armed, or with %+v", m.name, m.footprint)
		w.rule(!m.recorded() && m.node.Annotations["rhel-upgrade/owed"]+m.node.Annotations["rhel-upgrade/staged"] == "" && (!m.cordonIsOurs() || m.mcoWantsCordon() || m.has("lastAppliedDrain") != m.has("desiredDrain")),
			"%s is left with our cordon or annotations", m.name)
		for _, point := range lifecycle.HookPoints {
			w.rule(!m.upgraded || m.hooked[point] || m.inPlace && point != lifecycle.PostUpgrade, "%s is upgraded, and its %s hook has not succeeded", m.name, point)
		}
	}
}
