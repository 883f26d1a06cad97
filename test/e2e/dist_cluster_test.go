//go:build lab

package e2e

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"rhel-upgrade/test/lab"
)

const manifests = "../../packaging/cluster/"

// kubeconfigOfTheRole applies an rbac.yaml, and returns the option that makes a command its service account.
func (w *world) kubeconfigOfTheRole(rbac string) string {
	w.admin("oc", "apply", "-f", w.write(w.home("rbac.yaml"), rbac, 0o644))
	config, err := clientcmd.LoadFromFile(w.Kubeconfig())
	w.check(err)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: w.admin("oc", "-n", "rhel-upgrade", "create", "token", "rhel-upgrade")}
	}
	w.check(clientcmd.WriteToFile(*config, w.home("restricted")))
	return "--kubeconfig=" + w.home("restricted")
}

func TestDistRoleSufficesAndTheJobKeepsOffTheWorkers(t *testing.T) {
	w := start(t, lab.Options{})
	restricted := w.kubeconfigOfTheRole(w.read(manifests + "rbac.yaml"))
	w.admin("oc", "patch", "proxy", "cluster", "--type=merge", "-p", `{"spec":{"trustedCA":{"name":"site-ca"}}}`)
	for _, request := range []string{"get secrets -A", "delete pods -A", "delete nodes", "update leases -n kube-node-lease", "patch machineconfigpools"} {
		w.beginProgram(nil, "oc", append([]string{restricted, "auth", "can-i"}, strings.Fields(request)...)...).exits(1).says(`(?m)^no`)
	}

	// The tool gets over a refused watch or Event, so only the API server's count would show one.
	refusals := func() string {
		return regexp.MustCompile(`authorization_attempts_total\{result="no-opinion"\} \d+`).FindString(w.admin("oc", "get", "--raw", "/metrics"))
	}
	w.beginProgram(nil, "oc", restricted, "get", "secrets").exits(1).says("Forbidden")
	before := refusals()
	w.run(0, restricted, "--pool", "worker")
	w.run(0, restricted, "gate", "--wait", "1m")
	if after := refusals(); before == "" || after != before {
		t.Errorf("the API server refused requests: %q, then %q", before, after)
	}
	for i := range 2 {
		w.assertUpgraded(rhel(i), 1)
		w.assertSchedulable(rhel(i), true)
	}

	// The lab's master has room for no pod and the workers have plenty, so the scheduler must give up.
	w.admin("oc", "create", "-f", manifests+"job.yaml")
	var verdict string
	w.eventually("the Job's pod is admitted and the scheduler has seen it", func() bool {
		pods, err := w.kube.CoreV1().Pods("rhel-upgrade").List(t.Context(), metav1.ListOptions{})
		w.check(err)
		if len(pods.Items) == 0 || len(pods.Items[0].Status.Conditions) == 0 {
			return false
		}
		verdict = pods.Items[0].Spec.NodeName + pods.Items[0].Status.Conditions[0].Message
		return true
	})
	if !strings.Contains(verdict, "1 Too many pods") || !strings.Contains(verdict, "3 node(s) didn't match Pod's node affinity/selector") {
		t.Errorf("the pod should suit the master alone: %s", verdict)
	}
}
