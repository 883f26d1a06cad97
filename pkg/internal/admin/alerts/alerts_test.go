package alerts

import (
	"context"
	"encoding/pem"
	"errors"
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

func (r route) Monitoring(context.Context) (host string, bundle []byte, _ error) {
	if r.vouchedFor {
		bundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw})
	}
	return r.Listener.Addr().String(), bundle, nil
}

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
		find, err := OfCluster(&rest.Config{BearerToken: "hush", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, route{server, c.vouchedFor})
		if err != nil {
			t.Fatal(err)
		}
		names, err := (&Source{Find: find, Severity: "critical"}).Firing(t.Context())
		if got := fmt.Sprint(names, " ", err); !strings.Contains(got, c.want) || strings.Contains(got, "hush") {
			t.Errorf("%s: %s", name, got)
		}
		server.Close()
	}
	if _, err := OfCluster(&rest.Config{}, nil); !errors.Is(err, ErrNoToken) {
		t.Error(err)
	}
}
