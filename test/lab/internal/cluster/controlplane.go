// Package cluster runs the lab's control plane and fills it with OpenShift's objects.
package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"rhel-upgrade/test/lab/internal/pki"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// Cluster is a control plane and the admin's clients for it.
type Cluster struct {
	CA      pki.Pair
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface

	dir       site.Dir
	bin       string
	mutex     sync.Mutex
	apiServer *exec.Cmd
}

// New makes the cluster's keys and the admin's kubeconfig. bin has the Kubernetes programs.
func New(dir site.Dir, bin string) (*Cluster, error) {
	c := &Cluster{CA: pki.NewCA("lab cluster"), dir: dir, bin: bin}
	server := c.CA.Issue("kube-apiserver", "system:masters", site.APIHost, site.GatewayIP, "172.30.0.1")
	admin, err := c.Kubeconfig(c.CA.Issue("system:admin", "system:masters"))
	if err != nil {
		return nil, err
	}
	err = run.Tree{
		dir.Path("pki", "ca.crt"):     {Text: c.CA.Cert},
		dir.Path("pki", "server.crt"): {Text: server.Cert},
		dir.Path("pki", "server.key"): {Text: server.Key, Mode: 0o600},
		dir.Path("pki", "kubeconfig"): {Text: admin, Mode: 0o600}, // tests may change the admin's
		dir.Kubeconfig():              {Text: admin, Mode: 0o600},
	}.Write("/")
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(admin))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	if c.Kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	c.Dynamic, err = dynamic.NewForConfig(config)
	return c, err
}

// Kubeconfig is a kubeconfig for the holder of a certificate.
func (c *Cluster) Kubeconfig(user pki.Pair) (string, error) {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: site.APIURL, CertificateAuthorityData: []byte(c.CA.Cert)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {ClientCertificateData: []byte(user.Cert), ClientKeyData: []byte(user.Key)}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		CurrentContext: "lab",
	})
	return string(data), err
}

// Daemon starts a program that ends with the lab, with its output in the logs directory.
func Daemon(dir site.Dir, program string, args ...string) (*exec.Cmd, error) {
	log, err := os.OpenFile(dir.Path("logs", filepath.Base(program)+".log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), site.ThriftyGo...)
	return cmd, cmd.Start()
}

// Start returns when the API server is ready and the controllers have been started.
func (c *Cluster) Start(ctx context.Context) error {
	if _, err := Daemon(c.dir, "etcd", "--data-dir="+c.dir.Path("etcd"), "--unsafe-no-fsync", "--heartbeat-interval=20", "--election-timeout=100",
		"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379"); err != nil {
		return err
	}
	if err := c.RestartAPIServer(ctx); err != nil {
		return err
	}
	common := []string{"--kubeconfig=" + c.dir.Path("pki", "kubeconfig"), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=200"}
	if _, err := Daemon(c.dir, filepath.Join(c.bin, "kube-scheduler"), common...); err != nil {
		return err
	}
	_, err := Daemon(c.dir, filepath.Join(c.bin, "kube-controller-manager"), append(common,
		"--controllers=daemonset,deployment,disruption,garbagecollector,job,namespace,nodelifecycle,podgc,replicaset,"+
			"root-ca-cert-publisher,serviceaccount,statefulset,taint-eviction-controller,clusterrole-aggregation",
		"--root-ca-file="+c.dir.Path("pki", "ca.crt"), "--node-monitor-period=500ms", "--node-monitor-grace-period=20s")...)
	return err
}

// RestartAPIServer kills the API server, if there is one, and returns when a new one is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.apiServer != nil {
		_ = c.apiServer.Process.Kill()
		_ = c.apiServer.Wait()
	}
	cert, key := c.dir.Path("pki", "server.crt"), c.dir.Path("pki", "server.key")
	cmd, err := Daemon(c.dir, filepath.Join(c.bin, "kube-apiserver"),
		"--advertise-address="+site.GatewayIP, "--bind-address="+site.GatewayIP, "--etcd-servers=http://127.0.0.1:2379",
		"--tls-cert-file="+cert, "--tls-private-key-file="+key, "--client-ca-file="+c.dir.Path("pki", "ca.crt"),
		"--kubelet-client-certificate="+cert, "--kubelet-client-key="+key, "--kubelet-preferred-address-types=InternalIP",
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer="+site.APIURL,
		"--service-cluster-ip-range=172.30.0.0/24", "--endpoint-reconciler-type=none", "--allow-privileged",
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--enable-priority-and-fairness=false")
	if err != nil {
		return err
	}
	c.apiServer = cmd
	return run.Until(ctx, func() error {
		if err := c.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return fmt.Errorf("the API server is not ready: %w", err)
		}
		return nil
	})
}
