package alerts

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"k8s.io/client-go/rest"
)

// Finder says where a cluster's monitoring is, and which CAs vouch for it.
type Finder interface {
	Monitoring(ctx context.Context) (host string, bundle []byte, _ error)
}

// ErrNoToken is for a kubeconfig that logs in with a certificate, which the monitoring does not take.
var ErrNoToken = errors.New("the kubeconfig has no token")

// OfCluster gives a Source's Find that sends the kubeconfig's token, and only to a host that the cluster's own CAs vouch for.
func OfCluster(kubeconfig *rest.Config, finder Finder) (func(context.Context) (string, http.RoundTripper, error), error) {
	if kubeconfig.BearerToken+kubeconfig.BearerTokenFile == "" && kubeconfig.ExecProvider == nil && kubeconfig.AuthProvider == nil {
		return nil, ErrNoToken
	}
	own := rest.CopyConfig(kubeconfig)
	if err := rest.LoadTLSFiles(own); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (string, http.RoundTripper, error) {
		host, bundle, err := finder.Monitoring(ctx)
		if err != nil {
			return "", nil, err
		} else if len(bundle)+len(own.CAData) == 0 {
			return "", nil, errors.New("neither the cluster nor the kubeconfig has a CA for the Route")
		}
		transport, err := rest.TransportFor(&rest.Config{
			Host: "https://" + host, UserAgent: own.UserAgent, Proxy: own.Proxy, TLSClientConfig: rest.TLSClientConfig{CAData: slices.Concat(bundle, []byte("\n"), own.CAData)},
			BearerToken: own.BearerToken, BearerTokenFile: own.BearerTokenFile, ExecProvider: own.ExecProvider, AuthProvider: own.AuthProvider, AuthConfigPersister: own.AuthConfigPersister,
		})
		return "https://" + host, transport, err
	}, nil
}
