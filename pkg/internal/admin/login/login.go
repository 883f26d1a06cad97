// Package login carries a command's requests to the API server, under whatever credentials the kubeconfig has now.
package login

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/common/redact"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // oc has this provider too
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// Patience is how long a request is repeated that fails for a reason that may pass.
	Patience = 3 * time.Minute
	// longestLapse ends a command that would watch for ever. A run that has lost its Lease needs the patience twice.
	longestLapse = 2 * Patience
	// quietFor is how long a server may be away before the admin hears of it.
	quietFor       = 5 * time.Second
	reloadInterval = time.Second
)

// Login is the transport of all of a command's clients.
type Login struct {
	load func() (*rest.Config, error)

	mu        sync.Mutex
	tell      func(string)
	config    *rest.Config
	transport http.RoundTripper
	loadedAt  time.Time

	hasWorked bool
	// failingSince is zero while requests succeed. The others say what the admin has been told since then.
	failingSince          time.Time
	toldRefused, toldAway bool

	// ends has the end of each token that the cluster has been asked about.
	ends sync.Map
}

// New begins with a config, and calls load for a newer one. It calls tell when it waits for something.
func New(config *rest.Config, load func() (*rest.Config, error), tell func(string)) (*Login, error) {
	l := &Login{load: load, tell: tell}
	return l, l.use(config)
}

// TellTo replaces that function.
func (l *Login) TellTo(tell func(string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tell = tell
}

// Kubeconfig has the present credentials. It must not be changed.
func (l *Login) Kubeconfig() *rest.Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reload()
	return l.config
}

// Server is the API server's address.
func (l *Login) Server() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.config.Host
}

// ClientConfig is for a client whose requests go through this login.
func (l *Login) ClientConfig() *rest.Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	server, _, _ := rest.DefaultServerUrlFor(l.config) // use has checked it
	return &rest.Config{Host: server.String(), UserAgent: l.config.UserAgent, Transport: l}
}

func (l *Login) use(config *rest.Config) error {
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil {
		return err
	}
	own := rest.CopyConfig(config)
	if own.AuthProvider != nil && l.config != nil { // client-go keeps a provider's first tokens for as long as the host's name is the same
		own.Host += "#" + time.Now().String()
	}
	transport, err := rest.TransportFor(own)
	if err == nil {
		l.config, l.transport = config, transport
	}
	return err
}

type credentials struct {
	token, tokenFile, certificateFile string
	certificate                       []byte
	provider                          *clientcmdapi.AuthProviderConfig
	program                           *clientcmdapi.ExecConfig
}

func credentialsOf(c *rest.Config) credentials {
	return credentials{c.BearerToken, c.BearerTokenFile, c.CertFile, c.CertData, c.AuthProvider, c.ExecProvider}
}

// reload keeps the old credentials if the admin has logged out, or in to another cluster, or the file is half written.
func (l *Login) reload() {
	if time.Since(l.loadedAt) < reloadInterval {
		return
	}
	l.loadedAt = time.Now()
	config, err := l.load()
	if err != nil || config.Host != l.config.Host {
		return
	}
	found := credentialsOf(config)
	if !reflect.DeepEqual(found, credentials{}) && !reflect.DeepEqual(found, credentialsOf(l.config)) {
		_ = l.use(config) // the old ones stay
	}
}

// lapse is the failure of a login that has worked before, and so may work again.
type lapse struct{ cause error }

func (e lapse) Error() string { return e.cause.Error() }

var errRefused = errors.New("the API server no longer accepts this login; log in again with oc login")

// Untrusted reports whether an error is that of a certificate which trying again will not mend.
func Untrusted(err error) bool {
	_, wrong := errors.AsType[*tls.CertificateVerificationError](err)
	return wrong
}

// RoundTrip gives a lapse as an error of the network, which every caller repeats its request for.
// The cluster's own login service answers 401 while its pods move.
func (l *Login) RoundTrip(request *http.Request) (*http.Response, error) {
	l.mu.Lock()
	if !l.failingSince.IsZero() {
		l.reload()
	}
	transport := l.transport
	l.mu.Unlock()

	response, err := transport.RoundTrip(request)
	if errors.Is(request.Context().Err(), context.Canceled) {
		return response, err
	}
	cause := err
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		cause = errRefused
	}
	if !l.mayPass(cause) {
		return response, err
	} else if err == nil {
		response.Body.Close()
	} else if !Untrusted(err) {
		return nil, err
	}
	return nil, lapse{cause}
}

// mayPass takes in how a request has fared, and says what the command is now waiting for.
func (l *Login) mayPass(cause error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cause == nil {
		l.hasWorked, l.failingSince, l.toldRefused, l.toldAway = true, time.Time{}, false, false
		return false
	}
	l.failingSince = cmp.Or(l.failingSince, time.Now())
	refused, failingFor := errors.Is(cause, errRefused), time.Since(l.failingSince)
	wrongFromTheStart := !l.hasWorked && (refused || Untrusted(cause))
	if wrongFromTheStart || failingFor > longestLapse {
		return false
	}
	// The terminal may be busy with a question, which must hold up no request.
	if refused && !l.toldRefused {
		l.toldRefused = true
		go l.tell(fmt.Sprintf("The API server no longer accepts this login. Log in again from another terminal within %.0f minutes, and this command goes on.", Patience.Minutes()))
	} else if !refused && !l.toldAway && failingFor >= quietFor {
		l.toldAway = true
		go l.tell("Waiting for the API server: " + redact.String(cause.Error()))
	}
	return true
}
