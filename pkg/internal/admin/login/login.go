// Package login carries a command's requests to the API server, under whatever credentials the kubeconfig has now.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/common/redact"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // oc has this provider too
	"k8s.io/client-go/rest"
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
	load   func() (*rest.Config, error)
	server string

	mu   sync.Mutex
	tell func(string)
	// config is the first, with the present credentials.
	config    *rest.Config
	transport http.RoundTripper
	loadedAt  time.Time

	hasWorked bool
	// isRefused has the kubeconfig read again. Credentials that work are kept, as the file may now have another user's.
	isRefused bool
	// failingSince is zero while requests succeed. The others say what the admin has been told since then.
	failingSince          time.Time
	toldRefused, toldAway bool

	// knownEnds has the end of each token that the cluster has been asked about.
	knownEnds sync.Map
}

// New begins with a config, and calls load for a newer one. It calls tell when it waits for something.
func New(config *rest.Config, load func() (*rest.Config, error), tell func(string)) (*Login, error) {
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	l := &Login{load: load, server: config.Host, tell: tell}
	return l, l.use(config)
}

// TellTo replaces that function.
func (l *Login) TellTo(tell func(string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tell = tell
}

// Kubeconfig has the present credentials. It must not be changed.
// A client that keeps its Host shares an OIDC provider, and so its one refresh token, with this login.
func (l *Login) Kubeconfig() *rest.Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.config
}

// Server is the API server's address.
func (l *Login) Server() string { return l.server }

// ClientConfig is for a client whose requests go through this login.
func (l *Login) ClientConfig() *rest.Config {
	config := rest.CopyConfig(l.Kubeconfig())
	config.Host = l.server
	server, _, _ := rest.DefaultServerUrlFor(config) // New has checked it
	return &rest.Config{Host: server.String(), UserAgent: config.UserAgent, Transport: l}
}

func (l *Login) use(config *rest.Config) error {
	own := rest.CopyConfig(config)
	own.Wrap(func(network http.RoundTripper) http.RoundTripper { return sender{network} })
	transport, err := rest.TransportFor(own)
	if err == nil {
		l.config, l.transport = config, transport
	}
	return err
}

// reload keeps the old credentials if the admin has logged out, or in to another cluster, or the file is half written.
// It takes nothing else from the file, least of all how the server is checked.
func (l *Login) reload() {
	if time.Since(l.loadedAt) < reloadInterval {
		return
	}
	l.loadedAt = time.Now()
	loaded, err := l.load()
	if err != nil || loaded.Host != l.server {
		return
	}
	found := credentialsOf(loaded)
	if reflect.DeepEqual(found, credentials{}) || reflect.DeepEqual(found, credentialsOf(l.config)) {
		return
	}
	config := found.putInto(l.config)
	config.AuthConfigPersister = loaded.AuthConfigPersister
	if config.AuthProvider != nil { // client-go keeps a provider's first tokens for as long as the host's name is the same
		config.Host = l.server + "#" + time.Now().String()
	}
	_ = l.use(config) // the old ones stay
}

// RoundTrip gives a lapse as an error of the network, which every caller repeats its request for.
// The cluster's own login service answers 401 while its pods move.
func (l *Login) RoundTrip(request *http.Request) (*http.Response, error) {
	l.mu.Lock()
	if l.isRefused {
		l.reload()
	}
	transport := l.transport
	l.mu.Unlock()

	response, err := transport.RoundTrip(request)
	err = blame(err)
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
	} else if !Lasting(err) {
		return nil, err
	}
	return nil, lapse{cause}
}

// mayPass takes in how a request has fared, and says what the command is now waiting for.
func (l *Login) mayPass(cause error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cause == nil {
		l.hasWorked, l.isRefused = true, false
		l.failingSince, l.toldRefused, l.toldAway = time.Time{}, false, false
		return false
	}
	l.failingSince = cmp.Or(l.failingSince, time.Now())
	refused, failingFor := errors.Is(cause, errRefused) || errors.Is(cause, errNoToken), time.Since(l.failingSince)
	l.isRefused = l.isRefused || refused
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
