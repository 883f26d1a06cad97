package images

import (
	"os"
	"path/filepath"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
)

func TestAnOldPodmanThatRejectsThePolicyGivesWayToCrictl(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for name, body := range map[string]string{"podman": `echo 'Error: invalid policy in "/etc/containers/policy.json"' >&2; exit 125`, "crictl": `echo "$*" >"$0.call"`} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+body), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	err := Puller{Progress: func(string) {}}.Pull(t.Context(), "quay.test/a:1")
	if call, _ := os.ReadFile(filepath.Join(bin, "crictl.call")); err != nil || string(call) != "pull -- quay.test/a:1\n" {
		t.Errorf("%v, %q", err, call)
	}
}

func TestNoProxyTakesDomainsNetworksAndPorts(t *testing.T) {
	p := Puller{Proxy: agent.Proxy{HTTPS: "http://proxy.test:3128", NoProxy: ".inside.test, 192.0.2.0/24,mirror.test:5000"}}
	for registry, direct := range map[string]bool{"a.inside.test": true, "192.0.2.7:5000": true, "mirror.test:5000": true, "mirror.test": false, "quay.test": false} {
		if proxy, err := p.proxyFor(registry); err != nil || (proxy == nil) != direct {
			t.Errorf("%s goes by %v (%v)", registry, proxy, err)
		}
	}
}
