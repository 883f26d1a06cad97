//go:build lab

package e2e

import (
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

func (w *world) setProxyStatus(field, value string) {
	w.admin("oc", "patch", "proxy", "cluster", "--subresource=status", "--type=merge", "-p", `{"status":{"`+field+`":"`+value+`"}}`)
}

func TestAFailedPullNamesItsHop(t *testing.T) {
	w := start(t, lab.Options{})
	w.expectDrift = true
	stage := func(code int, args ...string) *process {
		return w.run(code, append(args, "stage", "--node", "rhel-0")...)
	}

	// Each of these waits out podman's retries, so they run on both nodes at once.
	other := w.begin("stage", "--node", "rhel-1", "--https-proxy", "http://nowhere.test:3128")
	stage(3, "--https-proxy", "http://proxy.lab.test:9").says("proxy: the host cannot connect to proxy.lab.test:9")
	other.exits(3).says("name: the host cannot resolve nowhere.test")
	stage(3, "--no-proxy", "10.0.0.0/8,.lab.test:443").says("with no proxy", "registry: the host cannot connect to "+lab.RegistryHost)

	bundle := filepath.Join(w.Home(), "ca-bundle.crt")
	w.write(bundle, w.admin("oc", "-n", "openshift-config", "get", "configmap", "user-ca-bundle", "-o", `jsonpath={.data.ca-bundle\.crt}`)+"\n", 0o644)
	w.admin("oc", "-n", "openshift-config", "delete", "configmap", "--all")
	stage(3).says("TLS: the certificate shown for " + lab.RegistryHost)
	w.run(0, "stage", "--node", "rhel-1", "--no-tls-verify")

	w.admin("oc", "-n", "openshift-config", "create", "configmap", "site-cas", "--from-file", bundle)
	w.admin("oc", "patch", "proxy", "cluster", "--type=merge", "-p", `{"spec":{"trustedCA":{"name":"site-cas"}}}`)
	w.sh("rhel-0", `cp /var/lib/kubelet/config.json /root; echo '{"auths":{}}' >/var/lib/kubelet/config.json`)
	stage(3).says("registry login: " + lab.RegistryHost + " refused")
	w.sh("rhel-0", "cat /root/config.json >/var/lib/kubelet/config.json")

	// A mirror serves an image whose own registry does not exist.
	source := strings.Replace(w.Images().Daemon, lab.RegistryHost, "source.test", 1)
	w.admin("oc", "-n", lab.MCONamespace, "patch", "daemonset", "machine-config-daemon", "-p",
		`{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null},"template":{"spec":{"containers":[{"name":"machine-config-daemon","image":"`+source+`"}]}}}}`)
	w.write(w.NodePath("rhel-0", "/etc/containers/registries.conf.d/mirror.conf"),
		"[[registry]]\nlocation = \"source.test\"\n[[registry.mirror]]\nlocation = \""+lab.RegistryHost+"\"\n", 0o644)
	stage(0)
	w.sh("rhel-0", "podman image exists "+source)
	w.assertNeverTaken("rhel-0")
}

// The node has no route of its own here, so the awkward password goes to both dnf and podman.
func TestDnfFallsBackToTheClustersProxyAndNoSecretShows(t *testing.T) {
	w := start(t, lab.Options{})
	const password = `s3 cr@t:/%"$(x)`
	address := (&url.URL{Scheme: "http", User: url.UserPassword(lab.ProxyUser, password), Host: lab.ProxyAddress}).String()
	w.check(w.SetProxyPassword(password))
	w.setProxyStatus("httpProxy", address)
	w.setProxyStatus("httpsProxy", address)
	w.run(3, "plan", "--node", "rhel-1").says("login .* was refused") // its own route, though broken, is kept
	w.sh("rhel-0", "sed -i /^proxy/d /etc/yum.repos.d/*.repo")

	// The lab's own process table holds the admin's processes and the nodes'.
	seen := filepath.Join(w.Home(), "processes")
	spy := w.beginProgram(nil, "sh", "-c", `while sleep 0.05; do cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' '; done >"$0"`, seen)
	evidence := filepath.Join(w.Home(), "evidence")
	w.run(1, "--node", "rhel-0", "--hook", "pre-uncordon=false", "--evidence-dir", evidence, "-o", "json").says("using the cluster's proxy")
	spy.signal(os.Kill)
	w.run(0, "--node", "rhel-0")
	w.assertUpgraded("rhel-0", 1)

	places := map[string]string{
		"the output": w.printed.String(), "the process list": w.read(seen), "the evidence": w.admin("sh", "-c", `cat "$0"/*/*`, evidence),
		"the cluster": w.admin("oc", "get", "events,nodes,leases", "-A", "-o", "yaml"),
		"the journal": w.sh("rhel-0", "journalctl -u 'rhel-upgrade*'; cat /var/log/dnf.log"),
	}
	if !strings.Contains(places["the process list"], "podman pull") || !strings.Contains(places["the evidence"], `"Node"`) {
		t.Fatal("the places were not really looked into")
	}
	pullSecret := base64.StdEncoding.EncodeToString([]byte(lab.RegistryUser + ":" + lab.RegistryPassword))
	for place, text := range places {
		for _, secret := range []string{"s3 cr@t", "s3%20cr", lab.ProxyPassword, lab.RegistryPassword, pullSecret} {
			if strings.Contains(text, secret) {
				t.Errorf("%s has %q", place, secret)
			}
		}
	}
}
