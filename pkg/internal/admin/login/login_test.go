package login

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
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
			if got := get(l); !strings.Contains(got, want) {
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
		if got := l.EndsWithin(t.Context(), 100*365*24*time.Hour); !got.Equal(want) {
			t.Errorf("%s ends at %s", token, got)
		}
	}
}

func get(l *Login) string {
	response, err := l.RoundTrip(httptest.NewRequest(http.MethodGet, "https://api", nil))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, response.Body.Close())
}

func TestALoginThatWorksIsKeptAndANewOneBringsOnlyItsCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{t, "first"}
		later := &rest.Config{Host: "https://api", BearerToken: "second", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
		l, _ := New(&rest.Config{Host: "https://api", BearerToken: "first", Transport: api}, func() (*rest.Config, error) { return later, nil }, func(string) {})
		l.EndsWithin(t.Context(), time.Hour)
		if got := get(l); l.Kubeconfig().BearerToken != "first" || !strings.Contains(got, "200") {
			t.Errorf("a working token was given up: %s", got)
		}
		api.token = "second"
		get(l)
		time.Sleep(reloadInterval)
		if got := get(l); l.Kubeconfig().Insecure || !strings.Contains(got, "200") {
			t.Errorf("%s, with %+v", got, l.Kubeconfig())
		}
	})
}

func jwt(ends time.Time) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, ends.Unix())) + ".x"
}

func TestATokenThatIsTooShortGivesWayToANewOne(t *testing.T) {
	longer := &rest.Config{Host: "https://api", BearerToken: jwt(time.Now().Add(time.Hour))}
	l, _ := New(&rest.Config{Host: "https://api", BearerToken: jwt(time.Now().Add(time.Minute))}, func() (*rest.Config, error) { return longer, nil }, func(string) {})
	if ends := l.EndsWithin(t.Context(), 15*time.Minute); !ends.IsZero() {
		t.Errorf("it ends at %s", ends)
	}
}

func TestAProviderThatHasNoTokenFailsAtOnceAndIsRescuedLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{t: t}
		var kubeconfig *rest.Config
		logIn := func(lasts time.Duration) {
			api.token = jwt(time.Now().Add(lasts))
			provider := &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{"idp-issuer-url": "https://idp", "client-id": "oc", "id-token": api.token}}
			kubeconfig = &rest.Config{Host: "https://api", AuthProvider: provider, Transport: api}
			time.Sleep(reloadInterval)
		}
		logIn(-time.Hour)
		l, _ := New(kubeconfig, func() (*rest.Config, error) { return kubeconfig, nil }, func(string) {})
		attempt := func() error {
			response, err := l.RoundTrip(httptest.NewRequest(http.MethodGet, "https://api", nil))
			if err == nil {
				response.Body.Close()
			}
			return err
		}
		if err := attempt(); !Lasting(err) || !strings.Contains(err.Error(), "log in again") {
			t.Errorf("at first: %v", err)
		}
		logIn(time.Hour)
		if err := attempt(); err != nil {
			t.Errorf("after a login: %v", err)
		}
		// The Routes of the monitoring get their token in this way.
		route, _ := rest.TransportFor(l.Kubeconfig())
		if response, err := route.RoundTrip(httptest.NewRequest(http.MethodGet, "https://route", nil)); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Errorf("another client of that login: %v, %v", response, err)
		}
		time.Sleep(time.Hour)
		if err := attempt(); err == nil || Lasting(err) {
			t.Errorf("once that has ended: %v", err)
		}
	})
}
