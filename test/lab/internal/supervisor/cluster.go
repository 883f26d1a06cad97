package supervisor

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"rhel-upgrade/test/lab/internal/cluster"
	"rhel-upgrade/test/lab/internal/controller"
	"rhel-upgrade/test/lab/internal/guest/daemon"
	"rhel-upgrade/test/lab/internal/guest/ondisk"
	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/pki"
	"rhel-upgrade/test/lab/internal/render"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

func (s *supervisor) prepareCluster(context.Context) (err error) {
	if s.cluster, err = cluster.New(s.Dir, s.Cache.Bin); err != nil {
		return err
	}
	s.controller = &controller.Controller{Kube: s.cluster.Kube, Dynamic: s.cluster.Dynamic}
	s.kubeletCAs, s.build = []string{s.cluster.CA.Cert}, controllerBuild{site.New.Version, site.New.ControllerHash}
	return nil
}

// makeMachines makes them with no disks, and fills the admin's ~/.ssh with the keys to them.
func (s *supervisor) makeMachines(context.Context) error {
	s.adminKey, s.hostKeys = pki.NewSSHKey(), map[string]pki.SSHKey{}
	var knownHosts string
	for _, name := range s.Shape.NodeNames() {
		s.machines[name] = &node.Machine{Name: name, Dir: s.Dir, Cgroups: s.Cgroups.Child(name)}
		s.hostKeys[name] = pki.NewSSHKey()
		knownHosts += name + "," + site.NodeIP(name) + " " + s.hostKeys[name].Public
	}
	return run.Tree{
		".ssh/config":         {Text: "Host *\n  User root\n  IdentityFile ~/.ssh/id_ed25519\n", Mode: 0o600},
		".ssh/known_hosts":    {Text: knownHosts},
		".ssh/id_ed25519":     {Text: s.adminKey.Private, Mode: 0o600},
		".ssh/id_ed25519.pub": {Text: s.adminKey.Public},
	}.Write(s.Dir.Home())
}

// installMachines fills the nodes' disks.
func (s *supervisor) installMachines(context.Context) error {
	data, err := s.config("worker", site.Old).MarshalJSON()
	if err != nil {
		return err
	}
	image := node.Image{
		Layers: s.Cache.Layers[site.Old.Version], Hosts: s.Shape.Hosts(), AdminKey: s.adminKey.Public,
		ClusterCA: s.cluster.CA.Cert, RegistryCA: s.registryCA.Cert, PauseImage: s.Cache.Images.Pause,
	}
	if s.Shape.Scenario == site.Drift || s.Shape.Scenario == site.Current {
		image.Layers = s.Cache.Layers[site.New.Version]
	}
	if image.Config, err = ondisk.Parse(data); err != nil {
		return err
	}
	for _, name := range s.Shape.NodeNames() {
		image.HostKey = s.hostKeys[name]
		image.Kubelet = s.cluster.CA.Issue("system:node:"+name, "system:nodes", name, site.NodeIP(name))
		if image.Kubeconfig, err = s.cluster.Kubeconfig(image.Kubelet); err != nil {
			return err
		}
		if err := s.machines[name].Install(image); err != nil {
			return err
		}
	}
	return nil
}

func (s *supervisor) values() cluster.Values {
	values := cluster.Values{
		Release: s.release(), Images: s.Cache.Images, UserCA: s.registryCA.Cert, Replicas: 2 * s.Shape.Nodes, ControllerBuild: s.build.version,
		KubeletCA: base64.StdEncoding.EncodeToString([]byte(strings.Join(s.kubeletCAs, ""))), ControllerGeneration: len(s.kubeletCAs),
	}
	if s.updatedTo != nil {
		values.ControllerGeneration++
	}
	for _, pool := range pools {
		values.Pools = append(values.Pools, cluster.Pool{Name: pool, Config: s.config(pool, site.Old).GetName()})
	}
	if s.Shape.Nodes == 1 {
		values.Replicas = 1 // with nowhere for a second pod to go, the budget would block every drain
	}
	return values
}

