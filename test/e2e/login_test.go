//go:build lab

package e2e

import (
	"strings"
	"testing"
	"time"

	"rhel-upgrade/test/lab"
)

func TestALoginIsCheckedAndCanBeRenewedUnderARun(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	account := w.kubeconfigOfTheRole(w.read(manifests + "rbac.yaml"))
	token := func(duration string) string {
		return w.admin("oc", "-n", "rhel-upgrade", "create", "token", "rhel-upgrade", "--duration", duration)
	}
	logIn := func(user string, credentials ...string) {
		w.admin("oc", append([]string{account, "config", "set-credentials", user}, credentials...)...)
		w.admin("oc", account, "config", "set-context", "--current", "--user", user)
	}
	throughOIDC := func(user string) {
		logIn(user, "--auth-provider=oidc", "--auth-provider-arg=id-token="+token("1h"), "--auth-provider-arg=client-id=lab", "--auth-provider-arg=idp-issuer-url=https://api.lab.test:6443")
	}

	w.admin("sh", "-ec", `cd; openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout other.key -out other.crt; cp $KUBECONFIG wrong
		oc --kubeconfig wrong config set-cluster $(oc config view --minify -o jsonpath='{.clusters[0].name}') --certificate-authority other.crt --embed-certs`)
	began := time.Now()
	w.run(1, "stop", "--all", "--kubeconfig", w.home("wrong")).says("certificate is not the one that the kubeconfig expects")
	if took := time.Since(began); took > 30*time.Second {
		t.Errorf("a wrong certificate took %s to fail", took)
	}

	logIn("brief", "--token", token("10m"))
	w.run(3, account, "--all").says("token ends at .*, and the node may need 15 minutes")
	w.assertNeverTaken("rhel-0")

	throughOIDC("first")
	reached, release := w.stallInstall()
	tool := w.begin(account, "--all")
	reached()
	w.admin("oc", "-n", "rhel-upgrade", "delete", "serviceaccount", "rhel-upgrade") // which ends its tokens
	tool.reaches("no longer accepts this login")
	release()
	w.admin("oc", "-n", "rhel-upgrade", "create", "serviceaccount", "rhel-upgrade")
	throughOIDC("second")
	tool.exits(0)
	w.assertRecovered(1)
	if strings.Contains(tool.stdout.String()+tool.stderr.String(), "eyJ") {
		t.Error("a token was shown")
	}
}
