package gate

import (
	"cmp"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"rhel-upgrade/pkg/internal/common/release"
)

// AssessUpdate says whether it is safe to start an update to a version such as "4.18" or "4.18.5".
// It has the findings of Assess, and needs all the ClusterOperators in the snapshot.
// A version that the cluster cannot take next is an error.
func AssessUpdate(s *Snapshot, pool, version string) (Report, error) {
	update, err := release.ParseVersion(version)
	if err != nil {
		return Report{}, err
	}
	return assess(s, pool, update)
}

func (a *assessment) checkUpdate() error {
	now, err := release.ParseVersion(a.report.Release)
	to := a.update
	switch {
	case to.Minor == 0 || err != nil:
		return nil
	case to.Minor < now.Minor, to.Minor == now.Minor && to.Patch != 0 && to.Patch < now.Patch:
		return fmt.Errorf("the cluster is at %s, already past %s; name the release that it takes next", a.report.Release, to)
	case to.Minor > now.Minor+1:
		return fmt.Errorf("the cluster is at %s, and takes one minor at a time; ask about %s first", a.report.Release, now.Minor+1)
	}
	return nil
}

func (a *assessment) toNewMinor() bool { return a.update.Minor > a.minor }

// allowedSkew is 2 on the even releases alone, which is what lets a paused pool skip an odd one.
func allowedSkew(to release.Minor) int { return supportedSkew - int(to)%2 }

// judgeSkewAfterUpdate counts on no arming, as the API server is updated before any node.
func (n *nodeCase) judgeSkewAfterUpdate() {
	to := n.update.Minor
	if to == 0 || n.kubelet == 0 || n.row.OS == Windows {
		return
	}
	if skew := to.Kube() - n.kubelet; skew > allowedSkew(to) {
		n.find(KubeletSkewAfterUpdate, n.versionRemedy(), "kubelet 1.%d would be %d minors behind the API server of %s, which allows %d", n.kubelet, skew, to, allowedSkew(to))
	}
}

func (a *assessment) judgeUpdate() {
	if a.update.Minor == 0 {
		return
	}
	a.report.To = a.update.String()
	a.judgeOperators()
	for i := range a.report.Findings {
		finding := &a.report.Findings[i]
		finding.Severity = a.severityForUpdate(*finding)
	}
}

// ofAPause are what a pool shows that has been paused on purpose, as on the way from one even release to the next.
var ofAPause = []Code{PoolPaused, KubeletBehind, RuntimeBehind, NodeConfigBehind, ControllerVersionMismatch}

func (a *assessment) severityForUpdate(f Finding) Severity {
	paused := a.pools[f.Pool] != nil && a.pools[f.Pool].row.Paused
	switch {
	case f.Code == RHELBlocksNextRelease && a.update.Minor > release.Newest:
		return Blocker
	case (f.Code == NodeNotArmed || f.Code == ArmingFailed) && a.meetsNewMinor(f.Node):
		return Blocker
	case paused && slices.Contains(ofAPause, f.Code):
		return Warning
	}
	return f.Severity
}

// meetsNewMinor is also true in a paused pool that an earlier update has left behind.
func (a *assessment) meetsNewMinor(node string) bool {
	i := slices.IndexFunc(a.report.Nodes, func(row Node) bool { return row.Name == node })
	kubelet, _ := release.KubeMinor(a.report.Nodes[i].Kubelet)
	return kubelet < a.update.Minor.Kube()
}

// alwaysRead are the operators that any snapshot has. No cluster has those alone.
var alwaysRead = []string{"kube-apiserver", "machine-config"}

func (a *assessment) judgeOperators() {
	s := a.snapshot
	if !slices.ContainsFunc(s.Operators, func(operator configv1.ClusterOperator) bool { return !slices.Contains(alwaysRead, operator.Name) }) {
		a.add(FactMissing, "", "", "oc get clusteroperators", "not all ClusterOperators are known; an account needs the right to list them, which this release's rbac.yaml has, and a snapshot has to include them")
	}
	var reasons []string
	for _, operator := range s.Operators {
		describe, conditions := command("oc describe clusteroperator", operator.Name), operator.Status.Conditions
		if found := conditionIn(conditions, configv1.OperatorDegraded, configv1.ConditionTrue); found != nil {
			a.add(OperatorDegraded, "", "", describe, "operator %s is Degraded: %s", operator.Name, explain(found))
		} else if found := conditionIn(conditions, configv1.OperatorAvailable, configv1.ConditionFalse); found != nil {
			a.add(OperatorDegraded, "", "", describe, "operator %s is not Available: %s", operator.Name, explain(found))
		}
		if found := conditionIn(conditions, configv1.OperatorUpgradeable, configv1.ConditionFalse); found != nil && a.toNewMinor() {
			reasons = append(reasons, found.Reason)
			a.add(ClusterNotUpgradeable, "", "", describe, "operator %s allows no new minor: %s", operator.Name, explain(found))
		}
	}
	if s.ClusterVersion == nil || !a.toNewMinor() {
		return
	}
	// It repeats the operators' reasons, and has its own, such as an acknowledgement that the admin owes.
	if found := conditionIn(s.ClusterVersion.Status.Conditions, configv1.OperatorUpgradeable, configv1.ConditionFalse); found != nil && !slices.Contains(reasons, found.Reason) {
		a.add(ClusterNotUpgradeable, "", "", "oc adm upgrade", "the cluster allows no new minor: %s", explain(found))
	}
}

func conditionIn(conditions []configv1.ClusterOperatorStatusCondition, kind configv1.ClusterStatusConditionType, status configv1.ConditionStatus) *configv1.ClusterOperatorStatusCondition {
	for i := range conditions {
		if conditions[i].Type == kind && conditions[i].Status == status {
			return &conditions[i]
		}
	}
	return nil
}

func explain(condition *configv1.ClusterOperatorStatusCondition) string {
	return cmp.Or(condition.Message, condition.Reason, "no reason is given")
}
