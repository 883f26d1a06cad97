package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/problem"
)

func routeOf(t *testing.T, text, name, alias string) (string, error) {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := loadConfig(file)
	if err != nil {
		return "", err
	}
	hops, err := config.route(Settings{}, name, alias, 0)
	var parts []string
	for _, h := range hops {
		parts = append(parts, h.user+"@"+h.address)
	}
	return strings.Join(parts, " "), err
}

func TestRoutes(t *testing.T) {
	const config = "Host node\n ProxyJump inner,ops@[2001:db8::1]:2200\n Port 2022\nHost inner\n HostName %h.example.com\n ProxyJump outer\nHost *\n User admin\n"
	const jumps = "admin@outer:22 admin@inner.example.com:22 ops@[2001:db8::1]:2200 "
	if got, err := routeOf(t, config, "node", "node"); got != jumps+"admin@node:2022" {
		t.Error(got, err)
	}
	if got, err := routeOf(t, config, "192.0.2.1", "node"); got != jumps+"admin@192.0.2.1:2022" {
		t.Error(got, err)
	}
	if _, err := routeOf(t, "Host a\n ProxyJump b\nHost b\n ProxyJump a\n", "a", ""); err == nil || !strings.Contains(err.Error(), "circle") {
		t.Error(err)
	}
}

func TestADenialByFapolicydIsExplained(t *testing.T) {
	err := explainBootstrap("/bin/sh: /usr/local/sbin/.rhel-upgrade.abcdef: Operation not permitted", nil, "/usr/local/sbin", false)
	if p := problem.From(err); !strings.Contains(p.Cause, "fapolicyd") || !strings.Contains(p.Next, "RPM") {
		t.Error(p)
	}
}

func TestAHostOfAnotherArchitectureGetsTheReleasesFile(t *testing.T) {
	_, err := new(Dialer).programFor("s390x", "")
	if err == nil || !strings.Contains(err.Error(), "rhel-upgrade-linux-s390x") {
		t.Error(err)
	}
	file := filepath.Join(t.TempDir(), "binary")
	if err := os.WriteFile(file, []byte("abc"), 0o755); err != nil {
		t.Fatal(err)
	}
	if p, err := new(Dialer).programFor("s390x", file); err != nil || !strings.HasPrefix(p.sha256, "ba7816bf") {
		t.Error(p, err)
	}
}
