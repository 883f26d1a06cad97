package cluster

import (
	"context"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

// Pulls is what the cluster says about the images that nodes need, and the way to them.
type Pulls struct {
	Proxy    agent.Proxy
	CABundle string
	// MCDImages are those of the machine-config daemon's pod.
	MCDImages  []string
	daemonSets []appsv1.DaemonSet
}

// Pulls reads the proxy's status (never its spec, as the MCO does), the extra CAs and the DaemonSets.
func (c *Client) Pulls(ctx context.Context) (*Pulls, error) {
	var proxy configv1.Proxy
	object, err := c.get(ctx, configv1.GroupVersion.WithResource("proxies"), "cluster")
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &proxy)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("read the cluster's proxy: %w", err)
	}
	pulls := &Pulls{Proxy: agent.Proxy{HTTP: proxy.Status.HTTPProxy, HTTPS: proxy.Status.HTTPSProxy, NoProxy: proxy.Status.NoProxy}}

	for _, name := range slices.Compact([]string{"user-ca-bundle", proxy.Spec.TrustedCA.Name}) {
		if name == "" {
			continue
		}
		bundle, err := retry(ctx, func(ctx context.Context) (*corev1.ConfigMap, error) {
			return c.kube.CoreV1().ConfigMaps("openshift-config").Get(ctx, name, metav1.GetOptions{})
		})
		if err == nil {
			pulls.CABundle += bundle.Data["ca-bundle.crt"] + "\n"
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("read the cluster's extra CAs: %w", err)
		}
	}

	list, err := retry(ctx, func(ctx context.Context) (*appsv1.DaemonSetList, error) {
		return c.kube.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil, fmt.Errorf("list DaemonSets: %w", err)
	}
	pulls.daemonSets = list.Items
	for _, set := range list.Items {
		if set.Namespace == mcoNamespace && set.Name == "machine-config-daemon" {
			pulls.MCDImages = imagesOf(set)
			return pulls, nil
		}
	}
	return nil, problem.New("the cluster has no DaemonSet %s/machine-config-daemon", mcoNamespace).Then("oc describe clusteroperator machine-config")
}

// DaemonSetImages lists what the DaemonSets behind some pods would now start.
func (p *Pulls) DaemonSetImages(pods []corev1.Pod) []string {
	var images []string
	for _, set := range p.daemonSets {
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, &set) }) {
			images = append(images, imagesOf(set)...)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

func imagesOf(set appsv1.DaemonSet) (images []string) {
	for _, container := range slices.Concat(set.Spec.Template.Spec.InitContainers, set.Spec.Template.Spec.Containers) {
		images = append(images, container.Image)
	}
	return images
}

// MachineConfig returns a whole config as JSON. It holds the pull secret.
func (c *Client) MachineConfig(ctx context.Context, name string) ([]byte, error) {
	object, err := c.get(ctx, mcfgv1.GroupVersion.WithResource("machineconfigs"), name)
	if err != nil {
		return nil, fmt.Errorf("read MachineConfig %q: %w", name, err)
	}
	return object.MarshalJSON()
}

func (c *Client) get(ctx context.Context, resource schema.GroupVersionResource, name string) (*unstructured.Unstructured, error) {
	return retry(ctx, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return c.dynamic.Resource(resource).Get(ctx, name, metav1.GetOptions{})
	})
}
