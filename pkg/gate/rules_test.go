package gate_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/release"
)

// cluster is a finished 4.18 cluster for a test to spoil.
type cluster struct{ *gate.Snapshot }

func (c cluster) node(name string) *corev1.Node {
	return &c.Nodes[slices.IndexFunc(c.Nodes, func(n corev1.Node) bool { return n.Name == name })]
}

func (c cluster) worker() *mcfgv1.MachineConfigPool { return &c.Pools[1] }
func (c cluster) target() *mcfgv1.MachineConfig     { return c.Config(c.worker().Spec.Configuration.Name) }
func (c cluster) info() *corev1.NodeSystemInfo      { return &c.node("rhel-0").Status.NodeInfo }
func (c cluster) annotate(key, value string)        { c.node("rhel-0").Annotations[key] = value }

func (c cluster) addPool(name string, members ...string) {
	pool := c.worker().DeepCopy()
	pool.Name, pool.Status.MachineCount = name, 0
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{name: ""}}
	c.Pools = append(c.Pools, *pool)
	for _, member := range members {
		c.node(member).Labels[name] = ""
		if !strings.HasPrefix(member, "master") {
			c.worker().Status.MachineCount = 2
		}
	}
}

func (c cluster) moveTo(version, kube string) {
	c.ClusterVersion.Status.Desired.Version, c.OSImages.Data["releaseVersion"] = version, version
	c.Operators[0].Status.Versions[0].Version, c.Operators[1].Status.Versions[0].Version = kube, version
	for i := range c.Configs {
		c.Configs[i].Annotations[release.VersionAnnotation] = version
	}
	for i := range c.Nodes {
		c.Nodes[i].Status.NodeInfo.KubeletVersion, c.Nodes[i].Status.NodeInfo.ContainerRuntimeVersion = "v"+kube, "cri-o://"+kube
	}
}

func (c cluster) request(version, image string) {
	c.ClusterVersion.Status.Desired.Image = "release@now"
	c.ClusterVersion.Spec.DesiredUpdate = &configv1.Update{Version: version, Image: image}
}

func (c cluster) dropConfig(name string) {
	c.Configs = slices.DeleteFunc(c.Configs, func(m mcfgv1.MachineConfig) bool { return m.Name == name })
}

func (c cluster) dropReleaseAnnotations() {
	for i := range c.Configs {
		delete(c.Configs[i].Annotations, release.VersionAnnotation)
	}
}

func (c cluster) leaveBehind() {
	c.annotate(nodestate.CurrentConfig, "old")
	c.annotate(nodestate.DesiredConfig, "old")
}

