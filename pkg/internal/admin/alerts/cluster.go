package alerts

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"k8s.io/client-go/rest"
)

// The kinds of alert that a cluster's monitoring has, and that hold a run only on request.
const (
	Tenants  = "tenants"
	Silenced = "silenced"
)

// Kinds lists them.
var Kinds = []string{Tenants, Silenced}

// Monitoring is OpenShift's own. cluster.Client says what each method does.
type Monitoring interface {
	MonitoringRoute(ctx context.Context, name string) (host string, bundle []byte, _ error)
	MonitoringToken(ctx context.Context) (string, error)
}

// OfCluster sends the kubeconfig's token, and only to hosts that the cluster's own CAs vouch for.
func OfCluster(kubeconfig func() *rest.Config, monitoring Monitoring, counted []string) *Source {
	route := func(name string) *Endpoint {
		return &Endpoint{find: func(ctx context.Context) (string, http.RoundTripper, error) {
			return findRoute(ctx, kubeconfig, monitoring, name)
		}}
	}
	source := &Source{Prometheus: route("thanos-querier"), PlatformOnly: !slices.Contains(counted, Tenants)}
	if !slices.Contains(counted, Silenced) {
		source.Alertmanager = route("alertmanager-main")
	}
	return source
}

func findRoute(ctx context.Context, kubeconfig func() *rest.Config, monitoring Monitoring, name string) (string, http.RoundTripper, error) {
	host, bundle, err := monitoring.MonitoringRoute(ctx, name)
	own := rest.CopyConfig(kubeconfig()) // that request may have found a new login
	if err := errors.Join(err, rest.LoadTLSFiles(own)); err != nil {
		return "", nil, err
	} else if len(bundle)+len(own.CAData) == 0 {
		return "", nil, errors.New("neither the cluster nor the kubeconfig has a CA for the Route")
	}
	hasToken := own.BearerToken+own.BearerTokenFile != "" || own.ExecProvider != nil || own.AuthProvider != nil
	if !hasToken { // the installer's has a certificate, which no Route passes on
		if own.BearerToken, err = monitoring.MonitoringToken(ctx); err != nil {
			return "", nil, err
		}
	}
	transport, err := rest.TransportFor(&rest.Config{
		Host:      own.Host, // this names the source of the token, and has no say in where a request goes
		UserAgent: own.UserAgent, Proxy: own.Proxy, TLSClientConfig: rest.TLSClientConfig{CAData: slices.Concat(bundle, []byte("\n"), own.CAData)},
		BearerToken: own.BearerToken, BearerTokenFile: own.BearerTokenFile, ExecProvider: own.ExecProvider, AuthProvider: own.AuthProvider, AuthConfigPersister: own.AuthConfigPersister,
	})
	return "https://" + host, transport, err
}

// ofThePlatform is false of an alert from a tenant's own rules. OpenShift forces their namespace onto those.
func ofThePlatform(alert model.LabelSet) bool {
	namespace := string(alert["namespace"])
	ownNamespace := namespace == "" || namespace == "default" || namespace == "openshift" || strings.HasPrefix(namespace, "openshift-") || strings.HasPrefix(namespace, "kube-")
	return ownNamespace || alert["prometheus"] == "openshift-monitoring/k8s"
}
