//go:build lab

package e2e

import (
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

// The lab's pods have no way off their node. This gives them one, and the Service of the API server.
const podNetwork = `echo 1 >/proc/sys/net/ipv4/ip_forward
sed -i 's/"bridge": "cni0",/& "isDefaultGateway": true, "ipMasq": true,/' /etc/cni/net.d/10-lab.conflist
iptables -t nat -A PREROUTING -d 172.30.0.1 -p tcp --dport 443 -j DNAT --to-destination "$(getent hosts api.lab.test | cut -d' ' -f1):6443"`

func TestTheJobUpgradesAPoolFromInsideTheCluster(t *testing.T) {
	w := start(t, lab.Options{Nodes: 3})
	const image, home = "registry.lab.test/site/rhel-upgrade:test", "rhel-2"
	w.addPausedPool("infra")
	w.admin("oc", "label", "node", home, "node-role.kubernetes.io/infra=")
	w.write(w.NodePath(home, "/root/dist/Containerfile"), w.read("../../packaging/Containerfile"), 0o644)
	w.write(w.NodePath(home, "/root/dist/rhel-upgrade-linux-amd64"), w.read("../../bin/rhel-upgrade"), 0o644)
	w.sh(home, "cd /root; podman build -q -t "+image+" dist; podman save -q "+image+" | ctr -n k8s.io images import -\n"+podNetwork)

	w.admin("oc", "apply", "-f", manifests+"rbac.yaml")
	w.admin("oc", "-n", "rhel-upgrade", "create", "secret", "generic", "rhel-upgrade-ssh", "--from-file=key="+w.home(".ssh/id_ed25519"), "--from-file=known_hosts="+w.home(".ssh/known_hosts"))
	// The lab's master runs no pods, so another node outside the pool takes its place.
	site := strings.NewReplacer("registry.example.com/rhel-upgrade:VERSION", image, `{node-role.kubernetes.io/master: ""}`, `{node-role.kubernetes.io/infra: ""}`, "--all", "--pool=worker")
	own := w.admin("oc", "create", "-o", "name", "-f", w.write(w.home("job.yaml"), strings.Replace(site.Replace(w.read(manifests+"job.yaml")), "--pool=worker", "--node="+home, 1), 0o644))
	w.admin("oc", "-n", "rhel-upgrade", "wait", "--for=condition=Failed", "--timeout=2m", own)
	w.beginProgram(nil, "oc", "-n", "rhel-upgrade", "logs", own).exits(0).says("this run's own pod is on the node")

	job := w.admin("oc", "create", "-o", "name", "-f", w.write(w.home("job.yaml"), site.Replace(w.read(manifests+"job.yaml")), 0o644))
	var ended string
	defer func() { w.beginProgram(nil, "oc", "-n", "rhel-upgrade", "logs", job).wait() }()
	for range 2 {
		boots := w.Boots("rhel-0") + w.Boots("rhel-1")
		w.eventually("the Job gets further", func() bool {
			ended = w.admin("oc", "-n", "rhel-upgrade", "get", job, "-o", "jsonpath={.status.conditions[*].type}")
			return ended != "" || boots < 3 && w.Boots("rhel-0")+w.Boots("rhel-1") > boots
		})
	}
	if !strings.Contains(ended, "Complete") && !strings.Contains(ended, "SuccessCriteriaMet") {
		t.Fatalf("the Job is %s", ended)
	}
	for i := range 2 {
		w.assertUpgraded(rhel(i), 1)
		w.assertSchedulable(rhel(i), true)
	}
	w.assertNeverTaken(home)
	if user := w.entries("rhel-0")[0].User; user != "system:serviceaccount:rhel-upgrade:rhel-upgrade" {
		t.Errorf("the history names %s", user)
	}

	// The CronJob starts nothing as shipped, and its command line is one that the program takes.
	w.admin("oc", "create", "-f", manifests+"cronjob.yaml")
	said := strings.Split(w.admin("oc", "-n", "rhel-upgrade", "get", "cronjob", "rhel-upgrade", "-o", `jsonpath={.spec.suspend}{range ..args[*]}{"\n"}{@}{end}`), "\n")
	args := strings.ReplaceAll(strings.Join(said[1:], "\n"), "/home/rhel-upgrade/.ssh/key", w.home(".ssh/id_ed25519"))
	w.run(0, append(strings.Split(args, "\n"), "--dry-run", "--alerts=http://api.lab.test:1")...).says("rhel-2: upgrade")
	if said[0] != "true" {
		t.Error("the CronJob is not suspended")
	}
}
