package alerts

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

type route struct {
	*httptest.Server
	vouchedFor bool
}

func (r route) MonitoringRoute(context.Context, string) (host string, bundle []byte, _ error) {
	if r.vouchedFor {
		bundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw})
	}
	return r.Listener.Addr().String(), bundle, nil
}

func (route) MonitoringToken(context.Context) (string, error) { return "borrowed", nil }

const firing = `{"status":"success","data":{"resultType":"vector","result":[{"metric":{"alertname":"Down","severity":"Critical"},"value":[1,"1"]}]}%s}`

func TestTheTokenGoesToTheClustersMonitoringAlone(t *testing.T) {
	elsewhere := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for name, c := range map[string]struct {
		vouchedFor bool
		answer     string
		want       string
	}{
		"its own":        {true, fmt.Sprintf(firing, ""), "[Down] <nil>"},
		"an unknown CA":  {false, "", "has a CA"},
		"a redirect":     {true, "", "307"},
		"half an answer": {true, fmt.Sprintf(firing, `,"warnings":["no store"]`), "partial: no store"},
		"marked partial": {true, fmt.Sprintf(firing, `,"isPartial":true`), "its answer is partial"},
		"a login page":   {true, "<html>", "bad_response"},
	} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !c.vouchedFor || r.Header.Get("Authorization") != "Bearer hush" {
				t.Errorf("%s: %v", name, r.Header)
			} else if c.answer == "" {
				http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			}
			fmt.Fprint(w, c.answer)
		}))
		kubeconfig := func() *rest.Config {
			return &rest.Config{BearerToken: "hush", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
		}
		source := OfCluster(kubeconfig, route{server, c.vouchedFor}, Kinds)
		source.Severity = "critical"
		names, err := source.Firing(t.Context())
		if got := fmt.Sprint(names, " ", err); !strings.Contains(got, c.want) || strings.Contains(got, "hush") {
			t.Errorf("%s: %s", name, got)
		}
		server.Close()
	}
}

func TestAnAnswerCanSayInItsHeadThatItIsPartial(t *testing.T) {
	for _, mark := range []func(http.ResponseWriter){
		func(w http.ResponseWriter) { w.WriteHeader(http.StatusPartialContent) },
		func(w http.ResponseWriter) { w.Header().Set("M3-Results-Limited", "max_fetch_series_limit_applied") },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, _, _ := r.BasicAuth(); r.URL.Path != "/select/api/v1/query" || user != "me" {
				t.Errorf("%q asked for %s", user, r.URL)
			}
			mark(w)
			fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[]}}`)
		}))
		source := &Source{Prometheus: At("http://me:hush@" + server.Listener.Addr().String() + "/select"), Severity: "critical"}
		if _, err := source.Firing(t.Context()); err == nil || !strings.Contains(err.Error(), "partial") {
			t.Error(err)
		}
		server.Close()
	}
}

func TestATokenIsBorrowedAndRenewedAndUnreadSilencesCountForNothing(t *testing.T) {
	valid, kubeconfig := "borrowed", &rest.Config{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+valid:
			w.WriteHeader(http.StatusUnauthorized)
		case r.FormValue("query") == "":
			w.WriteHeader(http.StatusForbidden)
		default:
			fmt.Fprintf(w, firing, "")
		}
	}))
	defer server.Close()
	source := OfCluster(func() *rest.Config { return kubeconfig }, route{server, true}, nil)
	source.Severity = "critical"
	for range 2 {
		if names, err := source.Firing(t.Context()); err != nil || fmt.Sprint(names) != "[Down (silences cannot be read: Alertmanager answers 403 Forbidden)]" {
			t.Errorf("with the token %q: %v, %v", valid, names, err)
		}
		valid, kubeconfig = "new", &rest.Config{BearerToken: "new"}
	}
}
