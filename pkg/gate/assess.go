package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/redact"
	"rhel-upgrade/pkg/internal/common/release"
)

// Assess judges one pool, or the whole cluster if pool is "". A pool's nodes
// are those it owns and those it disputes with another. The only error is a
// pool that the snapshot does not have.
func Assess(s *Snapshot, pool string) (Report, error) { return assess(s, pool, release.Version{}) }

func assess(s *Snapshot, pool string, update release.Version) (Report, error) {
	if s == nil {
		s = &Snapshot{}
	}
	a := &assessment{snapshot: s, only: pool, update: update, pools: map[string]*poolFacts{}, report: Report{
		SchemaVersion: SchemaVersion, Release: s.Release(), APIServer: s.APIServerVersion(),
		Pools: []Pool{}, Nodes: []Node{}, Findings: []Finding{},
	}}
	a.readVersions()
	if err := cmp.Or(a.checkUpdate(), a.selectPools()); err != nil {
		return Report{}, err
	}
	a.daemonPods = map[string][]*corev1.Pod{}
	for i := range s.DaemonPods {
		pod := &s.DaemonPods[i]
		a.daemonPods[pod.Spec.NodeName] = append(a.daemonPods[pod.Spec.NodeName], pod)
	}
	a.coreOS = a.newestOnCoreOS()
	members := newMembership(s)
	for i := range s.Nodes {
		a.judgeNode(&s.Nodes[i], members)
	}
	for _, facts := range a.pools {
		a.judgePool(facts)
	}
	a.judgeCluster()
	a.judgeUpdate()
	return a.finish(), nil
}

type assessment struct {
	snapshot *Snapshot
	only     string
	// update is zero unless one is asked about.
	update release.Version
	pools  map[string]*poolFacts
	// coreOS has what those nodes run, by the release of their config.
	coreOS map[string]patchLevels
	// daemonPods are by node.
	daemonPods map[string][]*corev1.Pod
	report     Report

	// Each is 0 if unknown.
	minor       release.Minor
	releaseKube int
	serverKube  int
}

func (a *assessment) add(code Code, pool, node, remedy, format string, args ...any) {
	severity := Blocker
	if slices.Contains(warnings, code) {
		severity = Warning
	}
	a.report.Findings = append(a.report.Findings, Finding{
		Code: code, Severity: severity, Pool: pool, Node: node, Remedy: remedy,
		Message: redact.String(fmt.Sprintf(format, args...)),
	})
}

func (a *assessment) readVersions() {
	if minor, err := release.ParseMinor(a.report.Release); err == nil {
		a.minor, a.releaseKube = minor, minor.Kube()
	} else {
		a.add(FactMissing, "", "", "oc get clusterversion version -o yaml", "no ClusterVersion gives a desired OpenShift 4 version")
	}
	if kube, err := release.KubeMinor(a.report.APIServer); err == nil {
		a.serverKube = kube
	} else {
		a.add(FactMissing, "", "", "oc get clusteroperator kube-apiserver -o yaml", "no ClusterOperator gives the API server's version")
	}
	// With one of the two, the nodes can still be judged.
	a.releaseKube, a.serverKube = cmp.Or(a.releaseKube, a.serverKube), cmp.Or(a.serverKube, a.releaseKube)
}

func (a *assessment) selectPools() error {
	var names []string
	for i := range a.snapshot.Pools {
		pool := &a.snapshot.Pools[i]
		names = append(names, pool.Name)
		if a.only == "" || a.only == pool.Name {
			a.pools[pool.Name] = a.readPool(pool)
		}
	}
	if a.only == "" || len(a.pools) > 0 {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("there is no pool %q; the pools are: %s", a.only, cmp.Or(strings.Join(names, ", "), "none"))
}

func (a *assessment) judgeCluster() {
	s := a.snapshot
	if len(s.Pools) == 0 {
		a.add(FactMissing, "", "", "oc get machineconfigpools -o yaml", "the snapshot has no MachineConfigPools")
	}
	if len(s.Nodes) == 0 {
		a.add(FactMissing, "", "", "oc get nodes -o yaml", "the snapshot has no Nodes")
	}
	if a.osImage() == "" {
		a.add(FactMissing, "", "", "oc get configmap machine-config-osimageurl -n openshift-machine-config-operator -o yaml",
			"no ConfigMap machine-config-osimageurl gives the release's OS image")
	}

	if requested := s.requestedUpdate(); requested != "" {
		a.add(UpdateNotBegun, "", "", "oc adm upgrade", "an update to %s has been requested, and the cluster has not begun it", requested)
	}

	var unfinished []string
	for name, pool := range a.pools {
		if pool.stale != "" || pool.behind > 0 {
			unfinished = append(unfinished, name)
		}
	}
	slices.Sort(unfinished)
	if len(unfinished) > 0 && a.minor != 0 && s.operandVersion("machine-config", "operator") == s.Release() {
		a.add(OperatorReportedEarly, "", "", "rhel-upgrade gate --wait 30m",
			"the machine-config operator reports %s, but not every pool has its config: %s", s.Release(), strings.Join(unfinished, ", "))
	}

	rhel := 0
	for i := range s.Nodes {
		if OSOf(&s.Nodes[i]) == RHEL {
			rhel++
		}
	}
	if (a.minor == release.Newest || a.update.Minor > release.Newest) && rhel > 0 {
		a.add(RHELBlocksNextRelease, "", "", "oc get nodes -l node.openshift.io/os_id=rhel",
			"%s is the last release with RHEL workers; replace them with CoreOS nodes before %s (the cluster has %d); the manual's leaving-rhel.md has the steps",
			release.Newest, release.Newest+1, rhel)
	}
}

func (a *assessment) finish() Report {
	r := a.report
	order := slices.Concat(blockers, warnings)
	slices.SortFunc(r.Pools, func(x, y Pool) int { return cmp.Compare(x.Name, y.Name) })
	slices.SortStableFunc(r.Nodes, func(x, y Node) int { return cmp.Or(cmp.Compare(x.Pool, y.Pool), cmp.Compare(x.Name, y.Name)) })
	slices.SortStableFunc(r.Findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(x.Severity, y.Severity), slices.Index(order, x.Code)-slices.Index(order, y.Code), cmp.Compare(x.Pool, y.Pool), cmp.Compare(x.Node, y.Node))
	})
	r.Passed = !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Blocker })
	return r
}
