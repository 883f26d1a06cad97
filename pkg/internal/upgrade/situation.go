package upgrade

import (
	"cmp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// situation is where a node stands with the MCO, worded as what the upgrade waits for.
type situation string

const (
	ready      situation = ""
	mcdBusy    situation = "MCD to finish what it is doing"
	drifted    situation = "the drifted files to be restored"
	turnToCome situation = "the MCO to give the node the new config"
)

// look is all that decides a situation.
type look struct {
	snapshot *gate.Snapshot
	node     *corev1.Node
	facts    *agent.Facts
	to       release.Minor
	// These are the host's plan in short.
	drift, disruptive, inPlace bool
	// undoing says that the packages that are to go may be what ails MCD.
	undoing bool
}

// situation is pure. An error is a refusal.
func (l look) situation() (situation, error) {
	pool, disputed := l.snapshot.PoolOf(l.node)
	state, reason := l.node.Annotations[nodestate.State], l.node.Annotations[nodestate.Reason]
	degradedByDrift := state == nodestate.Degraded && gate.IsDrift(reason)
	switch {
	case pool == nil:
		return ready, problem.New("the node is in no single machine config pool (claimed by: %s)", cmp.Or(strings.Join(disputed, ", "), "none")).
			Then("correct its labels: oc get node %s --show-labels", l.node.Name)
	case l.facts.Run.HalfInstalled(): // half installed, which only finishing can mend
		return ready, nil
	case state == "":
		return ready, problem.New("MCD has never reported on the node").Then("oc -n openshift-machine-config-operator get pods -o wide")
	case state == nodestate.Unreconcilable || state == nodestate.Degraded && !degradedByDrift && !l.undoing:
		return ready, problem.New("MCD is %s: %s", state, reason).Then("remove that cause first; rhel-upgrade status has the remedy")
	}

	hasConfig, err := l.hasConfig()
	if err != nil {
		return ready, err
	}
	if !hasConfig && !nodestate.Updating(l.node) {
		if err := l.checkConfigIsComing(pool); err != nil {
			return ready, err
		}
	}
	switch {
	case l.midUpdate():
		return mcdBusy, nil
	case l.drift && (degradedByDrift && l.facts.MCDRunning || !l.disruptive || !hasConfig):
		return drifted, nil
	case l.facts.MCDRunning && (degradedByDrift || nodestate.Updating(l.node)):
		return mcdBusy, nil
	case !hasConfig:
		return turnToCome, nil
	case l.facts.MCDRunning && l.facts.ForceFile && l.disruptive:
		return ready, forceFileProblem()
	}
	return ready, nil
}

func (l look) poolName() string {
	if pool, _ := l.snapshot.PoolOf(l.node); pool != nil {
		return pool.Name
	}
	return ""
}

func (l look) idleAndDegraded() bool {
	return l.node.Annotations[nodestate.State] == nodestate.Degraded && !l.midUpdate()
}

// midUpdate reports whether files may differ from currentconfig only because they are being written.
// The state cannot tell: a Degraded node stays Degraded while it updates.
func (l look) midUpdate() bool {
	// A request to drain stands until its update is confirmed, even if the node has been given another config since.
	drainedFor := strings.TrimPrefix(l.node.Annotations[nodestate.DesiredDrain], "drain-")
	written := l.facts.Config != nil && slices.Contains([]string{l.node.Annotations[nodestate.DesiredConfig], drainedFor}, l.facts.Config.Name)
	// It also outlives the daemon that made it, and the next one may be stuck on drift.
	stuck := l.facts.MCDValidating && !l.facts.ForceFile
	draining := nodestate.Updating(l.node) && nodestate.MCOWantsCordon(l.node) && !written && !stuck
	working := l.node.Annotations[nodestate.State] == nodestate.Working || draining
	return l.facts.Stopping || l.facts.Installing || l.facts.MCDRunning && working
}

// config describes what MCD will validate against.
func (l look) config() *agent.ConfigInfo {
	if l.facts.Config != nil {
		return l.facts.Config
	}
	return describeConfig(l.snapshot.Config(l.node.Annotations[nodestate.CurrentConfig]))
}

func describeConfig(config *mcfgv1.MachineConfig) *agent.ConfigInfo {
	if config == nil {
		return nil
	}
	return &agent.ConfigInfo{
		Name: config.Name, OSImageURL: config.Spec.OSImageURL,
		Release: config.Annotations[release.VersionAnnotation], ControllerVersion: config.Annotations[release.ControllerAnnotation],
	}
}

func (l look) hasConfig() (bool, error) {
	config := l.config()
	if config == nil {
		return false, problem.New("neither the host nor the cluster has the node's current config").Then("rhel-upgrade status")
	}
	// The cluster's copy wins: a new release may keep a config's name, and only the cluster's annotations change.
	config = cmp.Or(describeConfig(l.snapshot.Config(config.Name)), config)
	if minor, err := release.ParseMinor(config.Release); err == nil && minor > l.to {
		return false, problem.New("the node's config is of release %s, which is newer than %s", config.Release, l.to).Then("check the cluster's version: oc get clusterversion")
	}
	return l.isOfRelease(config), nil
}

func (l look) isOfRelease(config *agent.ConfigInfo) bool {
	if config == nil {
		return false
	}
	if minor, err := release.ParseMinor(config.Release); err == nil {
		return minor == l.to
	}
	// Configs name their release only from 4.7.
	pool, _ := l.snapshot.PoolOf(l.node)
	if l.to >= 7 || pool == nil || !l.operatorUpgraded() || config.OSImageURL == "" || config.OSImageURL != l.snapshot.OSImages.Data["osImageURL"] {
		return false
	}
	return slices.ContainsFunc(pool.Spec.Configuration.Source, func(source corev1.ObjectReference) bool {
		base := describeConfig(l.snapshot.Config(source.Name))
		return base != nil && base.ControllerVersion != "" && base.ControllerVersion == config.ControllerVersion
	})
}

func (l look) operatorUpgraded() bool {
	if l.snapshot.OSImages == nil {
		return false
	}
	minor, err := release.ParseMinor(l.snapshot.OSImages.Data["releaseVersion"])
	return err == nil && minor == l.to
}

func (l look) checkConfigIsComing(pool *mcfgv1.MachineConfigPool) error {
	switch {
	case !l.isOfRelease(describeConfig(l.snapshot.Config(pool.Spec.Configuration.Name))):
		return problem.New("the Machine Config Operator has not rendered a %s config for pool %s yet, and the new packages would break the old one", l.to, pool.Name).
			Then("wait for the cluster's update to reach it: oc get clusteroperator machine-config")
	case pool.Spec.Paused && l.facts.Arm.Waiting() && l.facts.Arm.To == l.to:
		return problem.New("the node is armed, and installs %s when the MCO reboots it, but pool %s is paused", l.to, pool.Name).
			Then("once rhel-upgrade status shows all its RHEL nodes as armed, unpause the pool")
	case pool.Spec.Paused:
		return problem.New("pool %s is paused, so the node still has the last release's config, which the %s packages would break", pool.Name, l.to).
			Then("run rhel-upgrade arm --to %s --pool %s, then unpause the pool", l.to, pool.Name)
	}
	return nil
}

// checkAPIServer keeps the kubelet from getting ahead of the API server.
func checkAPIServer(snapshot *gate.Snapshot, to release.Minor) error {
	version := snapshot.APIServerVersion()
	if minor, err := release.KubeMinor(version); err != nil || minor < to.Kube() {
		return problem.New("the API server is at %s, and no kubelet of 1.%d may be installed before it has reached that", cmp.Or(version, "an unknown version"), to.Kube()).
			Then("wait for the cluster's update to get there: oc get clusteroperator kube-apiserver")
	}
	return nil
}

// order sorts as the MCO does, by zone and then by age, after the nodes that are unavailable already.
func (l look) order(s situation) string {
	rank := "3"
	switch {
	case nodestate.Down(l.node), nodestate.Failing(l.node):
		rank = "0"
	case nodestate.Updating(l.node):
		rank = "1"
	case s == turnToCome: // before those that are ready, whose place it would hold if the MCO got to it meanwhile
		rank = "2"
	}
	zone := cmp.Or(l.node.Labels[corev1.LabelTopologyZone], "~")
	return strings.Join([]string{rank, zone, l.node.CreationTimestamp.UTC().Format("20060102T150405Z"), l.node.Name}, " ")
}
