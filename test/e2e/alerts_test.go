//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"rhel-upgrade/test/lab"
)

const monitoring, alertmanager = "api.lab.test:9090", "api.lab.test:9093"

// startPrometheus starts a real one and its Alertmanager behind Routes, and returns a switch for its critical alert.
func (w *world) startPrometheus() (fire func(bool)) {
	rules := func(value int) {
		rule := func(name, labels string, value int) string {
			return fmt.Sprintf("  - {alert: %s, expr: vector(%d) > 0, labels: {%s}}\n", name, value, labels)
		}
		w.write(w.home("rules.yaml"), "groups:\n- name: site\n  rules:\n"+
			rule("StorageDown", "severity: critical, namespace: openshift-storage", value)+
			rule("CartEmpty", "severity: critical, namespace: shop", 1)+
			rule("KnownFault", "severity: critical", 1)+
			rule("DiskFilling", "severity: warning", 1)+
			rule("Watchdog", "severity: none", 1), 0o644)
	}
	rules(0)
	w.write(w.home("prometheus.yaml"), `{global: {evaluation_interval: 1s, external_labels: {site: lab}}, rule_files: [rules.yaml],
  alerting: {alertmanagers: [{scheme: https, tls_config: {ca_file: router.crt}, static_configs: [{targets: ["`+alertmanager+`"]}]}]}}`, 0o644)
	w.write(w.home("alertmanager.yaml"), "{route: {receiver: nobody}, receivers: [{name: nobody}]}", 0o644)
	w.write(w.home("web.yaml"), "tls_server_config: {cert_file: router.crt, key_file: router.key}", 0o644)
	w.admin("sh", "-ec", `cd; openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=router -addext subjectAltName=DNS:api.lab.test -keyout router.key -out router.crt
		oc create namespace openshift-monitoring; oc get namespace openshift-config-managed || oc create namespace openshift-config-managed
		oc -n openshift-config-managed create configmap default-ingress-cert --from-file=ca-bundle.crt=router.crt
		oc -n openshift-monitoring create serviceaccount prometheus-k8s`)
	w.addAPI("route.openshift.io", "Route", "routes", "Namespaced")
	for name, host := range map[string]string{"thanos-querier": monitoring, "alertmanager-main": alertmanager} {
		route := fmt.Sprintf(`{"apiVersion": "route.openshift.io/v1", "kind": "Route", "metadata": {"name": %q}, "spec": {"host": %q}}`, name, host)
		w.admin("oc", "-n", "openshift-monitoring", "create", "-f", w.write(w.home("route.json"), route, 0o644))
	}
	w.beginProgram(nil, "prometheus-alertmanager", "--config.file", w.home("alertmanager.yaml"), "--web.config.file", w.home("web.yaml"),
		"--storage.path", w.home("silences"), "--web.listen-address", alertmanager, "--cluster.listen-address=").reaches("TLS is enabled")
	silence := fmt.Sprintf(`{"matchers": [{"name": "alertname", "value": "Known.*", "isRegex": true}], "startsAt": %q, "endsAt": %q, "createdBy": "admin", "comment": "known"}`,
		time.Now().Format(time.RFC3339), time.Now().Add(time.Hour).Format(time.RFC3339))
	w.admin("curl", "-sSf", "--cacert", w.home("router.crt"), "--json", silence, "https://"+alertmanager+"/api/v2/silences")
	server := w.beginProgram(nil, "prometheus", "--config.file", w.home("prometheus.yaml"), "--web.config.file", w.home("web.yaml"), "--storage.tsdb.path", w.home("tsdb"), "--web.listen-address", monitoring)
	server.reaches("Server is ready")
	w.eventually("Alertmanager has the alerts", func() bool {
		return strings.Contains(w.admin("curl", "-sS", "--cacert", w.home("router.crt"), "https://"+alertmanager+"/api/v2/alerts"), "KnownFault")
	})
	return func(on bool) {
		rules(map[bool]int{true: 1}[on])
		server.signal(syscall.SIGHUP)
		w.eventually("Prometheus has evaluated the rule", func() bool {
			return strings.Contains(w.admin("curl", "-sS", "--cacert", w.home("router.crt"), "https://"+monitoring+"/api/v1/query?query=ALERTS"), "StorageDown") == on
		})
	}
}

func TestARealAlertHoldsARolloutAndReleasesIt(t *testing.T) {
	w := start(t, lab.Options{})
	w.here("promtool", "test", "rules", manifests+"alerts_test.yaml")
	w.here("promtool", "check", "rules", "--lint-fatal", manifests+"alerts.yaml")
	account := w.kubeconfigOfTheRole(w.read(manifests+"rbac.yaml") + "---\n" + w.read(manifests+"rbac-optional.yaml"))
	upgrade := func(more ...string) []string {
		return append([]string{account, "--pool", "worker", "--alerts", "cluster"}, more...)
	}
	w.run(3, upgrade("--wait-timeout", "3s")...).says("alerts cannot be read: find the Route")

	fire := w.startPrometheus()
	fire(true)
	w.run(0, upgrade("plan")...).says("Held +as alerts are firing: StorageDown in openshift-storage\n")
	w.run(0, "plan", "--node", "rhel-0", "--alerts", "cluster", "--count-alerts", "Tenants,silenced"). // with the installer's kubeconfig
														says("firing: CartEmpty in shop, KnownFault, StorageDown in openshift-storage\n")
	w.run(0, upgrade("plan", "--alert-severity", "WARNING", "--ignore-alert", "storage*")...).says("alerts are firing: DiskFilling\n")
	w.run(0, "plan", "--all", "--alerts", "https://"+monitoring).says("alerts cannot be read: .*unknown authority")
	w.beginProgram([]string{"SSL_CERT_FILE=" + w.home("router.crt")}, "rhel-upgrade", "--all", "--alerts", "https://"+monitoring, "--wait-timeout", "3s").
		exits(3).says("held for the 3s of --wait-timeout, as alerts are firing: CartEmpty in shop, KnownFault, StorageDown")
	w.assertNeverTaken("rhel-0")

	fire(false)
	tool, goOn := w.beginHeldAt("pre-uncordon", account, "--node", "rhel-1", "--alerts", "cluster")
	fire(true)
	goOn()
	tool.reaches(`rhel-1 +waiting +held, as alerts are firing: StorageDown`)
	time.Sleep(longEnoughToGoWrong)
	w.assertNeverTaken("rhel-1")
	fire(false)
	tool.exits(0)
	w.assertUpgraded("rhel-1", 1)
}
