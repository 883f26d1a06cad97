package remote

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	sshconfig "github.com/kevinburke/ssh_config"

	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/textfile"
)

const useSystemSSH = "use OpenSSH itself with --ssh=system"

// hop is one SSH server on the way to a host, the host included.
type hop struct {
	address, user string
	// keyName is the host:port under which its key is on file.
	keyName        string
	knownHosts     []string
	keyFiles       []string
	certificates   []string
	identitiesOnly bool
	agentSocket    string
}

type sshConfig struct{ *sshconfig.Config }

func loadConfig(named string) (sshConfig, error) {
	path := cmp.Or(named, expand("~/.ssh/config"))
	text, err := textfile.Read(path)
	if err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
		return sshConfig{}, problem.New("cannot read the SSH configuration: %v", err).Then("check the path and its permissions")
	}
	config, err := sshconfig.DecodeBytes([]byte(text))
	if err != nil {
		return sshConfig{}, problem.New("the built-in SSH client cannot follow %s: %v", path, err).Then(useSystemSSH)
	}
	return sshConfig{config}, nil
}

// all returns a keyword's values for the first of the names that has any.
func (c sshConfig) all(keyword string, names ...string) []string {
	for _, name := range names {
		if values, _ := c.GetAll(name, keyword); len(values) > 0 && name != "" {
			return values
		}
	}
	return nil
}

func (c sshConfig) first(keyword string, names ...string) string {
	return cmp.Or(c.all(keyword, names...)...)
}

// route lists the hops to a host. alias is the node's name, whose settings also serve for its addresses.
func (c sshConfig) route(settings Settings, name, alias string, depth int) ([]hop, error) {
	jump := cmp.Or(settings.Jump, c.first("ProxyJump", name, alias))
	if command := c.first("ProxyCommand", name, alias); jump == "" && command != "" && !strings.EqualFold(command, "none") {
		return nil, problem.New("the SSH configuration has a ProxyCommand for %s, which the built-in client does not run", name).Then(useSystemSSH)
	}
	if depth > 8 {
		return nil, problem.New("the ProxyJump settings for %s go round in a circle", name).Then("set ProxyJump none for the bastion itself")
	}
	var hops []hop
	for i, entry := range strings.Split(jump, ",") {
		if jump == "" || strings.EqualFold(jump, "none") {
			break
		}
		bastion, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(entry), "ssh://"))
		if err != nil || bastion.Hostname() == "" {
			return nil, problem.New("%q is not a jump host", entry).Then("write it as [user@]host[:port]")
		}
		port, _ := strconv.Atoi(bastion.Port())
		own := Settings{User: bastion.User.Username(), Port: port, KeyFiles: settings.KeyFiles}
		if i > 0 || bastion.Hostname() == name { // only the first is reached by its own ProxyJump
			own.Jump = "none"
		}
		before, err := c.route(own, bastion.Hostname(), "", depth+1)
		if err != nil {
			return nil, err
		}
		hops = append(hops, before...)
	}
	return append(hops, c.hop(settings, name, alias)), nil
}

func (c sshConfig) hop(settings Settings, name, alias string) hop {
	host := strings.ReplaceAll(cmp.Or(c.first("HostName", name), name), "%h", name)
	port := cmp.Or(c.first("Port", name, alias), "22")
	if settings.Port != 0 {
		port = strconv.Itoa(settings.Port)
	}
	localUser := os.Getenv("USER")
	if current, err := user.Current(); err == nil {
		localUser = current.Username
	}
	h := hop{
		address: net.JoinHostPort(host, port), keyName: net.JoinHostPort(strings.ToLower(host), port),
		user:           cmp.Or(settings.User, c.first("User", name, alias), localUser),
		identitiesOnly: strings.EqualFold(c.first("IdentitiesOnly", name, alias), "yes"),
		agentSocket:    os.Getenv("SSH_AUTH_SOCK"),
	}
	tokens := strings.NewReplacer("%%", "%", "%d", expand("~/"), "%h", host, "%n", name, "%p", port, "%r", h.user, "%u", localUser)
	paths := func(values []string) (expanded []string) {
		for _, value := range values {
			expanded = append(expanded, expand(tokens.Replace(strings.Trim(value, `"`))))
		}
		return expanded
	}
	if keyAlias := c.first("HostKeyAlias", name, alias); keyAlias != "" {
		h.keyName = net.JoinHostPort(keyAlias, "22")
	}
	if socket := c.first("IdentityAgent", name, alias); socket != "" && socket != "SSH_AUTH_SOCK" {
		h.agentSocket = os.ExpandEnv(paths([]string{socket})[0])
	}
	h.knownHosts = paths(strings.Fields(cmp.Or(c.first("UserKnownHostsFile", name, alias), "~/.ssh/known_hosts") + " " +
		cmp.Or(c.first("GlobalKnownHostsFile", name, alias), "/etc/ssh/ssh_known_hosts")))
	h.certificates = paths(c.all("CertificateFile", name, alias))
	if h.keyFiles = paths(slices.Concat(settings.KeyFiles, c.all("IdentityFile", name, alias))); len(h.keyFiles) == 0 {
		h.keyFiles = paths([]string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"})
	}
	return h
}

func expand(path string) string {
	home, _ := os.UserHomeDir() // without one, the files are simply not found
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}
