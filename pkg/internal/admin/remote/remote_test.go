package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/problem"
)

func needOpenSSH(t *testing.T) {
	if !haveOpenSSH() {
		t.Skip("it needs OpenSSH's client")
	}
}

// withAndWithoutOpenSSH holds our own reading of a file to that of the real ssh.
func withAndWithoutOpenSSH(t *testing.T, test func(t *testing.T)) {
	t.Run("OpenSSH", func(t *testing.T) {
		needOpenSSH(t)
		test(t)
	})
	t.Run("plain", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		test(t)
	})
}

func hopsOf(t *testing.T, text, address, name string) ([]hop, error) {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := openConfig(file)
	if err != nil {
		return nil, err
	}
	to, err := destinationOf(t.Context(), c, Settings{}, address, name)
	if err != nil {
		return nil, err
	}
	return route(t.Context(), c, to, nil, 0)
}

func routeOf(t *testing.T, text, address, name string) (string, error) {
	hops, err := hopsOf(t, text, address, name)
	var parts []string
	for _, h := range hops {
		parts = append(parts, h.user+"@"+h.address)
	}
	return strings.Join(parts, " "), err
}

func TestRoutes(t *testing.T) {
	const jumping = "Host node\n ProxyJump inner,ops@[2001:db8::1]:2200\n Port 2022\nHost inner\n HostName %h.example.com\n ProxyJump outer\nHost *\n User admin\n"
	const jumps = "admin@outer:22 admin@inner.example.com:22 ops@[2001:db8::1]:2200 "
	included := filepath.Join(t.TempDir(), "more")
	if err := os.WriteFile(included, []byte("Host node\n User included\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	withAndWithoutOpenSSH(t, func(t *testing.T) {
		for _, c := range [][3]string{
			{jumping, "node", jumps + "admin@node:2022"},
			{jumping, "192.0.2.1", jumps + "admin@192.0.2.1:2022"},
			{"Host node\n User own\nHost 192.0.2.*\n ProxyJump b\nHost *\n User any\n", "192.0.2.1", "any@b:22 any@192.0.2.1:22"},
			{"Host 192.0.2.*\n User any\n Port 22\nHost node\n User own\n Port 2\nHost *\n User any\n", "192.0.2.1", "any@192.0.2.1:22"},
			{"User any\nHost * !192.*\n ProxyJump b\n", "192.0.2.1", "any@192.0.2.1:22"},
			{`User CORP\me`, "node", `CORP\me@node:22`},
			{"User any\nProxyJump b\n", "node", "any@b:22 any@node:22"},
			{"Host infra-*\tno?e\n\tUser own\nHost *\n User any\n", "node", "own@node:22"},
			{"Host * !node\n User others\nHost=\"node\"\n user = own # a remark\n PORT=2\n Port 3\n", "node", "own@node:2"},
			{"\ufeffHost node\r\n User own\r\n", "node", "own@node:22"},
			{"Host other\n Ciphers aes128-ctr\nMatch all\nInclude " + included + "\nUser any\nForwardAgent yes\n", "node", "included@node:22"},
		} {
			if got, err := routeOf(t, c[0], c[1], "node"); got != c[2] {
				t.Errorf("%q leads by %q to %s: %v", c[0], got, c[1], err)
			}
		}
		if _, err := routeOf(t, "Host a\n ProxyJump b\nHost b\n ProxyJump a\n", "a", ""); err == nil || !strings.Contains(err.Error(), "circle") {
			t.Error(err)
		}
	})
}

func TestAUserMayHaveASpace(t *testing.T) {
	needOpenSSH(t)
	if o, err := (openSSHConfig{file: os.DevNull}).resolve(t.Context(), "node", options{"user": {"John Doe"}}); o.get("user") != "John Doe" {
		t.Error(o, err)
	}
}

func TestPathsAreExpandedAsOpenSSHDoes(t *testing.T) {
	t.Setenv("SITE", "/site")
	withAndWithoutOpenSSH(t, func(t *testing.T) {
		hops, err := hopsOf(t, "User me\nIdentityFile \"${SITE}/my keys/%r@%h\"\nIdentityAgent $SITE\nUserKnownHostsFile \"/a b/hosts\" /c\nGlobalKnownHostsFile none\n", "node", "")
		if err != nil {
			t.Fatal(err)
		}
		if h := hops[0]; fmt.Sprintf("%q", []any{h.keyFiles, h.agentSocket, h.knownHosts, h.foreign}) != `[["/site/my keys/me@node"] "/site" ["/a b/hosts" "/c"] ""]` {
			t.Errorf("%q", []any{h.keyFiles, h.agentSocket, h.knownHosts, h.foreign})
		}
		for _, line := range []string{"ProxyCommand nc %h %p", "IdentityFile /keys/%C", "IdentityFile ~ops/key"} {
			if hops, err := hopsOf(t, line+"\n", "node", ""); err != nil || hops[0].foreign == "" {
				t.Errorf("%s is taken for something that the built-in client can do: %v", line, err)
			}
		}
	})
}

func TestMatchIsFollowedByOpenSSHAndRefusedWithoutIt(t *testing.T) {
	needOpenSSH(t)
	conditions := map[string]string{"host node exec false": "any", "host node exec true": "own", "exec \"test %h = wiki\"": "any", "!localuser nobody": "own"}
	for condition, want := range conditions {
		if got, err := routeOf(t, "Match "+condition+"\n User own\nHost *\n User any\n", "node", ""); got != want+"@node:22" {
			t.Errorf("%s gives %q: %v", condition, got, err)
		}
	}
	t.Setenv("PATH", t.TempDir())
	for text, named := range map[string]string{"Host other\nMatch exec true\n": "line 2 of .* has Match", "CanonicalizeHostname yes\n": "has CanonicalizeHostname", "User \"me\n": "has User", "User\n": "has User"} {
		if _, err := routeOf(t, text, "node", ""); err == nil || !regexp.MustCompile(named).MatchString(err.Error()) {
			t.Errorf("%q: %v", text, err)
		}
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
