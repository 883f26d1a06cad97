package images

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/net/http/httpproxy"

	"rhel-upgrade/pkg/internal/common/problem"
)

var (
	triedURL     = regexp.MustCompile(`https://([^/\s"]+)/v2/|Mirrors also failed: \[([^/\s]+)/`)
	refusedLogin = regexp.MustCompile(`(?i)unauthorized|authentication required|denied|invalid username`)
)

func registryTried(podmanError, reference string) string {
	if match := triedURL.FindStringSubmatch(podmanError); match != nil {
		return match[1] + match[2]
	}
	registry, _, _ := strings.Cut(reference, "/")
	return registry
}

func (p Puller) proxyFor(registry string) (*url.URL, error) {
	config := httpproxy.Config{HTTPProxy: p.Proxy.HTTP, HTTPSProxy: p.Proxy.HTTPS, NoProxy: p.Proxy.NoProxy}
	return config.ProxyFunc()(&url.URL{Scheme: "https", Host: registry})
}

func (p Puller) describeRoute(reference string) string {
	if proxy, _ := p.proxyFor(registryTried("", reference)); proxy != nil {
		return "through the proxy " + proxy.Host
	}
	return "with no proxy"
}

// probe walks the route to a registry and names the hop at which it ends.
func (p Puller) probe(ctx context.Context, registry, podmanError string) *problem.Problem {
	proxy, _ := p.proxyFor(registry)
	roots, err := x509.SystemCertPool()
	if err != nil {
		return problem.New("the host's CA bundle is unreadable: %v", err).Then("run update-ca-trust on the host")
	}
	roots.AppendCertsFromPEM([]byte(p.CABundle))
	connectStatus := 0
	client := retryablehttp.NewClient()
	client.Logger, client.RetryMax, client.RetryWaitMin = nil, 1, 300*time.Millisecond
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	client.HTTPClient = &http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{
		Proxy:           http.ProxyURL(proxy),
		TLSClientConfig: &tls.Config{RootCAs: roots, InsecureSkipVerify: p.NoTLSVerify},
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
			connectStatus = response.StatusCode
			return nil
		},
	}}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, "https://"+registry+"/v2/", nil)
	if err != nil {
		return problem.New("%q is not a registry's name", registry).Then("correct the image's reference")
	}
	response, err := client.Do(request)
	if response != nil {
		defer response.Body.Close()
	}

	const checkProxy = "check the status of proxy/cluster, or pass --https-proxy"
	name, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case unresolved:
		return problem.New("name: the host cannot resolve %s", name.Name).Then("check the host's DNS, and whether noProxy should list that name")
	case connectStatus == http.StatusProxyAuthRequired || connectStatus == http.StatusUnauthorized:
		return problem.New("proxy login: %s refused the user name or password", proxy.Host).Then(checkProxy)
	case untrusted:
		return problem.New("TLS: the certificate shown for %s is not trusted", registry).
			Then("add the CA of the registry, or of an intercepting proxy, to the ConfigMap in spec.trustedCA of proxy/cluster")
	case connectStatus != 0 && connectStatus != http.StatusOK:
		return problem.New("proxy: %s answered %d when asked for %s", proxy.Host, connectStatus, registry).Then("allow that registry on the proxy, or list it in noProxy")
	case err != nil && proxy != nil && connectStatus == 0:
		return problem.New("proxy: the host cannot connect to %s", proxy.Host).Then(checkProxy)
	case err != nil:
		return problem.New("registry: the host cannot connect to %s", registry).Then("check the route to it, and whether it needs the proxy")
	case refusedLogin.MatchString(podmanError):
		return problem.New("registry login: %s refused the node's pull secret", registry).Then("check its entry in the Secret openshift-config/pull-secret")
	}
	return problem.New("the route to %s works", registry).Then("check that the registry or its mirror holds this image, and the host's free space")
}
