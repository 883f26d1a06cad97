package login

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

// server takes one token, and fails the test if it is sent another cluster's.
type server struct {
	t     *testing.T
	token string
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	status, sent := http.StatusUnauthorized, request.Header.Get("Authorization")
	if sent == "Bearer "+s.token {
		status = http.StatusOK
	} else if sent == "" || strings.Contains(sent, "elsewhere") {
		s.t.Errorf("it was sent %q", sent)
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}

func TestARefusalIsRepeatedOnlyAfterASuccessAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{t, "other"}
		kubeconfig := rest.Config{Host: "https://api", BearerToken: "first", Transport: api}
		load := func() (*rest.Config, error) { return new(kubeconfig), nil }
		l, _ := New(new(kubeconfig), load, func(string) {})
		expect := func(when, want string) {
			t.Helper()
			time.Sleep(reloadInterval)
			response, err := l.RoundTrip(httptest.NewRequest(http.MethodGet, "https://api", nil))
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprint(response.StatusCode, response.Body.Close())
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s: %s", when, got)
			}
		}
		expect("at first", "401")
		api.token = "first"
		expect("with the right token", "200")
		api.token = "second"
		expect("once that has ended", "no longer accepts")
		kubeconfig.BearerToken = ""
		expect("after oc logout", "no longer accepts")
		kubeconfig.Host, kubeconfig.BearerToken = "https://other", "elsewhere"
		expect("after a login to another cluster", "no longer accepts")
		time.Sleep(longestLapse)
		expect("much later", "401")
		kubeconfig.Host, kubeconfig.BearerToken = "https://api", "second"
		expect("after a new login", "200")
	})
}

func TestTheClusterIsAskedWhenAnOAuthTokenEnds(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// printf secret | openssl sha256 -binary | basenc --base64url
		if r.URL.Path != "/apis/oauth.openshift.io/v1/useroauthaccesstokens/sha256~K7gNU3sdo-OL0wNhqoVWhr3g6s1xYv72ol_pe_Unols" {
			w.WriteHeader(http.StatusNotFound)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion": "oauth.openshift.io/v1", "kind": "UserOAuthAccessToken", "metadata": {"creationTimestamp": "2031-01-01T00:00:00Z"}, "expiresIn": 86400}`)
	}))
	defer api.Close()
	for token, want := range map[string]time.Time{"sha256~secret": time.Date(2031, 1, 2, 0, 0, 0, 0, time.UTC), "sha256~other": {}, "a.b.c": {}} {
		config := &rest.Config{Host: api.URL, BearerToken: token}
		l, _ := New(config, func() (*rest.Config, error) { return config, nil }, func(string) {})
		if got := l.Ends(t.Context()); !got.Equal(want) {
			t.Errorf("%s ends at %s", token, got)
		}
	}
}