func TestEachRule(t *testing.T) {
	const overridden = "machineconfiguration.openshift.io/os-image-url-overridden"
	for _, test := range []struct {
		name, pool string
		spoil      func(cluster)
		// want is every finding, in order, but for RHELBlocksNextRelease.
		want string
	}{
		{"status of an older generation", "", func(c cluster) { c.worker().Generation++ }, "PoolNotObserved:worker"},
		{"an update that has not begun", "worker", func(c cluster) { c.request("4.18.99", "release@next") }, "UpdateNotBegun:"},
		{"the same, by image", "", func(c cluster) { c.request("", "release@next") }, "UpdateNotBegun:"},
		{"the last update's request", "", func(c cluster) { c.request(c.Release(), "") }, ""},
		{"the same, by an image that overrides the version", "", func(c cluster) { c.request("4.18.99", "release@now") }, ""},
		{"an empty request", "", func(c cluster) { c.request("", "") }, ""},
		{"paused and current", "", func(c cluster) { c.worker().Spec.Paused = true }, ""},
		{"paused and behind", "", func(c cluster) { c.worker().Spec.Paused = true; c.leaveBehind() }, "PoolPaused:worker NodeConfigBehind:rhel-0 OperatorReportedEarly:"},
		{"rendering failed", "", func(c cluster) {
			c.worker().Status.Conditions = []mcfgv1.MachineConfigPoolCondition{{Type: "RenderDegraded", Status: "True"}}
		}, "PoolDegraded:worker"},
		{"the pool's own opinion", "", func(c cluster) {
			c.worker().Status.UpdatedMachineCount = 0
			c.worker().Status.Conditions = []mcfgv1.MachineConfigPoolCondition{{Type: "Updated", Status: "False"}, {Type: "Degraded", Status: "True"}}
		}, ""},
		{"another OS image", "", func(c cluster) { c.target().Spec.OSImageURL = "custom" }, "RenderedConfigStale:worker OperatorReportedEarly:"},
		{"overridden OS image", "", func(c cluster) { c.target().Spec.OSImageURL, c.target().Annotations[overridden] = "custom", "true" }, ""},
		{"overridden OS image of the last release", "", func(c cluster) {
			c.target().Annotations[overridden], c.target().Annotations[release.VersionAnnotation] = "true", "4.18.2"
		}, "RenderedConfigStale:worker OperatorReportedEarly:"},
		{"no release annotation", "worker", cluster.dropReleaseAnnotations, "RenderedConfigStale:worker FactMissing:worker OperatorReportedEarly:"},
		{"no release annotation before 4.7", "", func(c cluster) { c.moveTo("4.6.1", "1.19.0"); c.dropReleaseAnnotations() }, ""},
		{"operator not begun before 4.7", "worker", func(c cluster) {
			c.moveTo("4.6.1", "1.19.0")
			c.dropReleaseAnnotations()
			c.ClusterVersion.Status.Desired.Version = "4.6.2"
		}, "RenderedConfigStale:worker"},
		{"controller hash", "", func(c cluster) { c.Config("00-worker").Annotations[release.ControllerAnnotation] = "new" }, "ControllerVersionMismatch:worker"},
		{"a deleted source", "", func(c cluster) {
			c.worker().Status.Configuration.Source = append(c.worker().Status.Configuration.Source, corev1.ObjectReference{Name: "99-gone"})
		}, ""},
		{"working at the target", "", func(c cluster) { c.annotate(nodestate.State, "Working") }, "NodeConfigBehind:rhel-0"},
		{"sent to another config", "", func(c cluster) { c.annotate(nodestate.DesiredConfig, "other") }, "NodeConfigBehind:rhel-0 OperatorReportedEarly:"},
		{"degraded", "", func(c cluster) { c.annotate(nodestate.State, "Degraded") }, "NodeDegraded:rhel-0 NodeConfigBehind:rhel-0"},
		{"unreconcilable", "", func(c cluster) { c.annotate(nodestate.State, "Unreconcilable") }, "NodeDegraded:rhel-0 NodeConfigBehind:rhel-0"},
		{"a reason left over", "", func(c cluster) { c.annotate(nodestate.Reason, "content mismatch for file") }, ""},
		{"not ready", "", func(c cluster) { c.node("rhel-0").Status.Conditions[0].Status = "False" }, "NodeNotReady:rhel-0"},
		{"cordoned", "", func(c cluster) { c.node("rhel-0").Spec.Unschedulable = true }, "NodeCordoned:rhel-0"},
		{"cordoned in another pool", "master", func(c cluster) { c.node("rhel-0").Spec.Unschedulable = true }, ""},

		{"two custom pools", "", func(c cluster) { c.addPool("a", "rhel-0"); c.addPool("b", "rhel-0") }, "NodeInSeveralPools:rhel-0"},
		{"a party to the dispute", "b", func(c cluster) { c.addPool("a", "rhel-0"); c.addPool("b", "rhel-0") }, "NodeInSeveralPools:rhel-0"},
		{"no party to the dispute", "worker", func(c cluster) { c.addPool("a", "rhel-0"); c.addPool("b", "rhel-0") }, ""},
		{"master beats custom", "", func(c cluster) { c.addPool("a", "master-0") }, ""},
		{"master and custom in 4.13", "master", func(c cluster) { c.moveTo("4.13.1", "1.26.0"); c.addPool("a", "master-0") }, "NodeInSeveralPools:master-0"},
		{"master beats worker", "", func(c cluster) { c.node("master-0").Labels["node-role.kubernetes.io/worker"] = "" }, ""},
		{"an empty selector", "", func(c cluster) { c.addPool("a"); c.Pools[2].Spec.NodeSelector.MatchLabels = nil }, ""},

		{"two minors behind", "", func(c cluster) { c.info().KubeletVersion = "v1.29.0" }, "KubeletBehind:rhel-0"},
		{"three minors behind", "", func(c cluster) { c.info().KubeletVersion = "v1.28.0" }, "KubeletSkewUnsupported:rhel-0 KubeletBehind:rhel-0"},
		{"another patch", "", func(c cluster) { c.info().KubeletVersion = "v1.31.99" }, ""},
		{"kubelet ahead", "", func(c cluster) { c.info().KubeletVersion = "v1.32.0" }, "KubeletAhead:rhel-0"},
		{"runtime behind", "", func(c cluster) { c.info().ContainerRuntimeVersion = "cri-o://1.30.1" }, "RuntimeBehind:rhel-0"},
		{"runtime ahead", "", func(c cluster) { c.info().ContainerRuntimeVersion = "cri-o://1.32.1" }, "RuntimeBehind:rhel-0"},
		{"another runtime", "", func(c cluster) { c.info().ContainerRuntimeVersion = "containerd://1.7.2" }, ""},
		{"4.1", "", func(c cluster) { c.moveTo("4.1.0", "1.13.4") }, ""},
		{"4.2", "", func(c cluster) { c.moveTo("4.2.0", "1.14.6") }, ""},
		{"4.2's kubelet in 4.3", "", func(c cluster) { c.moveTo("4.3.0", "1.16.2"); c.info().KubeletVersion = "v1.14.6" }, "KubeletBehind:rhel-0"},
		{"windows", "", func(c cluster) {
			c.Nodes = append(c.Nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "win", Labels: map[string]string{
				"kubernetes.io/os": "windows", "node-role.kubernetes.io/worker": "",
			}}})
		}, ""},

		{"kernel arguments", "", func(c cluster) { c.target().Spec.KernelArguments = []string{"nosmt"} }, "ConfigIgnoredOnRHEL:worker"},
		{"kernel type", "", func(c cluster) { c.target().Spec.KernelType = "realtime" }, "ConfigIgnoredOnRHEL:worker"},
		{"default kernel type", "", func(c cluster) { c.target().Spec.KernelType = "default" }, ""},
		{"extensions", "", func(c cluster) { c.target().Spec.Extensions = []string{"usbguard"} }, "ConfigIgnoredOnRHEL:worker"},
		{"extensions without RHEL", "", func(c cluster) { c.Config(c.Pools[0].Spec.Configuration.Name).Spec.Extensions = []string{"usbguard"} }, ""},

		{"no cluster version", "", func(c cluster) { c.ClusterVersion = nil }, "FactMissing:"},
		{"no operators", "", func(c cluster) { c.Operators = nil }, "FactMissing:"},
		{"no OS images", "", func(c cluster) { c.OSImages = nil }, "FactMissing:"},
		{"no pools", "", func(c cluster) { c.Pools = nil }, "FactMissing:"},
		{"no nodes", "worker", func(c cluster) { c.Nodes = nil }, "FactMissing:"},
		{"a node left out", "worker", func(c cluster) { c.Nodes = c.Nodes[:len(c.Nodes)-1] }, "FactMissing:worker"},
		{"no target config", "", func(c cluster) { c.dropConfig(c.target().Name) }, "FactMissing:worker"},
		{"no base config", "", func(c cluster) { c.dropConfig("00-worker") }, "FactMissing:worker"},
		{"no hash on the target", "", func(c cluster) { delete(c.target().Annotations, release.ControllerAnnotation) }, "FactMissing:worker"},
		{"no hash on the base", "", func(c cluster) { c.Config("00-worker").Annotations = nil }, "FactMissing:worker"},
		{"no OS image in the target", "", func(c cluster) { c.target().Spec.OSImageURL = "" }, "FactMissing:worker"},
		{"no generation", "", func(c cluster) { c.worker().Generation = 0 }, "FactMissing:worker"},
		{"no target", "", func(c cluster) { c.worker().Spec.Configuration.Name = "" }, "FactMissing:worker"},
		{"no pool status", "", func(c cluster) { c.worker().Status = mcfgv1.MachineConfigPoolStatus{} }, "PoolNotObserved:worker FactMissing:worker"},
		{"no kubelet version", "", func(c cluster) { c.info().KubeletVersion = "" }, "FactMissing:rhel-0"},
		{"no runtime", "", func(c cluster) { c.info().ContainerRuntimeVersion = "" }, "FactMissing:rhel-0"},
		{"no CRI-O version", "", func(c cluster) { c.info().ContainerRuntimeVersion = "cri-o://Unknown" }, "FactMissing:rhel-0"},
		{"no osImage", "", func(c cluster) { c.info().OSImage = "" }, "FactMissing:rhel-0"},
		{"no conditions", "", func(c cluster) { c.node("rhel-0").Status.Conditions = nil }, "FactMissing:rhel-0"},
		{"no annotations", "", func(c cluster) { c.node("rhel-0").Annotations = nil }, "FactMissing:rhel-0"},
		{"no labels", "", func(c cluster) { c.node("rhel-0").Labels = nil }, "FactMissing:rhel-0 FactMissing:worker"},
		{"a run of a newer format", "", func(c cluster) { c.annotate(nodestate.RunAnnotation, `{"version":3}`) }, "FactMissing:rhel-0"},
		{"a run left on a node in service", "", func(c cluster) { c.annotate(nodestate.RunAnnotation, `{"version":1,"to":"4.18"}`) }, "RunUnfinished:rhel-0"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := cluster{load(t, "finished")}
			test.spoil(c)
			r := assess(t, c.Snapshot, test.pool)
			var got []string
			for _, f := range r.Findings {
				if f.Code != gate.RHELBlocksNextRelease {
					got = append(got, string(f.Code)+":"+cmp.Or(f.Node, f.Pool))
				}
			}
			passes := test.want == "" || strings.HasPrefix(test.want, "ConfigIgnoredOnRHEL") || strings.HasPrefix(test.want, "RunUnfinished")
			if strings.Join(got, " ") != test.want || r.Passed != passes {
				t.Errorf("passed %v with %v, want %q", r.Passed, got, test.want)
			}
		})
	}
}

