package supervisor

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sys/unix"

	"rhel-upgrade/test/lab/internal/cluster"
	"rhel-upgrade/test/lab/internal/proxy"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// isolate makes these namespaces the admin's machine. OpenSSH looks for ~ in /etc/passwd, not in HOME.
func (s *supervisor) isolate(context.Context) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	passwd, err := os.ReadFile("/etc/passwd")
	if err != nil {
		return err
	}
	covers := run.Tree{
		"/etc/hosts":  {Text: s.Shape.Hosts()},
		"/etc/passwd": {Text: regexp.MustCompile(`(?m)^root:.*$`).ReplaceAllLiteralString(string(passwd), "root:x:0:0:root:"+s.Dir.Home()+":/bin/sh")},
	}
	if err := covers.Write(string(s.Dir)); err != nil {
		return err
	}
	for path := range covers {
		if err := unix.Mount(s.Dir.Path(path), path, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("covering %s: %w", path, err)
		}
	}
	if err := unix.Sethostname([]byte("admin")); err != nil {
		return err
	}
	return run.Tree{"bin/oc": {Link: filepath.Join(s.Cache.Bin, "oc")}}.Write(string(s.Dir))
}

// startNetwork adds no default route, so nothing in the lab can reach anything outside it.
func (s *supervisor) startNetwork(context.Context) error {
	err := run.Input([]string{
		"link set lo up",
		"address add " + site.ServicesIP + "/32 dev lo",
		"link add " + site.Bridge + " address 02:77:00:00:00:01 type bridge",
		"address add " + site.GatewayIP + "/24 dev " + site.Bridge,
		"link set " + site.Bridge + " up",
	}, "ip", "-batch", "-")
	if err != nil {
		return err
	}
	return run.Input([]string{fmt.Sprintf(firewall, site.Bridge, site.ServicesNetwork)}, "nft", "-f", "-")
}

const firewall = `table ip lab {
	set cut { type ipv4_addr; }
	chain input {
		type filter hook input priority 0;
		iifname %q ip daddr %s reject
		tcp flags & rst == rst accept
		ip saddr @cut tcp sport 22 reject with tcp reset
	}
	chain output {
		type filter hook output priority 0;
		tcp flags & rst == rst accept
		ip daddr @cut tcp dport 22 reject with tcp reset
	}
}`

// startServices starts the proxy, and the repository server and registry behind it.
func (s *supervisor) startServices(context.Context) error {
	log, err := os.Create(s.Dir.ProxyLogFile())
	if err != nil {
		return err
	}
	names := map[string]string{}
	for _, name := range s.Shape.NodeNames() {
		names[site.NodeIP(name)] = name
	}
	s.proxy = proxy.New(log, names)
	repos, err := net.Listen("tcp", site.ServicesIP+":80")
	if err != nil {
		return err
	}
	go func() { _ = http.Serve(repos, http.FileServer(http.Dir(s.Cache.Repos))) }()
	return run.Steps(s.proxy.Start, s.startRegistry)
}

func (s *supervisor) startRegistry() error {
	hash, err := bcrypt.GenerateFromPassword([]byte(site.RegistryPassword), bcrypt.MinCost)
	if err != nil {
		return err
	}
	dir := s.Dir.Path("registry")
	server := s.registryCA.Issue(site.RegistryHost, "lab", site.RegistryHost)
	err = run.Tree{
		"tls.pem":    {Text: server.Cert + server.Key, Mode: 0o600},
		"htpasswd":   {Text: site.RegistryUser + ":" + string(hash) + "\n"},
		"config.yml": {Text: fmt.Sprintf(registryConfig, s.Cache.Registry, site.ServicesIP, dir+"/tls.pem", dir+"/htpasswd")},
	}.Write(dir)
	if err == nil {
		_, err = cluster.Daemon(s.Dir, "docker-registry", "serve", dir+"/config.yml")
	}
	return err
}

const registryConfig = `version: 0.1
storage:
  filesystem: {rootdirectory: %q}
  maintenance: {readonly: {enabled: true}, uploadpurging: {enabled: false}}
http:
  addr: %s:443
  tls: {certificate: %q, key: %[3]q}
auth:
  htpasswd: {realm: lab, path: %[4]q}
`
