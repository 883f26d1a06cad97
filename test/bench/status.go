package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"rhel-upgrade/test/lab"
)

const (
	manyNodes   = 2000
	manyConfigs = 500
	// About what a rendered worker config of 4.18 weighs.
	configBytes = 150 << 10
)

func measureStatus() {
	inLab(lab.Options{Nodes: 1}, func(s site) {
		s.addConfigs()
		s.addNodes()
		s.measureSnapshots()
		for range *runs {
			seconds, memory := usage(s.Command(s.ctx, "rhel-upgrade", "status"))
			results.add(statusTime, seconds)
			results.add(statusMemory, memory)
			seconds, _ = usage(s.Command(s.ctx, "oc", "get", "nodes", "-o", "json"))
			results.add(ocGetTime, seconds)
			results.add(statusCalls, s.countRequests())
		}
	})
}

// usage runs a command, discarding its output, and returns its seconds and peak MiB.
// Python forks it, because the kernel would count this process's own peak towards a direct child's.
func usage(cmd *exec.Cmd) (seconds, memory float64) {
	const measure = `import resource, subprocess, sys, time
start = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)`
	python := exec.Command("/usr/bin/python3", append([]string{"-c", measure}, cmd.Args...)...)
	python.Env = cmd.Env
	must(fmt.Sscan(output(python), &seconds, &memory))
	return seconds, memory
}

// countRequests runs status through a relay in this process, which sees every request.
func (s site) countRequests() float64 {
	config := s.RESTConfig()
	relay := httputil.NewSingleHostReverseProxy(must(url.Parse(config.Host)))
	relay.Transport = must(rest.TransportFor(config))
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count.Add(1)
		if strings.Contains(r.URL.Path, "/nodes/") || strings.Contains(r.URL.Path, "unused") || strings.HasSuffix(r.URL.Path, "/machineconfigs") {
			check(fmt.Errorf("status asked for %s", r.URL))
		}
		relay.ServeHTTP(w, r)
	}))
	defer server.Close()
	kubeconfig := filepath.Join(s.Home(), "relay")
	text := "{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + server.URL + "'}}]}"
	check(os.WriteFile(kubeconfig, []byte(text), 0o600))
	output(exec.Command("bin/rhel-upgrade", "status", "--kubeconfig", kubeconfig))
	return float64(count.Load())
}

// addNodes copies the CoreOS node, with the 50 images that a kubelet lists, which are most of a real Node's size.
func (s site) addNodes() {
	model := must(s.kube.CoreV1().Nodes().Get(s.ctx, lab.CoreOSNode, metav1.GetOptions{}))
	for i := range 50 {
		name := fmt.Sprintf("registry.example.com/openshift-release-dev/ocp-v4.0-art-dev@sha256:%064d", i)
		model.Status.Images = append(model.Status.Images, corev1.ContainerImage{Names: []string{name, name + "-mirror"}, SizeBytes: 500 << 20})
	}
	model.Spec.PodCIDR, model.Spec.PodCIDRs = "", nil
	inParallel(manyNodes, func(i int) error {
		node := model.DeepCopy()
		node.ObjectMeta = metav1.ObjectMeta{Name: fmt.Sprintf("worker-%04d", i), Labels: node.Labels, Annotations: node.Annotations}
		_, err := s.kube.CoreV1().Nodes().Create(s.ctx, node, metav1.CreateOptions{})
		return err
	})
}

func (s site) addConfigs() {
	configs := must(dynamic.NewForConfig(s.RESTConfig())).Resource(schema.GroupVersionResource{Group: "machineconfiguration.openshift.io", Version: "v1", Resource: "machineconfigs"})
	inParallel(manyConfigs, func(i int) error {
		var config unstructured.Unstructured
		check(config.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig", "metadata": {"name": "rendered-worker-unused-%d"},
			"spec": {"config": {"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "/etc/filler", "contents": {"source": "data:,%s"}}]}}}}`, i, strings.Repeat("x", configBytes))))
		_, err := configs.Create(s.ctx, &config, metav1.CreateOptions{})
		return err
	})
}

func inParallel(count int, do func(int) error) {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	check(group.Wait())
}
