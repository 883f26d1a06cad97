//go:build lab

package e2e

import (
	"net/url"
	"strings"
	"syscall"
	"time"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

// poolFaults need three nodes.
func poolFaults() []fault {
	return []fault{
		{"queued_nodes_blip", queuedNodesBlip}, {"two_runs_on_cordoned_nodes", twoRunsOnCordonedNodes},
		{"node_changes_pool", nodeChangesPool}, {"more_hosts_than_connections", moreHostsThanConnections},
	}
}

// longEnoughToGoWrong is many times what a run takes from its turn to its first eviction.
const longEnoughToGoWrong = 5 * time.Second

func queuedNodesBlip(w *world) {
	tool, goOn := w.beginHeldAt("pre-upgrade", "--node", "rhel-1,rhel-2")
	queued := []string{"rhel-1", "rhel-2"}
	signalKubelets := func(signal string, ready bool) {
		for _, node := range queued {
			w.signalKubelet(node, signal)
		}
		w.eventually("the Nodes show it", func() bool {
			return observe.Ready(w.node("rhel-1")) == ready && observe.Ready(w.node("rhel-2")) == ready
		})
	}
	signalKubelets("STOP", false)
	time.Sleep(longEnoughToGoWrong)
	for _, node := range queued {
		w.assertNeverTaken(node)
	}
	signalKubelets("CONT", true)
	goOn()
	tool.exits(0)
	for i := range 3 {
		w.assertUpgraded(rhel(i), 1)
		w.assertSchedulable(rhel(i), true)
	}
}

func twoRunsOnCordonedNodes(w *world) {
	w.admin("oc", "adm", "cordon", "rhel-0", "rhel-1")
	first, goOn := w.beginHeldAt("pre-upgrade")
	serving := w.history.Serving("rhel-1")
	w.run(3, "--node", "rhel-1", "--wait-timeout", longEnoughToGoWrong.String()).says(`rhel-0 \(being upgraded\)`)
	if now := w.history.Serving("rhel-1"); serving == 0 || now < serving {
		w.t.Errorf("rhel-1 served %d pods, and then %d", serving, now)
	}
	goOn()
	first.exits(0)
	w.assertUpgraded("rhel-0", 1)
}

// addPausedPool takes the nodes with that role, and leaves their config as it is.
func (w *world) addPausedPool(name string) {
	config := w.node("rhel-1").Annotations["machineconfiguration.openshift.io/currentConfig"]
	w.admin("oc", "create", "-f", w.write(w.home("pool.json"), `{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfigPool",
		"metadata": {"name": "`+name+`"}, "spec": {"paused": true, "configuration": {"name": "`+config+`"},
		"nodeSelector": {"matchLabels": {"node-role.kubernetes.io/`+name+`": ""}}}}`, 0o644))
}

func nodeChangesPool(w *world) {
	w.addPausedPool("infra")
	w.admin("oc", "label", "node", "rhel-1", "node-role.kubernetes.io/infra=")
	relabel := w.script("relabel", `[ $RHEL_UPGRADE_NODE = rhel-1 ] || exit 0
		until [ -e `+w.home("once.done")+` ]; do sleep 0.1; done
		oc label node rhel-1 node-role.kubernetes.io/infra-`)
	tool, goOn := w.beginHeldAt("pre-upgrade", "--node", "rhel-1", "--hook", "pre-cordon="+relabel)
	w.eventually("rhel-1 is a plain worker", func() bool { return !strings.Contains(w.admin("oc", "get", "node", "rhel-1"), "infra") })
	time.Sleep(longEnoughToGoWrong)
	w.assertNeverTaken("rhel-1")
	goOn()
	tool.exits(0)
	w.assertUpgraded("rhel-1", 1)
	if most := w.history.MostUnavailable(); most != 1 {
		w.t.Errorf("%d nodes were unavailable at once", most)
	}
}

func moreHostsThanConnections(w *world) {
	counts := w.home("connections")
	spy := w.beginProgram(nil, "sh", "-c", `while sleep 0.05; do ss -Htn state established dport = :22 | wc -l; done >"$0"`, counts)
	w.run(0, "--all", "--parallel", "1", "--until", "stage")
	spy.signal(syscall.SIGKILL)
	if seen := w.read(counts); !strings.Contains(seen, "1") || strings.ContainsAny(seen, "23456789") {
		w.t.Errorf("open connections: %v", strings.Fields(seen))
	}
}

func runIsCutOffFromTheAPI(w *world) {
	server, err := url.Parse(w.admin("oc", "whoami", "--show-server"))
	w.check(err)
	tunnel := w.beginProgram(nil, "ssh", "-v", "-N", "-L", "127.0.0.1:16443:"+server.Host, "rhel-1").reaches("Entering interactive session")
	tunnelled := "--kubeconfig=" + w.write(w.home("tunnelled"), w.read(w.Kubeconfig()), 0o600)
	w.admin("oc", tunnelled, "config", "set-cluster", w.admin("oc", "config", "view", "-o", "jsonpath={.clusters[0].name}"),
		"--server=https://127.0.0.1:16443", "--tls-server-name="+server.Hostname())

	w.setBudget("0")
	cutOff := w.begin(tunnelled, "--node", "rhel-0", "--try-blocked-drain").reaches(`draining +waiting`)
	time.Sleep(time.Second) // so that it is between two rounds of evictions
	tunnel.signal(syscall.SIGSTOP)
	w.run(1, "--node", "rhel-0", "--try-blocked-drain", "--drain-timeout", "1s")
	holder, goOn := w.beginHeldAt("pre-cordon", "--try-blocked-drain")
	w.setBudget("1")
	cutOff.reaches("could not renew its Lease") // once its attempt to give the Lease back has timed out
	pods := func() string { return w.admin("oc", "-n", lab.WorkloadNamespace, "get", "pods", "-o", "name") }
	before := pods()
	tunnel.signal(syscall.SIGCONT)
	time.Sleep(longEnoughToGoWrong)
	if after := pods(); after != before {
		w.t.Errorf("a run without the Lease evicted:\n%s\nbecame\n%s", before, after)
	}
	goOn()
	holder.exits(0)
	cutOff.exits(0)
	w.assertRecovered(1)
}