func TestRHELBlocksOnlyTheReleaseAfterTheLast(t *testing.T) {
	c := cluster{load(t, "finished")}
	c.moveTo("4.17.1", "1.30.0")
	if f := find(assess(t, c.Snapshot, ""), "RHELBlocksNextRelease"); f != nil {
		t.Error(f)
	}
	c.moveTo("4.18.1", "1.31.0")
	for i := range c.Nodes {
		c.Nodes[i].Labels["node.openshift.io/os_id"] = "rhel"
		c.Nodes[i].Status.NodeInfo.OSImage = "Red Hat Enterprise Linux CoreOS 9.6.20250523-0 (Plow)"
	}
	if r := assess(t, c.Snapshot, ""); len(r.Findings) > 0 || r.Pools[1].CoreOS != 3 {
		t.Errorf("CoreOS with os_id=rhel was taken for RHEL: %+v", r)
	}
}

func TestArmedShowsUntilTheKubeletArrives(t *testing.T) {
	c := cluster{load(t, "eus-pool-paused")}
	armed := func() (string, string) {
		r := assess(t, c.Snapshot, "worker")
		return r.Nodes[1].Armed, find(r, "KubeletBehind:coreos-0").Remedy
	}
	c.annotate(nodestate.ArmedAnnotation, `{"version":1,"to":"4.18"}`)
	if to, remedy := armed(); to != "4.18" || !strings.HasPrefix(remedy, "rhel-upgrade arm") {
		t.Errorf("with rhel-1 unarmed: %q, %q", to, remedy)
	}
	c.node("rhel-1").Annotations[nodestate.ArmedAnnotation] = `{"version":1,"to":"4.18"}`
	c.info().KubeletVersion = "v1.31.0"
	if to, remedy := armed(); to != "" || !strings.HasPrefix(remedy, "oc patch") {
		t.Errorf("with all armed or upgraded: %q, %q", to, remedy)
	}
}