func (s *supervisor) startCluster(ctx context.Context) error {
	if err := s.cluster.Start(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for _, name := range append(s.Shape.NodeNames(), site.CoreOSNode, site.MasterNode) {
			if _, err := s.cluster.Kube.CoreV1().Nodes().Create(ctx, s.nodeObject(name), metav1.CreateOptions{}); err != nil {
				return err
			}
			if machine := s.machines[name]; machine != nil {
				group.Go(machine.PowerOn)
				if s.Shape.Real.Controller != "" {
					time.Sleep(time.Second) // it takes the oldest node first, and ages count in seconds
				}
			}
		}
		return nil
	})
	group.Go(func() error {
		var configs []*unstructured.Unstructured
		for _, pool := range pools {
			old := s.config(pool, site.Old)
			configs = append(configs, old, render.Source(old, pool))
		}
		return run.Steps(
			func() error { return s.cluster.ApplyCRDs(ctx, s.Cache.CRDs) },
			func() error { return s.cluster.Apply(ctx, configs...) },
			func() error { return s.cluster.ApplyManifest(ctx, "controllerconfig.yaml", s.values()) },
			func() error { return s.cluster.ApplyManifest(ctx, "daemon.yaml", s.values()) },
			func() error { return s.cluster.ApplyManifest(ctx, "openshift.yaml", s.values()) },
		)
	})
	err := group.Wait()
	go s.controller.Run(context.Background())
	return err
}

// nodeObject has what a kubelet may not give itself, a role, and all of a node that exists only in the API.
func (s *supervisor) nodeObject(name string) *corev1.Node {
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	role, osID := "worker", "rhel"
	if name == site.MasterNode {
		role = "master"
		object.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/master", Effect: corev1.TaintEffectNoSchedule}}
	}
	if s.machines[name] == nil {
		config := s.config(role, site.Old).GetName()
		osID, object.Status = "rhcos", controller.SimulatedStatus(name, site.Old)
		object.Annotations = daemon.Annotations{
			daemon.CurrentConfig: config, daemon.DesiredConfig: config, daemon.State: daemon.Done, daemon.Reason: "",
			daemon.DesiredDrain: daemon.Uncordon + config, daemon.LastAppliedDrain: daemon.Uncordon + config,
		}
	}
	object.Labels = map[string]string{
		"node-role.kubernetes.io/" + role: "", controller.OSLabel: osID,
		corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
	}
	return object
}

func (s *supervisor) awaitNode(ctx context.Context, name, state string, holds func(*corev1.Node) bool) error {
	return run.Until(ctx, func() error {
		object, err := s.cluster.Kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil && !holds(object) {
			err = fmt.Errorf("%s is not %s; its state is %s %s", name, state, object.Annotations[daemon.State], object.Annotations[daemon.Reason])
		}
		return err
	})
}

func (s *supervisor) awaitNodes(ctx context.Context) error {
	for _, name := range append(s.Shape.NodeNames(), site.CoreOSNode) {
		err := s.awaitNode(ctx, name, "Ready and untainted", func(object *corev1.Node) bool {
			return len(object.Status.Conditions) > 0 && controller.Healthy(object) && len(object.Spec.Taints) == 0
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *supervisor) startWorkload(ctx context.Context) error {
	if err := s.cluster.ApplyManifest(ctx, "workload.yaml", s.values()); err != nil {
		return err
	}
	return s.awaitWorkload(ctx)
}

func (s *supervisor) awaitWorkload(ctx context.Context) error {
	return run.Until(ctx, func() error {
		budget, err := s.cluster.Kube.PolicyV1().PodDisruptionBudgets(site.WorkloadNamespace).Get(ctx, site.WorkloadName, metav1.GetOptions{})
		if err == nil && (int(budget.Status.CurrentHealthy) != s.values().Replicas || budget.Status.DisruptionsAllowed != 1) {
			err = fmt.Errorf("%d of the workload's %d pods are healthy", budget.Status.CurrentHealthy, s.values().Replicas)
		}
		return err
	})
}

// awaitDaemons waits until each daemon's pod is ready and it has said that it watches the files of its node's config.
func (s *supervisor) awaitDaemons(ctx context.Context) error {
	return run.Until(ctx, func() error {
		events, err := s.cluster.Kube.CoreV1().Events(site.MCONamespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=" + daemon.MonitorStarted})
		if err != nil {
			return err
		}
		for name := range s.machines {
			object, err := s.cluster.Kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
				return event.InvolvedObject.Name == name && strings.HasSuffix(event.Message, " "+object.Annotations[daemon.CurrentConfig])
			}) {
				return fmt.Errorf("the machine-config daemon on %s is not watching its files", name)
			}
		}
		set, err := s.cluster.Kube.AppsV1().DaemonSets(site.MCONamespace).Get(ctx, "machine-config-daemon", metav1.GetOptions{})
		if err == nil && int(set.Status.NumberReady) != s.Shape.Nodes {
			err = errors.New("not every machine-config daemon's pod is ready")
		}
		return err
	})
}
