package remote

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
)

// hop is one SSH server on the way to a host, the host included.
type hop struct {
	options
	address, user string
	// keyName is the host:port under which its key is on file.
	keyName                            string
	knownHosts, keyFiles, certificates []string
	agentSocket                        string
	// foreign names a setting that only OpenSSH can follow.
	foreign string
}

// destination is what ssh would be told on its command line.
type destination struct {
	name  string
	given options
}

const mostJumps = 8

// destinationOf lets the settings for a node's name serve for its addresses too, unless a block applies to the address in particular.
func destinationOf(ctx context.Context, c config, settings Settings, address, name string) (destination, error) {
	given := options{}.with("user", settings.User).with("proxyjump", settings.Jump).with("identityfile", settings.KeyFiles...)
	if settings.Port != 0 {
		given = given.with("port", strconv.Itoa(settings.Port))
	}
	if name == "" || name == address {
		return destination{address, given}, nil
	}
	own, err := c.resolve(ctx, address, given)
	if err != nil {
		return destination{}, err
	}
	anyHost, err := c.resolve(ctx, "any-host.invalid", given)
	if err != nil {
		return destination{}, err
	}
	if !slices.Equal(own[blocksApplied], anyHost[blocksApplied]) {
		return destination{address, given}, nil
	}
	return destination{name, given.with("hostname", own.get("hostname"))}, nil
}

// route lists the hops to a destination. The keys are offered to every one.
func route(ctx context.Context, c config, to destination, keyFiles []string, depth int) (hops []hop, _ error) {
	if depth > mostJumps {
		return nil, problem.New("the ProxyJump settings for %s go round in a circle", to.name).Then("set ProxyJump none for the bastion itself")
	}
	resolved, err := c.resolve(ctx, to.name, to.given)
	if err != nil {
		return nil, err
	}
	last := hopOf(to.name, resolved)
	if !resolved.on("proxyjump") {
		return []hop{last}, nil
	}
	for i, entry := range strings.Split(last.expandTokens(to.name, resolved.get("proxyjump")), ",") {
		bastion, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(entry), "ssh://"))
		if err != nil || bastion.Hostname() == "" {
			return nil, problem.New("%q is not a jump host", entry).Then("write it as [user@]host[:port]")
		}
		if depth > 0 && bastion.Hostname() == to.name { // a bastion that matches the block that names it
			continue
		}
		given := options{}.with("user", bastion.User.Username()).with("port", bastion.Port()).with("identityfile", keyFiles...)
		if i > 0 || bastion.Hostname() == to.name { // only the first is reached by its own ProxyJump
			given = given.with("proxyjump", "none")
		}
		before, err := route(ctx, c, destination{bastion.Hostname(), given}, keyFiles, depth+1)
		if err != nil {
			return nil, err
		}
		hops = append(hops, before...)
	}
	return append(hops, last), nil
}

// Settings that change the way to a host, or whom to trust.
var foreignKeywords = strings.Fields("ProxyCommand BindAddress BindInterface PKCS11Provider KnownHostsCommand RevokedHostKeys VerifyHostKeyDNS")

func hopOf(name string, o options) hop {
	host, port := o.get("hostname"), o.get("port")
	h := hop{options: o, address: net.JoinHostPort(host, port), keyName: net.JoinHostPort(strings.ToLower(host), port), user: o.get("user"), agentSocket: os.Getenv("SSH_AUTH_SOCK")}
	if alias := o.get("hostkeyalias"); alias != "" {
		h.keyName = net.JoinHostPort(strings.ToLower(alias), "22")
	}
	paths := func(values ...string) (expanded []string) {
		for _, value := range values {
			if !strings.EqualFold(value, "none") {
				expanded = append(expanded, h.expandPath(name, value))
			}
		}
		return expanded
	}
	if socket := o.get("identityagent"); strings.HasPrefix(socket, "$") {
		h.agentSocket = os.ExpandEnv(socket)
	} else if socket != "" && socket != "SSH_AUTH_SOCK" {
		h.agentSocket = cmp.Or(paths(socket)...)
	}
	h.knownHosts = paths(splitPaths(o.get("userknownhostsfile") + " " + o.get("globalknownhostsfile"))...)
	h.keyFiles, h.certificates = paths(o["identityfile"]...), paths(o["certificatefile"]...)
	for _, keyword := range foreignKeywords {
		if o.on(strings.ToLower(keyword)) {
			h.foreign = keyword
		}
	}
	if o["pubkeyauthentication"] != nil && !o.on("pubkeyauthentication") {
		h.foreign = "PubkeyAuthentication no"
	}
	return h
}

// splitPaths takes a list as ssh prints it, with no quotes around a path that has spaces.
func splitPaths(list string) (paths []string) {
	for word := range strings.FieldsSeq(list) {
		if len(paths) > 0 && !strings.ContainsAny(word[:1], "/~%$.") && !strings.EqualFold(word, "none") && strings.Contains(paths[len(paths)-1], "/") {
			paths[len(paths)-1] += " " + word
		} else {
			paths = append(paths, word)
		}
	}
	return paths
}

var token = regexp.MustCompile(`%.|\$\{\w+\}`)

func (h *hop) expandPath(name, path string) string {
	if rest, ok := strings.CutPrefix(path, accountHome()+"/"); ok && strings.HasPrefix(rest, ".ssh/known_hosts") {
		path = "~/" + rest // ssh has filled in ~ already, and not from HOME
	} else if strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "~/") {
		h.foreign = "the path " + path
	}
	return expand(h.expandTokens(name, path))
}

func (h *hop) expandTokens(name, text string) string {
	values := map[string]string{
		"%%": "%", "%d": expand("~/"), "%h": h.get("hostname"), "%i": strconv.Itoa(os.Getuid()), "%k": cmp.Or(h.get("hostkeyalias"), name),
		"%n": name, "%p": h.get("port"), "%r": h.user, "%u": localUser(),
	}
	return token.ReplaceAllStringFunc(text, func(found string) string {
		value, known := values[found]
		if found[0] == '$' {
			value, known = os.LookupEnv(found[2 : len(found)-1])
		}
		if !known {
			h.foreign = found + " in " + text
		}
		return value
	})
}

// hasOtherLogins reports whether OpenSSH might get in where our keys did not.
func (h hop) hasOtherLogins() bool {
	return h.on("gssapiauthentication") || h.on("hostbasedauthentication") || h.on("controlpath")
}
