//go:build lab

package hostlab

import "testing"

func TestAPlanTellsWhatTheHostHasAgainstItsRelease(t *testing.T) {
	h := withErrata(t)
	h.plan(security()).succeeds().neverSays("firewalld").neverSays("Red Hat supports")

	h.write("/etc/systemd/system/firewalld.service", "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n")
	h.sh("systemctl enable -q firewalld; sed -i --follow-symlinks 's/^VERSION_ID=.*/VERSION_ID=8.6/' /etc/os-release")
	h.plan(security()).succeeds().says("firewalld is on", "Red Hat supports OpenShift 4.18 on RHEL 8.8 or later.*8.6")

	h.sh("echo '/dev/mapper/rhel-swap none swap defaults 0 0' >>/etc/fstab")
	h.plan(security()).succeeds() // the lab's kubelet does not mind
	h.sh(`python3 - <<'END'
import json
name = "/etc/machine-config-daemon/currentconfig"
config = json.load(open(name))
for file in config["spec"]["config"]["storage"]["files"]:
    if file["path"] == "/etc/kubernetes/kubelet.conf":
        file["contents"] = {"source": "data:,kind%3A%20KubeletConfiguration"}
json.dump(config, open(name, "w"))
END`)
	h.plan(security()).fails().says("/dev/mapper/rhel-swap in /etc/fstab turns on swap")
}
