package login

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
)

var (
	errRefused = errors.New("the API server no longer accepts this login; log in again with oc login")
	errNoToken = errors.New("the kubeconfig's plugin or OIDC provider gave no token; log in again with oc login")
)

// lapse is the failure of a login that has worked before, and so may work again.
type lapse struct{ cause error }

func (e lapse) Error() string { return e.cause.Error() }

// Untrusted reports whether an error is that of a wrong certificate.
func Untrusted(err error) bool {
	_, wrong := errors.AsType[*tls.CertificateVerificationError](err)
	return wrong
}

// Lasting reports whether a request has failed for a reason that trying again will not mend, though it looks like one of the network.
func Lasting(err error) bool { return Untrusted(err) || errors.Is(err, errNoToken) }

// sender lies below whatever gets the token, and marks the errors of a request that had one.
type sender struct{ network http.RoundTripper }

type sendError struct{ error }

func (s sender) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.network.RoundTrip(request)
	if err != nil {
		return nil, sendError{err}
	}
	return response, nil
}

// blame puts an error that is not the sender's down to the credentials.
func blame(err error) error {
	if sent, is := errors.AsType[sendError](err); is {
		return sent.error
	} else if err != nil {
		return fmt.Errorf("%w: %s", errNoToken, err.Error())
	}
	return nil
}