func TestOnlyAnIdleCordonIsOfferedForLifting(t *testing.T) {
	c := cluster{load(t, "finished")}
	c.node("rhel-0").Spec.Unschedulable = true
	for _, step := range [][3]string{
		{nodestate.State, "Done", "oc adm uncordon rhel-0"},
		{nodestate.State, "Working", "rhel-upgrade gate --wait 30m --pool worker"},
		{nodestate.RunAnnotation, `{"version":1,"to":"4.18","step":"install"}`, "rhel-upgrade --node rhel-0"},
	} {
		c.annotate(step[0], step[1])
		if got := find(assess(t, c.Snapshot, ""), "NodeCordoned").Remedy; got != step[2] {
			t.Errorf("got %q, want %q", got, step[2])
		}
	}
}

func TestMessagesHoldNoSecrets(t *testing.T) {
	c := cluster{load(t, "finished")}
	c.annotate(nodestate.State, "Degraded")
	c.annotate(nodestate.Reason, "dialing http://me:hunter2@proxy.example.com")
	c.target().Spec.KernelArguments = []string{"rd.iscsi.password=hunter2"}
	r := assess(t, c.Snapshot, "")
	for _, code := range []string{"NodeDegraded", "ConfigIgnoredOnRHEL"} {
		if f := find(r, code); f == nil || strings.Contains(f.Message, "hunter2") {
			t.Errorf("%s: %+v", code, f)
		}
	}
}

