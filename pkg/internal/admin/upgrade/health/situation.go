// Package health judges one node: whether the MCO is out of its way, and whether it is sound after an install.
package health

import (
	"cmp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// Situation is where a node stands with the MCO, worded as what the upgrade waits for.
type Situation string

// The situations.
const (
	Ready      Situation = ""
	MCDBusy    Situation = "MCD to finish what it is doing"
	Drifted    Situation = "the drifted files to be restored"
	TurnToCome Situation = "the MCO to give the node the new config"
)

// Look is what has been seen of a node. Its methods are pure.
type Look struct {
	Snapshot *gate.Snapshot
	Node     *corev1.Node
	// Record is ours on that Node, or nil.
	Record *nodestate.Run
	Facts  *agent.Facts
	To     release.Minor
	// Patch is the least that a config of that minor has to be of.
	Patch int
	// These are the host's plan in short.
	Drift, Disruptive, InPlace bool
	// Undoing says that the packages that are to go may be what ails MCD.
	Undoing bool
}

// Situation is where the node stands. An error is a refusal.
func (l Look) Situation() (Situation, error) {
	pool, disputed := l.Snapshot.PoolOf(l.Node)
	state, reason := l.Node.Annotations[nodestate.State], l.Node.Annotations[nodestate.Reason]
	degradedByDrift := state == nodestate.Degraded && gate.IsDrift(reason)
	switch {
	case pool == nil:
		return Ready, problem.New("the node is in no single machine config pool (claimed by: %s)", cmp.Or(strings.Join(disputed, ", "), "none")).
			Then("correct its labels: oc get node %s --show-labels", l.Node.Name)
	case l.Facts.Run.HalfInstalled(): // half installed, which only finishing can mend
		return Ready, nil
	case state == "":
		return Ready, problem.New("MCD has never reported on the node").Then("oc -n openshift-machine-config-operator get pods -o wide")
	case state == nodestate.Unreconcilable || state == nodestate.Degraded && !degradedByDrift && !l.Undoing:
		return Ready, problem.New("MCD is %s: %s", state, reason).Then("remove that cause first; rhel-upgrade status has the remedy")
	}

	hasConfig, err := l.HasConfig()
	if err != nil {
		return Ready, err
	}
	if !hasConfig && !nodestate.Updating(l.Node) {
		if err := l.checkConfigIsComing(pool); err != nil {
			return Ready, err
		}
	}
	switch {
	case l.MidUpdate():
		return MCDBusy, nil
	case l.Drift && (degradedByDrift && l.Facts.MCDRunning || !l.Disruptive || !hasConfig):
		return Drifted, nil
	case l.Facts.MCDRunning && (degradedByDrift || nodestate.Updating(l.Node)):
		return MCDBusy, nil
	case !hasConfig:
		return TurnToCome, nil
	case l.Facts.MCDRunning && l.Facts.ForceFile && l.Disruptive:
		return Ready, ForceFileProblem()
	}
	return Ready, nil
}

func (l Look) PoolName() string {
	if pool, _ := l.Snapshot.PoolOf(l.Node); pool != nil {
		return pool.Name
	}
	return ""
}

func (l Look) IdleAndDegraded() bool {
	return l.Node.Annotations[nodestate.State] == nodestate.Degraded && !l.MidUpdate()
}

// MidUpdate reports whether files may differ from currentconfig only because they are being written.
// The state cannot tell: a Degraded node stays Degraded while it updates.
func (l Look) MidUpdate() bool {
	// A request to drain stands until its update is confirmed, even if the node has been given another config since.
	drainedFor := strings.TrimPrefix(l.Node.Annotations[nodestate.DesiredDrain], "drain-")
	written := l.Facts.Config != nil && slices.Contains([]string{l.Node.Annotations[nodestate.DesiredConfig], drainedFor}, l.Facts.Config.Name)
	// It also outlives the daemon that made it, and the next one may be stuck on drift.
	stuck := l.Facts.MCDValidating && !l.Facts.ForceFile
	draining := nodestate.Updating(l.Node) && nodestate.MCOWantsCordon(l.Node) && !written && !stuck
	working := l.Node.Annotations[nodestate.State] == nodestate.Working || draining
	return l.Facts.Stopping || l.Facts.Installing || l.Facts.MCDRunning && working
}

// Config describes what MCD will validate against.
func (l Look) Config() *agent.ConfigInfo {
	if l.Facts.Config != nil {
		return l.Facts.Config
	}
	return DescribeConfig(l.Snapshot.Config(l.Node.Annotations[nodestate.CurrentConfig]))
}

func DescribeConfig(config *mcfgv1.MachineConfig) *agent.ConfigInfo {
	if config == nil {
		return nil
	}
	return &agent.ConfigInfo{
		Name: config.Name, OSImageURL: config.Spec.OSImageURL,
		Release: config.Annotations[release.VersionAnnotation], ControllerVersion: config.Annotations[release.ControllerAnnotation],
	}
}

func (l Look) HasConfig() (bool, error) {
	config := l.Config()
	if config == nil {
		return false, problem.New("neither the host nor the cluster has the node's current config").Then("rhel-upgrade status")
	}
	// The cluster's copy wins: a new release may keep a config's name, and only the cluster's annotations change.
	config = cmp.Or(DescribeConfig(l.Snapshot.Config(config.Name)), config)
	if minor, err := release.ParseMinor(config.Release); err == nil && minor > l.To {
		return false, problem.New("the node's config is of release %s, which is newer than %s", config.Release, l.To).Then("check the cluster's version: oc get clusterversion")
	}
	return l.IsOfRelease(config), nil
}

func (l Look) IsOfRelease(config *agent.ConfigInfo) bool {
	if config == nil {
		return false
	}
	if version, err := release.ParseVersion(config.Release); err == nil {
		return version.Reaches(release.Version{Minor: l.To, Patch: l.Patch})
	}
	// Configs name their release only from 4.7.
	pool, _ := l.Snapshot.PoolOf(l.Node)
	if l.To >= 7 || pool == nil || !l.operatorUpgraded() || config.OSImageURL == "" || config.OSImageURL != l.Snapshot.OSImages.Data["osImageURL"] {
		return false
	}
	return slices.ContainsFunc(pool.Spec.Configuration.Source, func(source corev1.ObjectReference) bool {
		base := DescribeConfig(l.Snapshot.Config(source.Name))
		return base != nil && base.ControllerVersion != "" && base.ControllerVersion == config.ControllerVersion
	})
}

func (l Look) operatorUpgraded() bool {
	if l.Snapshot.OSImages == nil {
		return false
	}
	minor, err := release.ParseMinor(l.Snapshot.OSImages.Data["releaseVersion"])
	return err == nil && minor == l.To
}

func (l Look) checkConfigIsComing(pool *mcfgv1.MachineConfigPool) error {
	switch {
	case !l.IsOfRelease(DescribeConfig(l.Snapshot.Config(pool.Spec.Configuration.Name))):
		return problem.New("the Machine Config Operator has not rendered a %s config for pool %s yet, and the new packages would break the old one", l.To, pool.Name).
			Then("wait for the cluster's update to reach it: oc get clusteroperator machine-config")
	case pool.Spec.Paused && l.Facts.Arm.WaitsFor(release.Version{Minor: l.To}):
		return problem.New("the node is armed, and installs %s when the MCO reboots it, but pool %s is paused", l.To, pool.Name).
			Then("once rhel-upgrade status shows all its RHEL nodes as armed, unpause the pool")
	case pool.Spec.Paused:
		return problem.New("pool %s is paused, so the node still has the last release's config, which the %s packages would break", pool.Name, l.To).
			Then("run rhel-upgrade arm --to %s --pool %s, then unpause the pool", l.To, pool.Name)
	}
	return nil
}

// CheckAPIServer keeps the kubelet from getting ahead of the API server.
func CheckAPIServer(snapshot *gate.Snapshot, to release.Minor) error {
	version := snapshot.APIServerVersion()
	if minor, err := release.KubeMinor(version); err != nil || minor < to.Kube() {
		return problem.New("the API server is at %s, and no kubelet of 1.%d may be installed before it has reached that", cmp.Or(version, "an unknown version"), to.Kube()).
			Then("wait for the cluster's update to get there: oc get clusteroperator kube-apiserver")
	}
	return nil
}

// Order sorts as the MCO does, by zone and then by age, after the nodes that are unavailable already.
func (l Look) Order(s Situation) string {
	rank := "3"
	switch {
	case l.Node.Spec.Unschedulable, !nodestate.Ready(l.Node), nodestate.Failing(l.Node):
		rank = "0"
	case nodestate.Updating(l.Node):
		rank = "1"
	case s == TurnToCome: // before those that are ready, whose place it would hold if the MCO got to it meanwhile
		rank = "2"
	}
	zone := cmp.Or(l.Node.Labels[corev1.LabelTopologyZone], "~")
	return strings.Join([]string{rank, zone, l.Node.CreationTimestamp.UTC().Format("20060102T150405Z"), l.Node.Name}, " ")
}
