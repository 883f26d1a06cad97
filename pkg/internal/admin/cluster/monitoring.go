package cluster

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var routes = schema.GroupVersionResource{Group: "route.openshift.io", Version: "v1", Resource: "routes"}

const monitoringNamespace = "openshift-monitoring"

// MonitoringRoute finds the host of a part of OpenShift's monitoring, and the CAs of the router in front of it.
func (c *Client) MonitoringRoute(ctx context.Context, name string) (host string, bundle []byte, _ error) {
	route, err := c.dynamic.Resource(routes).Namespace(monitoringNamespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", nil, fmt.Errorf("find the Route %s/%s: %w", monitoringNamespace, name, err)
	}
	host, _, _ = unstructured.NestedString(route.Object, "spec", "host")
	if host == "" {
		return "", nil, fmt.Errorf("the Route %s/%s has no host", monitoringNamespace, name)
	}
	certificates, err := c.kube.CoreV1().ConfigMaps("openshift-config-managed").Get(ctx, "default-ingress-cert", metav1.GetOptions{})
	if apierrors.IsNotFound(err) { // the kubeconfig's own CAs may do
		return host, nil, nil
	} else if err != nil {
		return "", nil, fmt.Errorf("read the router's CA: %w", err)
	}
	return host, []byte(certificates.Data["ca-bundle.crt"]), nil
}

// shortestToken is the least that the API server gives.
const shortestToken = 10 * time.Minute

// MonitoringToken is one of Prometheus's own account, which may read alerts and silences. Nothing of it is stored.
func (c *Client) MonitoringToken(ctx context.Context) (string, error) {
	const account = "prometheus-k8s"
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(shortestToken.Seconds()))}}
	answer, err := c.kube.CoreV1().ServiceAccounts(monitoringNamespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("the kubeconfig has no token, so log in with oc login; one of %s/%s could not be made in its place: %w", monitoringNamespace, account, err)
	}
	return answer.Status.Token, nil
}