func TestOnlyTheAdminsKernelArgumentsAreReported(t *testing.T) {
	const (
		v1 = "systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1"
		v2 = `systemd.unified_cgroup_hierarchy=1 cgroup_no_v1="all"`
	)
	for _, test := range [][3]string{
		{"4.18.3", v2 + " psi=0", ""}, {"4.18.3", v1, ""}, {"4.13.1", v1 + " " + v1, ""},
		{"4.14.1", v2 + " psi=1", ""}, {"4.16.0", v2 + " psi=1", ""}, {"4.16.9", v2 + " psi=0", ""},
		{"4.18.3", v2 + " psi=0 nosmt", "nosmt"}, {"4.18.3", v2 + " psi=0 psi=1", "psi"}, {"4.16.9", v2 + " psi=0 psi=1", "psi"},
		{"4.18.3", v1 + " cgroup_no_v1=memory", "cgroup_no_v1"}, {"4.10.1", "systemd.unified_cgroup_hierarchy=1", "systemd.unified_cgroup_hierarchy"},
	} {
		c := cluster{load(t, "finished")}
		c.target().Annotations[release.VersionAnnotation], c.target().Spec.KernelArguments = test[0], strings.Fields(test[1])
		var got string
		if f := find(assess(t, c.Snapshot, ""), "ConfigIgnoredOnRHEL"); f != nil {
			_, got, _ = strings.Cut(f.Message, "kernel arguments ")
		}
		if got != test[2] {
			t.Errorf("%v: %q", test, got)
		}
	}
}
