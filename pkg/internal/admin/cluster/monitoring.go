package cluster

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var routes = schema.GroupVersionResource{Group: "route.openshift.io", Version: "v1", Resource: "routes"}

// Monitoring finds the host of OpenShift's own query API, and the CAs of the router in front of it.
func (c *Client) Monitoring(ctx context.Context) (host string, bundle []byte, _ error) {
	route, err := c.dynamic.Resource(routes).Namespace("openshift-monitoring").Get(ctx, "thanos-querier", metav1.GetOptions{})
	if err != nil {
		return "", nil, fmt.Errorf("find the Route openshift-monitoring/thanos-querier: %w", err)
	}
	host, _, _ = unstructured.NestedString(route.Object, "spec", "host")
	if host == "" {
		return "", nil, errors.New("the Route openshift-monitoring/thanos-querier has no host")
	}
	certificates, err := c.kube.CoreV1().ConfigMaps("openshift-config-managed").Get(ctx, "default-ingress-cert", metav1.GetOptions{})
	if apierrors.IsNotFound(err) { // the kubeconfig's own CAs may do
		return host, nil, nil
	} else if err != nil {
		return "", nil, fmt.Errorf("read the router's CA: %w", err)
	}
	return host, []byte(certificates.Data["ca-bundle.crt"]), nil
}
